//go:build linux

package repo

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const module = "github.com/hpc-iotrace/iotrace/"

var (
	leaves  = []string{"tracelog", "internal/options", "internal/config", "internal/version", "internal/filesystem", "internal/timens"}
	reading = []string{"tracelog", "internal/progress", "internal/version", "internal/eventfmt", "internal/filesystem", "internal/analysis"}
)

// mayImport lists, for each part of the project, the other parts that it may import. A folder's subfolders belong to it.
var mayImport = map[string][]string{
	"bpf":                 nil,
	"tracelog":            nil,
	"internal/version":    nil,
	"internal/progress":   nil,
	"internal/timens":     nil,
	"internal/filesystem": {"tracelog"},
	"internal/options":    {"tracelog"},
	"internal/config":     {"tracelog", "internal/options"},

	"loader":           leaves,
	"collector":        with(leaves, "loader", "internal/callsite"),
	"internal/slurm":   with(leaves, "loader", "collector"),
	"internal/control": with(leaves, "loader", "collector", "internal/slurm"),
	// Whatever reads the user's files on the node does so in the writer, with the user's rights.
	"internal/writer":  with(reading, "internal/options", "internal/report", "internal/textlog", "internal/callsite"),
	"internal/metrics": with(leaves, "loader", "collector", "internal/slurm", "internal/control"),
	"internal/top":     {"collector", "internal/control", "internal/eventfmt"},
	"internal/daemon":  with(leaves, "loader", "collector", "internal/slurm", "internal/control", "internal/writer", "internal/metrics", "internal/top"),
	"internal/doctor":  with(leaves, "loader", "internal/control", "internal/eventfmt"),
	"internal/launch":  with(leaves, "loader", "internal/control", "internal/daemon", "internal/eventfmt", "internal/slurm"),

	"internal/eventfmt": {"tracelog"},
	"internal/callsite": {"tracelog"},
	"internal/textlog":  {"tracelog", "internal/eventfmt"},
	"internal/analysis": {"tracelog", "internal/progress", "internal/eventfmt", "internal/options", "internal/textlog", "internal/filesystem"},
	"internal/report":   reading,
	"internal/export":   reading,

	"cmd":   {"tracelog", "loader", "collector", "internal"},
	"tests": {"tracelog", "loader", "collector", "internal"},
}

// onlyImporter keeps a library behind one part of the project.
var onlyImporter = map[string]string{
	"github.com/cilium/ebpf": "loader",
	"github.com/urfave/cli":  "cmd",
}

func with(base []string, more ...string) []string { return slices.Concat(base, more) }

// Sources are parsed, not listed by the go command, so that files for every system count.
func TestImportDirections(t *testing.T) {
	root, checked := harness.Root(t), 0
	harness.Check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		part := partOf(path.Dir(name))
		if part == "" {
			t.Errorf("%s belongs to no part in mayImport", name)
		}
		for _, spec := range file.Imports {
			checked++
			if imported := strings.Trim(spec.Path.Value, `"`); !allowed(part, imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
		return nil
	}))
	if checked == 0 {
		t.Errorf("no imports found in %s", root)
	}
}

func TestForbiddenImportsAreRecognized(t *testing.T) {
	for _, pair := range [][2]string{
		{"tracelog", module + "loader"},
		{"loader", module + "collector"},
		{"internal/report", module + "internal/daemon"},
		{"collector", "github.com/cilium/ebpf/ringbuf"},
		{"cmd", module + "tests/harness"},
		{"loader", "C"},
	} {
		if allowed(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}

func partOf(dir string) string {
	for part := range mayImport {
		if harness.Within(dir, part) {
			return part
		}
	}
	return ""
}

func allowed(part, imported string) bool {
	if own, ok := strings.CutPrefix(imported, module); ok {
		return slices.ContainsFunc(with(mayImport[part], part), func(other string) bool { return harness.Within(own, other) })
	}
	for library, importer := range onlyImporter {
		if harness.Within(imported, library) {
			return part == importer || part == "tests"
		}
	}
	return imported != "C"
}
