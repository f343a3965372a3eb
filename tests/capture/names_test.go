//go:build linux

package capture

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// pathOfLength returns a path below dir, whose folders it makes.
func pathOfLength(t *testing.T, dir string, length int) string {
	t.Helper()
	for length-len(dir) > 250 {
		dir += "/" + strings.Repeat("d", 199)
	}
	harness.Check(t, os.MkdirAll(dir, 0o755))
	return dir + "/" + strings.Repeat("f", length-len(dir)-1)
}

// wellFormed returns the output of a reading command, which must be text that cannot steer a terminal.
func wellFormed(t *testing.T, logs harness.Logs, args ...string) string {
	t.Helper()
	text := logs.Read(t, args...).Stdout
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
		t.Errorf("%v prints a control character or invalid UTF-8: %q", args, text)
	}
	return text
}

// exactPath undoes the JSON outputs' encoding.
func exactPath(path string, bytes []byte) string {
	if bytes != nil {
		return string(bytes)
	}
	return path
}

// holdsName reports whether text has name as a word or a Go string literal.
func holdsName(text, name string) bool {
	return slices.Contains(strings.Fields(text), name) || strings.Contains(text, strconv.Quote(name))
}

func TestAwkwardNamesAreRecoverableFromEveryOutput(t *testing.T) {
	dir := harness.TempDir(t)
	deep := dir + strings.Repeat("/d", 100)
	harness.Check(t, os.MkdirAll(deep, 0o755))
	paths := []string{pathOfLength(t, dir, 4000), pathOfLength(t, dir, 4095), deep + "/file"}
	for _, name := range []string{
		"new\nline", "\x1b[2Jescape", "invalid\xff\xc0", "=cmd()", "</script>", `"quoted", spaced\`, "é漢\u202e", strings.Repeat("n", 255),
	} {
		paths = append(paths, dir+"/"+name)
	}
	harness.Check(t, os.Mkdir(dir+"/<", 0o755))
	argv, want := []string{harness.Workload(t)}, []string(nil)
	for _, path := range paths {
		// The open names the file by a walk through its folders, and the stat by its argument.
		argv = append(argv, "write", path, "1", "1", "+", "stat", path, "+")
		want = append(want, path, path)
	}
	logs, _ := harness.Shared(t).Trace(t, dir, "", argv...)
	isChecked := func(op string) bool { return op == "write" || op == "stat" }

	events := harness.ParseEvents(t, wellFormed(t, logs, "cat", "--format", "jsonl"))
	checked := events.Where(func(e harness.Event) bool { return isChecked(e.Op) && !e.PathCut })
	equal(t, "paths in jsonl", column(checked, func(e harness.Event) string { return exactPath(e.Path, e.PathBytes) }), want)

	rows, err := csv.NewReader(strings.NewReader(wellFormed(t, logs, "cat", "--format", "csv"))).ReadAll()
	harness.Check(t, err)
	equal(t, "rows of csv", len(rows), 1+len(events))
	var cells []string
	for _, row := range rows[1:] {
		if cell := row[slices.Index(rows[0], "path")]; isChecked(row[slices.Index(rows[0], "op")]) {
			if unquoted, err := strconv.Unquote(cell); err == nil {
				cell = unquoted
			}
			cells = append(cells, cell)
		}
	}
	equal(t, "paths in csv", cells, want)

	var report struct {
		Files []struct {
			Path  string `json:"path"`
			Bytes []byte `json:"path_base64"`
		} `json:"files"`
	}
	harness.Check(t, json.Unmarshal([]byte(wellFormed(t, logs, "report", "--format", "json", "--top", "0")), &report))
	listed := map[string]bool{}
	for _, file := range report.Files {
		listed[exactPath(file.Path, file.Bytes)] = true
	}

	// The exec's line holds the names too.
	lines := slices.Collect(strings.Lines(wellFormed(t, logs, "cat")))
	equal(t, "lines of text", len(lines), 1+len(events))
	text := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, " write ") || strings.Contains(line, "argv=") }), "")
	table := wellFormed(t, logs, "report", "--top", "0")
	for _, path := range paths {
		equal(t, strconv.Quote(path)+" in cat's text, and the report's text and JSON",
			[]bool{holdsName(text, path), holdsName(table, path), listed[path]}, []bool{true, true, true})
	}
}

func TestPathsBeyondTheLimitsAreFlaggedAsCut(t *testing.T) {
	for name, c := range map[string]struct {
		depth  int
		folder string
	}{"long": {30, strings.Repeat("x", 200)}, "deep": {700, "d"}} {
		t.Run(name, func(t *testing.T) {
			dir := harness.TempDir(t)
			logs, _ := trace(t, dir, "", "descend "+strconv.Itoa(c.depth)+" "+c.folder+" + write file 1 10 + stat file")

			whole := dir + strings.Repeat("/"+c.folder, c.depth) + "/file"
			events := harness.ParseEvents(t, wellFormed(t, logs, "cat", "--format", "jsonl"))
			events = append(events.Op("write"), events.Op("stat")...)
			equal(t, "writes and stats", len(events), 2)
			for _, e := range events {
				tail, marked := strings.CutPrefix(e.Path, "...")
				if !marked || !e.PathCut || len(tail) < 500 || !strings.HasSuffix(whole, tail) {
					t.Errorf("%s: want the flagged end of the path, got cut=%t and %q", e.Op, e.PathCut, e.Path)
				}
			}
			equal(t, "bytes in the report", logs.Report(t).File(events[0].Path).BytesWritten, 10)
		})
	}
}
