//go:build linux

package repo

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const module = "github.com/hpc-iotrace/iotrace/"

// shared is what both sides may use. It belongs to neither, so it imports neither.
var shared = []string{"tracelog", "internal/eventfmt", "internal/filesystem", "internal/options", "internal/textlog", "internal/version"}

// mayImport lists, for each part of the project, the other parts that it may import besides the shared ones. A folder's
// subfolders belong to it.
var mayImport = map[string][]string{
	"bpf":              nil,
	"loader":           nil,
	"collector":        {"loader", "internal/node/logfile", "internal/node/state", "internal/node/timens"},
	"internal/node":    {"loader", "collector"},
	"internal/reading": nil,
	"cmd":              {"loader", "collector", "internal"},
	"tests":            {"loader", "collector", "internal"},
}

// onlyImporter keeps a library behind one part of the project.
var onlyImporter = map[string]string{
	"github.com/cilium/ebpf": "loader",
	"github.com/urfave/cli":  "cmd",
}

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
		{"internal/reading", module + "internal/node/daemon"},
		{"internal/reading", module + "collector"},
		{"internal/node", module + "internal/reading/report"},
		{"internal/options", module + "internal/reading/analysis"},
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
	for _, part := range slices.AppendSeq(slices.Clone(shared), maps.Keys(mayImport)) {
		if harness.Within(dir, part) {
			return part
		}
	}
	return ""
}

func allowed(part, imported string) bool {
	if own, ok := strings.CutPrefix(imported, module); ok {
		return slices.ContainsFunc(slices.Concat(shared, mayImport[part], []string{part}), func(other string) bool { return harness.Within(own, other) })
	}
	for library, importer := range onlyImporter {
		if harness.Within(imported, library) {
			return part == importer || part == "tests"
		}
	}
	return imported != "C"
}
