package loader

import "github.com/hpc-iotrace/iotrace/internal/options"

// The capture options, and the types that they use.
type (
	// Options say what a capture keeps and how its logs are written. The zero value holds the defaults. Each field
	// stands for a flag in docs/flags.md, and [ParseOptions] fills them in from flag text:
	//
	//	Level          Level           level=
	//	Classes        tracelog.Class  class=; 0 is all but lifecycle
	//	Ranks          []RankRange     rank=
	//	Paths, Skips   []string        path=, skip=
	//	Slow           time.Duration   slow=
	//	Size           int64           size=
	//	Errors, Paused bool            errors, paused
	//	Last, Stack    int             last=, stack=
	//	Dir, Name      string          dir=, name=
	//	Format         Format          format=
	//	Stdout, Stderr bool            stdout, stderr
	//	Max            int64           max=; 0 is DefaultCap
	//	Report         Report          report=
	//
	// This package applies Level, Classes, Slow, Size, Errors, Paused and Stack in the kernel. It does not compare
	// paths: the caller does, and may call [Task.Mute] for the names that it does not want.
	Options = options.Options
	// Level says how much a capture keeps.
	Level = options.Level
	// RankRange is the ranks from its field First to its field Last, both included.
	RankRange = options.Range
	// Format is the format in which logs are written.
	Format = options.Format
	// Report is the summary that is printed when a step ends.
	Report = options.Report
	// LogIdentity is the job, step and task for which the LogPath method of [Options] expands Dir and Name.
	LogIdentity = options.Identity
)

// The levels.
const (
	LevelTerse   = options.Terse   // totals only
	LevelTypical = options.Typical // every operation on files and folders; the default
	LevelVerbose = options.Verbose // also pipes, sockets, terminals, /proc, /sys and /dev
)

// The formats.
const (
	FormatBinary = options.Binary
	FormatText   = options.Text
	FormatJSONL  = options.JSONL
)

// The reports.
const (
	ReportNone    = options.NoReport
	ReportConcise = options.ConciseReport
	ReportVerbose = options.VerboseReport
)

// The default and the limits of the numbers in [Options].
const (
	DefaultCap = options.DefaultCap // the size limit of a log, in bytes, when Max is 0
	MaxLast    = options.MaxLast
	MaxStack   = options.MaxStack
)

// ParseOptions reads capture flags as `srun --iotrace=` takes them, such as "class=data,slow=10ms". A later layer
// overrides an earlier one, flag by flag. An error is one line that can be shown to a user.
func ParseOptions(layers ...string) (Options, error) { return options.Parse(layers...) }
