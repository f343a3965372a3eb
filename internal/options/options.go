// Package options is the one parser of capture flags, whether they come from --iotrace, from `iotrace run --flags`,
// from $IOTRACE or from the site. docs/flags.md describes the grammar.
package options

import (
	"fmt"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// MaxText is the most bytes of flag text that Parse takes in one layer, and that String returns for what it parsed.
const MaxText = 8192

// Options configure one capture. The zero value holds the defaults.
type Options struct {
	Level Level
	Dir   string // a pattern, or "" for the default
	Name  string // a pattern, or "" for the default

	Classes      tracelog.Class // 0 for the default
	Ranks        []Range
	Paths, Skips []string
	Slow         time.Duration
	Size         int64
	Errors       bool

	Format         Format
	Stdout, Stderr bool
	Last, Stack    int
	Paused         bool
	Max            int64 // 0 for DefaultCap
	Report         Report
}

// Level says how much a capture keeps. A higher level keeps more.
type Level int8

// The levels. Typical is the zero value, so Terse is negative.
const (
	Terse Level = iota - 1
	Typical
	Verbose
)

var levelNames = []string{"terse", "typical", "verbose"}

// String returns the level's name in flag text.
func (l Level) String() string {
	if l < Terse || l > Verbose {
		return fmt.Sprintf("level%d", int8(l))
	}
	return levelNames[l-Terse]
}

// Parse reads layers of flag text. A later layer overrides an earlier one, flag by flag. An error is one line that can
// be shown to the user.
func Parse(layers ...string) (Options, error) {
	var o Options
	for _, text := range layers {
		if err := o.apply(text); err != nil {
			return Options{}, err
		}
	}
	if o.Level == Terse {
		o.Last, o.Stack = 0, 0 // they came from another layer, which terse overrides
	}
	// path= and skip= from different layers can still contradict each other. Refuse that too, because the writer parses
	// the result as a single layer.
	if err := o.contradiction(); err != nil {
		return Options{}, err
	}
	if size := len(o.String()); size > MaxText {
		return Options{}, fmt.Errorf("the flags are %d bytes long together with their defaults; the limit is %d", size, MaxText)
	}
	return o, nil
}

// apply sets the flags that one layer gives.
func (o *Options) apply(text string) error {
	// Slurm passes a bare --iotrace to some callbacks as what printf makes of a null pointer.
	if text == "(null)" {
		return nil
	}
	if len(text) > MaxText {
		return fmt.Errorf("the flags are %d bytes long; the limit is %d", len(text), MaxText)
	}
	words, err := splitWords(text)
	if err != nil {
		return err
	}
	settings, err := group(words)
	if err != nil {
		return err
	}
	earlier := map[*flag]string{}
	var alone Options // only this layer's flags, to find contradictions within it
	for _, s := range settings {
		if err := s.flag.set(o, s.values); err != nil {
			return fmt.Errorf("%s: %w", s.flag.name, err)
		}
		_ = s.flag.set(&alone, s.values) // it has just succeeded with the same values
		now := s.flag.format(*o)
		if before, ok := earlier[s.flag]; ok && before != now {
			return fmt.Errorf("%q contradicts %q; give %s once", excerpt(now), excerpt(before), s.flag.name)
		}
		earlier[s.flag] = now
	}
	return alone.contradiction()
}

// String returns the canonical flag text, which Parse reads back as o.
func (o Options) String() string {
	var parts []string
	for _, f := range flags {
		if part := f.format(o); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ",")
}
