//go:build linux

// Package report checks the report on traces of the real kernel.
package report

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type sums struct {
	Files, Calls, Stats, Reads int64
	BytesRead                  int64         `json:"bytes_read"`
	BytesWritten               int64         `json:"bytes_written"`
	FaultStorage               int64         `json:"fault_storage_bytes"`
	Time                       time.Duration `json:"time_ns"`
	FaultTime                  time.Duration `json:"fault_time_ns"`
	Elapsed                    time.Duration `json:"elapsed_io_ns"`
}

type transfers struct {
	SummedRate float64       `json:"bytes_per_s"`
	Rate       float64       `json:"elapsed_bytes_per_s"`
	BurstRate  float64       `json:"burst_bytes_per_s"`
	Elapsed    time.Duration `json:"elapsed_io_ns"`
	Cached     *float64      `json:"cached_share"`
}

type busy struct {
	Share    *float64
	NotKnown bool `json:"not_known"`
}

type file struct {
	Path, Mount string
	FormerPaths []string `json:"former_paths"`
	OtherPaths  []string `json:"other_paths"`
	sums
}

type ending struct {
	Rank     int
	ExitCode *int `json:"exit_code"`
	Signal   string
}

type report struct {
	Complete bool
	Warnings []string
	Wall     time.Duration `json:"wall_ns"`
	Elapsed  time.Duration `json:"elapsed_io_ns"`
	PipeWait time.Duration `json:"pipe_wait_ns"`
	Total    sums
	Busy     busy
	Profile  struct{ Read, Write transfers }
	Tasks    []sums
	Ranks    []ending
	Killed   []struct{ Signal, Program string }
	Files    []file
	Folders  []struct {
		Path string
		Tree sums
	}
	Phases []struct {
		Name     string
		Detected bool
		Began    time.Duration `json:"began_ns"`
		Duration time.Duration `json:"duration_ns"`
		Busy     busy
		sums
	}
	BlindSpots []blindSpot `json:"blind_spots"`
}

type blindSpot struct{ ID string }

func (r report) hasBlindSpot(id string) bool { return slices.Contains(r.BlindSpots, blindSpot{id}) }

// A job is a shell script in a folder of its own. It knows the workload as $W and iotrace as $I.
type job struct {
	*testing.T
	dir string
}

func newJob(t *testing.T) job {
	t.Parallel()
	return job{t, harness.TempDir(t)}
}

func (j job) environment() []string {
	return []string{"W=" + harness.Workload(j), "I=" + harness.Iotrace(j), "TESTDATA=" + filepath.Join(harness.Root(j), "tests/report/testdata")}
}

// prepare runs a script untraced.
func (j job) prepare(script string) {
	j.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = j.dir, append(harness.Environ(), j.environment()...)
	harness.Start(j, cmd).Succeed(j)
}

func (j job) trace(flags, script string) (harness.Logs, harness.Result) {
	j.Helper()
	cmd, logs := harness.Shared(j).Prepare(j, j.dir, flags, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, j.environment()...)
	return logs, harness.Start(j, cmd).Succeed(j)
}

func (j job) report(logs harness.Logs, options ...string) (r report) {
	j.Helper()
	logs.Decode(j, &r, append([]string{"report", "--format", "json", "--top", "0"}, options...)...)
	return r
}

// says checks the text report, whatever its line breaks.
func (j job) says(logs harness.Logs, want string, options ...string) {
	j.Helper()
	text := logs.Read(j, append([]string{"report"}, options...)...).Stdout
	if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
		j.Errorf("want %q in:\n%s", want, text)
	}
}

// file returns the one row of a file in the job's folder.
func (j job) file(r report, name string) file {
	j.Helper()
	rows := slices.DeleteFunc(slices.Clone(r.Files), func(f file) bool { return f.Path != j.dir+"/"+name })
	if len(rows) != 1 {
		j.Fatalf("want one row for %s in %+v", name, r.Files)
	}
	return rows[0]
}

func (j job) equal(what string, got, want any) {
	j.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		j.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (j job) between(what string, least, got, most time.Duration) {
	j.Helper()
	if got < least || got > most {
		j.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}
