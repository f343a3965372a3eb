//go:build linux

package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const script = `
import os
os.mkdir("own")
os.chdir("own")
os.access("/dev/null/iotrace/mark/save", os.F_OK)
f = os.open("data", os.O_RDWR | os.O_CREAT)
for i in range(100): os.write(f, bytes(4096))
os.access("/dev/null/iotrace/mark/load", os.F_OK)
for i in range(50): os.pread(f, 100, i * 8192)
for i in range(7): os.path.exists("missing")
`

func TestReportOfAKnownWorkload(t *testing.T) {
	for _, level := range []string{"typical", "terse"} {
		t.Run(level, func(t *testing.T) {
			dir := harness.TempDir(t)
			logs, _ := harness.Shared(t).Trace(t, dir, level, harness.Tool(t, "python3"), "-I", "-c", script)
			dir += "/own"
			var s analysis.Summary
			harness.Check(t, json.Unmarshal([]byte(logs.Read(t, "report", "--format", "json", "--path", dir).Stdout), &s))
			got := []any{s.Total.BytesWritten, s.Total.BytesRead, s.Busy.Estimated, s.Failures[0].Paths}
			want := []any{int64(409600), int64(5000), level == "terse", []analysis.FailedPath{{Path: analysis.Name(dir + "/missing"), Count: 7}}}
			if p := s.Files[0].Profile; level == "typical" {
				got = append(got, p.Write.Sequential, p.Write.Sizes[2], p.Read.Strided, s.Failures[0].Errno, s.Phases[1].Writes, s.Phases[2].Reads)
				want = append(want, int64(100), int64(100), int64(48), "ENOENT", int64(100), int64(50))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			text := logs.Read(t, "report", "--basenames", "--path", dir).Stdout
			if strings.Count(text, "\n") > 45 || !strings.Contains(text, "  data\n") {
				t.Errorf("the screen is too long, or lacks the file:\n%s", text)
			}
		})
	}
}
