//go:build linux && darshan

package export

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func init() { darshanChecks = append(darshanChecks, compareWithDXTParser, compareWithParser) }

// parse returns what one of Darshan's tools prints for the export at path.
func parse(t *testing.T, tool string, l *darshanLog, path string) string {
	t.Helper()
	tool = onPath(t, tool)
	cmd := exec.Command(tool, path)
	if l.partial != 0 {
		cmd = exec.Command(tool, "--show-incomplete", path)
	}
	return harness.Start(t, cmd).Succeed(t).Stdout
}

// compareWithDXTParser checks that the text export is what darshan-dxt-parser prints for the binary one.
func compareWithDXTParser(t *testing.T, l *darshanLog, path, text string) {
	t.Helper()
	printed := parse(t, "darshan-dxt-parser", l, path)
	if before, rest, found := strings.Cut(printed, "#            This happens when"); found {
		_, after, _ := strings.Cut(rest, " files.\n")
		printed = before + after
	}
	if text != printed {
		t.Errorf("dxt differs from darshan-dxt-parser:\n%.3000s\nwant:\n%.3000s", text, printed)
	}
}

// compareWithParser checks that darshan-parser reads the same counters as this package's decoder.
func compareWithParser(t *testing.T, l *darshanLog, path, _ string) {
	t.Helper()
	printed := parse(t, "darshan-parser", l, path)
	got := map[string]string{}
	for line := range strings.Lines(printed) {
		if f := strings.Split(line, "\t"); f[0] == "POSIX" || f[0] == "LUSTRE" {
			got[f[1]+" "+f[5]+" "+f[3]] = f[4]
		}
	}
	for key, record := range l.layouts {
		for i, c := range record.Components {
			cell := fmt.Sprintf("%d %s LUSTRE_COMP%d_STRIPE_", key.Rank, key.Name, i+1)
			sameInDarshan(t, cell, got[cell+"SIZE"]+" "+got[cell+"COUNT"], fmt.Sprint(c.Size, c.Count))
		}
	}
	for key, record := range l.records {
		for i, counter := range posixCounters {
			want := fmt.Sprint(record.Counters[i])
			if counter == "RENAMED_FROM" {
				want = fmt.Sprint(uint64(record.Counters[i]))
			}
			if cell := fmt.Sprintf("%d %s POSIX_%s", key.Rank, key.Name, counter); got[cell] != want {
				t.Errorf("darshan-parser has %q for %s, want %s", got[cell], cell, want)
			}
		}
	}
}
