//go:build linux

// Package repo checks the source tree itself.
package repo

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// The committed objects come from Debian 12's compiler and headers. Any others give other bytes.
var referenceToolchain = []string{
	`#define __VERSION__ "Debian Clang 16.0.6 `,
	"#define LIBBPF_MAJOR_VERSION 1\n",
	"#define LIBBPF_MINOR_VERSION 1\n",
}

func TestGeneratedFilesAreFresh(t *testing.T) {
	root, scratch := harness.Root(t), t.TempDir()
	inputs := []string{"Makefile", "go.mod", "go.sum", "bpf", "loader", "tracelog", "vmlinux"}
	run(t, root, "cp", append(append([]string{"-r"}, inputs...), scratch)...)
	committed := generatedFiles(t, scratch)
	for path := range committed {
		harness.Check(t, os.Remove(filepath.Join(scratch, path)))
	}
	run(t, scratch, "make", "generate")
	fresh := generatedFiles(t, scratch)

	sameCompiler := usesReferenceToolchain(t)
	if !sameCompiler {
		t.Log("another clang or libbpf: loader/sources.sha256 stands in for the bytes of the BPF objects")
	}
	for _, path := range []string{"loader/sources.sha256", "loader/base_bpfel.o", "bpf/operations.h"} {
		if fresh[path] == nil {
			t.Errorf("`make generate` did not write %s", path)
		}
	}
	for path := range committed {
		if fresh[path] == nil {
			t.Errorf("%s is no longer generated: remove it", path)
		}
	}
	for path, content := range fresh {
		reproducible := sameCompiler || !strings.Contains(path, "_bpfel.")
		if committed[path] == nil || reproducible && !bytes.Equal(content, committed[path]) {
			t.Errorf("%s is stale: run `make generate`", path)
		}
	}
}

func generatedFiles(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files, tree := map[string][]byte{}, os.DirFS(dir)
	harness.Check(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		if extension := filepath.Ext(path); extension == ".o" || extension == ".sha256" || bytes.HasPrefix(content, []byte("// Code generated")) {
			files[path] = content
		}
		return err
	}))
	return files
}

func usesReferenceToolchain(t *testing.T) bool {
	t.Helper()
	fallback := "clang"
	if _, err := exec.LookPath("clang-16"); err == nil {
		fallback = "clang-16"
	}
	macros := run(t, "/", cmp.Or(os.Getenv("BPF2GO_CC"), fallback), "-E", "-dM", "-include", "bpf/libbpf_version.h", "-xc", os.DevNull)
	for _, macro := range referenceToolchain {
		if !strings.Contains(macros, macro) {
			return false
		}
	}
	return true
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}
