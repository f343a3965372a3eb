//go:build linux

package repo

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var publicPackages = []string{module + "tracelog", module + "loader", module + "collector"}

// An outside program cannot import an internal package, so it can name such a type only through an alias.
func TestPublicAPINamesNoInternalType(t *testing.T) {
	compiled := importerOf(t, publicPackages...)
	var packages []*types.Package
	for _, path := range publicPackages {
		p, err := compiled.Import(path)
		harness.Check(t, err)
		packages = append(packages, p)
	}
	for _, leak := range unnameable(packages) {
		t.Errorf("%s, for which no public package has an alias", leak)
	}
}

func TestInternalTypesAreFound(t *testing.T) {
	const flags = module + "internal/options"
	compiled := importerOf(t, flags)
	for source, want := range map[string]string{
		"func F(func() []*o.Level)":                              "p.F exposes options.Level",
		"type T struct{ inner }; type inner struct{ L o.Level }": "p.T exposes options.Level",
		"type T int; func (*T) M() map[int]o.Level":              "p.T exposes options.Level",
		"type I interface{ M(chan o.Level) }":                    "p.I exposes options.Level",
		"type G[T any] struct{}; var V G[o.Level]":               "p.V exposes options.Level",
		"const C = o.Terse":                                      "p.C exposes options.Level",
		"type Options = o.Options":                               "p.Options exposes options.Level",
		"type Level = o.Level; func F(o.Level)":                  "",
		"type T struct{ l o.Level }; func (T) m(o.Level)":        "",
	} {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", `package p; import o "`+flags+`"; `+source, 0)
		harness.Check(t, err)
		p, err := (&types.Config{Importer: compiled, IgnoreFuncBodies: true}).Check(module+"p", files, []*ast.File{file}, nil)
		harness.Check(t, err)
		if got := unnameable([]*types.Package{p}); want == "" && got != nil || want != "" && !slices.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

// importerOf imports packages from the compiler's export data.
func importerOf(t *testing.T, paths ...string) types.Importer {
	cmd := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	cmd.Dir, cmd.Stderr = harness.Root(t), os.Stderr
	out, err := cmd.Output()
	harness.Check(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}

// unnameable describes each internal type that the packages' exported names lead to, and that none of them has an alias for.
func unnameable(packages []*types.Package) (leaks []string) {
	var exported []types.Object
	aliased := map[types.Type]bool{}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
				if typeName, ok := object.(*types.TypeName); ok && typeName.IsAlias() {
					aliased[types.Unalias(typeName.Type())] = true
				}
			}
		}
	}
	seen := map[types.Type]bool{}
	for _, object := range exported {
		for pending := []types.Type{object.Type()}; len(pending) > 0; pending = pending[1:] {
			next := types.Unalias(pending[0])
			if seen[next] {
				continue
			}
			seen[next], pending = true, append(pending, partsOf(next)...)
			if named, ok := next.(*types.Named); ok && declaredIn(named, module+"internal/") && !aliased[named] {
				leaks = append(leaks, object.Pkg().Name()+"."+object.Name()+" exposes "+types.TypeString(named, (*types.Package).Name))
			}
		}
	}
	return leaks
}

func declaredIn(t *types.Named, prefix string) bool {
	return t.Obj().Pkg() != nil && strings.HasPrefix(t.Obj().Pkg().Path(), prefix)
}

// partsOf returns the types that an outside program meets when it uses a value of type t.
func partsOf(t types.Type) (parts []types.Type) {
	addExported := func(object types.Object) {
		if object.Exported() {
			parts = append(parts, object.Type())
		}
	}
	switch t := t.(type) {
	case *types.Named:
		parts = slices.Collect(t.TypeArgs().Types())
		if declaredIn(t, module) {
			parts = append(parts, t.Underlying())
			for method := range t.Methods() {
				addExported(method)
			}
		}
	case *types.Struct:
		for field := range t.Fields() {
			// An embedded field promotes its members even if it is not exported itself.
			if field.Exported() || field.Embedded() {
				parts = append(parts, field.Type())
			}
		}
	case *types.Interface:
		for method := range t.Methods() {
			addExported(method)
		}
	case *types.Signature:
		parts = append(parts, t.Params(), t.Results())
	case *types.Tuple:
		for variable := range t.Variables() {
			parts = append(parts, variable.Type())
		}
	case *types.Map:
		parts = append(parts, t.Key(), t.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		parts = append(parts, t.Elem())
	}
	return parts
}
