package main

import (
	"strings"
	"testing"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func invoke(args ...string) outcome {
	var stdout, stderr strings.Builder
	status := execute(append([]string{"iotrace"}, args...), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func (o outcome) checkRefused(t *testing.T, status int, cause string) {
	t.Helper()
	if o.status != status || o.stdout != "" || !strings.HasPrefix(o.stderr, "iotrace: ") ||
		strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, cause) {
		t.Errorf("got %+v; want status %d and one line with %q", o, status, cause)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for line, cause := range map[string]string{
		"reprot":                "unknown command \"reprot\"",
		"--bogus":               "-bogus; see `iotrace --help`",
		"cat x --bogus":         "-bogus; see `iotrace cat --help`",
		"cat x --format":        "needs an argument",
		"cat x --format xml":    `unknown format "xml"`,
		"cat":                   "name a log",
		"cat help":              "help: no such file",
		"cat -- --format":       "--format: no such file",
		"cat main.go":           "main.go: unreadable: not an iotrace log",
		"report main.go cat.go": "none of 2 logs",
		"report x --top -1":     "0 for all",
		"report x --top many":   `"many"`,
		"report x --sort=name":  `unknown order "name"`,
		"report x --format pdf": `unknown format "pdf"`,
	} {
		invoke(strings.Fields(line)...).checkRefused(t, 1, cause)
	}
}

func TestHelp(t *testing.T) {
	for line, want := range map[string]string{
		"": "COMMANDS", "--version": "iotrace version ", "report x --help": "--top N", "help cat": "--format FORMAT",
		"flags": "name=PATTERN",
	} {
		if got := invoke(strings.Fields(line)...); got.status != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("iotrace %s: got %+v, want %q", line, got, want)
		}
	}
}

func TestFlagsChecksOnTopOfTheEnvironment(t *testing.T) {
	t.Setenv("IOTRACE", "verbose dir=d")
	for text, want := range map[string]string{"": "level=verbose,dir=d\n", "Terse, name=%t": "level=terse,dir=d,name=%t\n"} {
		if got := invoke("flags", "--", text); got != (outcome{stdout: want}) {
			t.Errorf("%q: got %+v, want %q", text, got, want)
		}
	}
	invoke("flags", "--", "ters").checkRefused(t, 2, `the nearest is "terse"`)
	invoke("flags", "--", "--help").checkRefused(t, 2, "unknown flag")
	t.Setenv("IOTRACE", "bogus")
	invoke("flags", "--", "terse").checkRefused(t, 2, `$IOTRACE: unknown flag "bogus"`)
}
