package options

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// The bounds of the flags that take numbers.
const (
	DefaultCap = 4 << 30
	MaxLast    = 100_000
	MaxStack   = 32
	maxSize    = 1 << 52 // sizes are read as floating point
)

// Format is how logs are written.
type Format int

// The formats.
const (
	Binary Format = iota
	Text
	JSONL
)

// Report is the summary printed when a step ends.
type Report int

// The reports.
const (
	NoReport Report = iota
	ConciseReport
	VerboseReport
)

// Cap returns how large a task's log may grow before it keeps only totals.
func (o *Options) Cap() int64 { return cmp.Or(o.Max, DefaultCap) }

var outputFlags = []flag{
	choiceFlag("format", "how the logs are written", []string{"binary", "text", "jsonl"}, func(o *Options) *Format { return &o.Format }),
	switchFlag("stdout", "also print each event, live, on the task's standard output", func(o *Options) *bool { return &o.Stdout }),
	switchFlag("stderr", "likewise on its standard error", func(o *Options) *bool { return &o.Stderr }),
	countFlag("last", "flight recorder: hold each task's last N events, and write them only on failure or request", MaxLast,
		func(o *Options) *int { return &o.Last }),
	countFlag("stack", "record each event's call site, N frames deep", MaxStack, func(o *Options) *int { return &o.Stack }),
	switchFlag("paused", "start with events off, until `iotrace ctl resume`", func(o *Options) *bool { return &o.Paused }),
	sizeFlag("max", Help{"max=SIZE", "cap on each task's log (default 4GiB); past it, totals only"}, 1, func(o *Options) *int64 { return &o.Max }),
	choiceFlag("report", "print a summary when the step ends", []string{"none", "concise", "verbose"}, func(o *Options) *Report { return &o.Report }),
}

// unless returns a flag's value for its canonical text, or nil if it is the default.
func unless(isDefault bool, value string) []string {
	if isDefault {
		return nil
	}
	return []string{value}
}

func switchFlag(name, meaning string, field func(*Options) *bool) flag {
	return flag{
		name: name, arity: noValue, help: Help{name, meaning},
		set: func(o *Options, _ []string) error { *field(o) = true; return nil },
		get: func(o Options) []string { return unless(!*field(&o), "") },
	}
}

// choiceFlag takes one of choices, of which the first is the default.
func choiceFlag[T ~int](name, meaning string, choices []string, field func(*Options) *T) flag {
	return flag{
		name: name, help: Help{name + "=" + strings.Join(choices, "|"), meaning},
		set: func(o *Options, values []string) error {
			i, err := choose(values[0], choices)
			*field(o) = T(i)
			return err
		},
		get: func(o Options) []string { return unless(*field(&o) == 0, choices[*field(&o)]) },
	}
}

func countFlag(name, meaning string, limit int, field func(*Options) *int) flag {
	return flag{
		name: name, help: Help{name + "=N", meaning},
		set: func(o *Options, values []string) (err error) {
			if *field(o), err = strconv.Atoi(values[0]); err != nil || *field(o) < 0 || *field(o) > limit {
				return fmt.Errorf("%q is not a number from 0 to %d", excerpt(values[0]), limit)
			}
			return nil
		},
		get: func(o Options) []string { return unless(*field(&o) == 0, strconv.Itoa(*field(&o))) },
	}
}

func sizeFlag(name string, help Help, least int64, field func(*Options) *int64) flag {
	return flag{
		name: name, help: help,
		set: func(o *Options, values []string) (err error) {
			if *field(o), err = units.RAMInBytes(values[0]); err != nil || *field(o) < least || *field(o) > maxSize {
				return fmt.Errorf("%q is not a valid size; write one such as 100, 4k or 1.5GiB", excerpt(values[0]))
			}
			return nil
		},
		get: func(o Options) []string {
			size, unit := *field(&o), 0
			for ; size != 0 && size%1024 == 0 && unit < 4; size /= 1024 {
				unit++
			}
			return unless(size == 0, strconv.FormatInt(size, 10)+[]string{"", "KiB", "MiB", "GiB", "TiB"}[unit])
		},
	}
}
