package options

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// classNames are in the order of tracelog's bits.
var classNames = []string{"data", "meta", "sync", "mmap", "process", "lifecycle", "all"}

const allClasses = tracelog.ClassLifecycle<<1 - 1

// Range is the tasks from First to Last, both included.
type Range struct{ First, Last int }

// Keeps reports whether events of a class are kept.
func (o *Options) Keeps(class tracelog.Class) bool {
	if o.Classes == 0 {
		return class != tracelog.ClassLifecycle
	}
	return (o.Classes|tracelog.ClassTracer)&class != 0
}

// Selects reports whether a task is traced.
func (o *Options) Selects(task int) bool { return len(o.Ranks) == 0 || InRanges(o.Ranks, task) }

// Within reports whether path is folder or lies under it.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// InRanges reports whether n is in one of the ranges.
func InRanges(ranges []Range, n int) bool {
	return slices.ContainsFunc(ranges, func(r Range) bool { return r.First <= n && n <= r.Last })
}

// ParseRanges reads items such as "8" and "0-3".
func ParseRanges(items []string) (ranges []Range, err error) {
	for _, item := range items {
		first, last, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			last = first
		}
		from, fromErr := strconv.ParseUint(first, 10, 31)
		to, toErr := strconv.ParseUint(last, 10, 31)
		if fromErr != nil || toErr != nil || from > to {
			return nil, fmt.Errorf("%q is neither a number nor a rising range such as 0-3", excerpt(item))
		}
		ranges = append(ranges, Range{int(from), int(to)})
	}
	return ranges, nil
}

var selectionFlags = []flag{
	{
		name: "level", bare: levelNames,
		help: Help{"level=terse|typical|verbose", "terse keeps totals only; typical, the default, every operation on files and folders; " +
			"verbose also pipes, sockets, terminals, /proc, /sys and /dev"},
		set: func(o *Options, values []string) error {
			i, err := choose(values[0], levelNames)
			o.Level = Terse + Level(i)
			return err
		},
		get: func(o Options) []string { return []string{o.Level.String()} },
	},
	{
		name: "class", arity: valueList,
		help: Help{"class=" + strings.Join(classNames, ","), "which events to keep; all but lifecycle by default"},
		set: func(o *Options, values []string) error {
			o.Classes = 0
			for _, value := range values {
				i, err := choose(value, classNames)
				if err != nil {
					return err
				}
				o.Classes = min(o.Classes|1<<i, allClasses) // the bit of "all" is above every class
			}
			return nil
		},
		get: func(o Options) (names []string) {
			if o.Classes == allClasses {
				return []string{"all"}
			}
			for i, name := range classNames {
				if o.Classes&(1<<i) != 0 {
					names = append(names, name)
				}
			}
			return names
		},
	},
	{
		name: "rank", arity: valueList, continues: func(item string) bool { return !strings.ContainsFunc(item, isLetter) },
		help: Help{"rank=0-3,8", "trace only these tasks"},
		set:  func(o *Options, values []string) (err error) { o.Ranks, err = ParseRanges(values); return err },
		get: func(o Options) (items []string) {
			for _, r := range o.Ranks {
				item := strconv.Itoa(r.First)
				if r.Last > r.First {
					item += "-" + strconv.Itoa(r.Last)
				}
				items = append(items, item)
			}
			return items
		},
	},
	folderFlag("path", "keep only events on or under these paths, which may be patterns such as *.h5", func(o *Options) *[]string { return &o.Paths }),
	folderFlag("skip", "leave out events on or under these paths or patterns", func(o *Options) *[]string { return &o.Skips }),
	{
		name: "slow",
		help: Help{"slow=10ms", "keep only events that take at least this long"},
		set: func(o *Options, values []string) (err error) {
			if o.Slow, err = time.ParseDuration(strings.ToLower(values[0])); err != nil || o.Slow < 0 {
				return fmt.Errorf("%q is not a duration; write one with a unit, such as 500us, 10ms or 1.5s", excerpt(values[0]))
			}
			return nil
		},
		get: func(o Options) []string { return unless(o.Slow == 0, strings.ReplaceAll(o.Slow.String(), "µ", "u")) },
	},
	sizeFlag("size", Help{"size=4k", "keep only events of at least this many bytes"}, 0, func(o *Options) *int64 { return &o.Size }),
	switchFlag("errors", "keep only events that failed", func(o *Options) *bool { return &o.Errors }),
}

func folderFlag(name, meaning string, field func(*Options) *[]string) flag {
	return flag{
		name: name, arity: valueList, help: Help{name + "=FOLDER,...", meaning},
		// Otherwise a misspelt flag after the list would pass for a relative folder.
		continues: func(item string) bool { return strings.Contains(item, "/") || IsGlob(item) },
		set: func(o *Options, values []string) error {
			if i := slices.IndexFunc(values, func(v string) bool { return v == "" || v[0] == '~' || strings.ContainsRune(v, 0) }); i >= 0 {
				return fmt.Errorf("%q is not a valid folder; it must not be empty, and for ~ write $HOME", excerpt(values[i]))
			}
			*field(o) = values
			return nil
		},
		get: func(o Options) []string { return *field(&o) },
	}
}

// contradiction returns an error if two of the flags cannot both apply.
func (o *Options) contradiction() error {
	switch {
	case o.Level == Terse && o.Last > 0:
		return fmt.Errorf("last=%d contradicts level=terse, which keeps no events; leave out terse", o.Last)
	case o.Level == Terse && o.Stack > 0:
		return fmt.Errorf("stack=%d contradicts level=terse, which keeps no events; leave out terse", o.Stack)
	}
	for _, kept := range o.Paths {
		if slices.ContainsFunc(o.Skips, func(skipped string) bool { return path.Clean(skipped) == path.Clean(kept) }) {
			return fmt.Errorf("path=%q contradicts skip=%[1]q; give the folder to one of them", excerpt(kept))
		}
	}
	return nil
}
