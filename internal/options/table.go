package options

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// flags has one row for each capture flag, in canonical order.
var flags = slices.Concat(selectionFlags, placeFlags, outputFlags)

var placeFlags = []flag{
	{
		name: "dir",
		help: Help{"dir=PATTERN", "the folder for the logs (default " + defaultDir + ", in the job's working directory)"},
		set:  func(o *Options, values []string) error { o.Dir = values[0]; return checkDir(o.Dir) },
		get:  func(o Options) []string { return unless(o.Dir == "", o.Dir) },
	},
	{
		name: "name",
		help: Help{"name=PATTERN", "each log's name, without " + logSuffix + " (default " + defaultName + ")"},
		set:  func(o *Options, values []string) error { o.Name = values[0]; return checkName(o.Name) },
		get:  func(o Options) []string { return unless(o.Name == "", o.Name) },
	},
}

// arity is how many values a flag takes.
type arity int

const (
	oneValue arity = iota
	valueList
	noValue
)

type flag struct {
	name  string
	arity arity
	bare  []string // values that may stand alone, without "name="
	help  Help
	// continues, if set, says whether a bare word can be a further item of the list.
	continues func(string) bool
	// set replaces what earlier layers gave.
	set func(o *Options, values []string) error
	// get returns nil to leave the flag out of the canonical text.
	get func(o Options) []string
}

// Help explains one flag.
type Help struct {
	Syntax, Meaning string
}

// Explain returns the help for every flag.
func Explain() []Help {
	help := make([]Help, len(flags))
	for i := range flags {
		help[i] = flags[i].help
	}
	return help
}

func (f *flag) format(o Options) string {
	values := f.get(o)
	switch {
	case values == nil:
		return ""
	case f.arity == noValue:
		return f.name
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		// Unquoted, a later item of a list could read as a flag.
		quoted[i] = quote(value, i > 0 && !f.takesBare(value))
	}
	return f.name + "=" + strings.Join(quoted, ",")
}

func (f *flag) takesBare(item string) bool { return f.continues == nil || f.continues(item) }

func findFlag(match func(flag) bool) *flag {
	if i := slices.IndexFunc(flags, match); i >= 0 {
		return &flags[i]
	}
	return nil
}

// unknownFlag returns the error for a word that is not a flag, with the nearest flag as a suggestion.
func unknownFlag(w word) error {
	var candidates []string
	for _, f := range flags {
		candidates = append(candidates, f.name)
		if !w.assigns {
			candidates = append(candidates, f.bare...)
		}
	}
	return fmt.Errorf("unknown flag %q; the nearest is %q (`iotrace flags` lists them)",
		excerpt(w.text), nearest(w.text, candidates))
}

func choose(value string, choices []string) (int, error) {
	if i := slices.Index(choices, strings.ToLower(value)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("unknown value %q; the nearest is %q (it takes %s)",
		excerpt(value), nearest(value, choices), strings.Join(choices, ", "))
}

func nearest(typed string, candidates []string) string {
	typed = strings.ToLower(excerpt(typed))
	distance := func(s string) int { return smetrics.WagnerFischer(typed, s, 1, 1, 2) }
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// excerpt keeps a message short whatever was typed.
func excerpt(s string) string {
	const limit = 60
	if len(s) > limit {
		return s[:limit] + "..."
	}
	return s
}
