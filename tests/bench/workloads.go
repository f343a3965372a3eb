//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

type bench struct {
	t      harness.T
	dir    string
	load   string // the compiled testdata/load.c
	probes string // and testdata/probe.bpf.c
	daemon *harness.Tracer
}

func newBench(t harness.T) *bench {
	b := &bench{t: t, dir: harness.TempDir(t), daemon: harness.Shared(t)}
	b.load, b.probes = filepath.Join(b.dir, "load"), filepath.Join(b.dir, "probe.o")
	root := harness.Root(t)
	clang := os.Getenv("BPF2GO_CC")
	if clang == "" {
		clang = "clang"
	}
	b.output(harness.Tool(t, "cc"), "-O2", "-U_FORTIFY_SOURCE", "-pthread", "-o", b.load, root+"/tests/bench/testdata/load.c")
	b.output(harness.Tool(t, clang), "-O2", "-g", "-target", "bpfel", "-I", root+"/vmlinux", "-c", "-o", b.probes, root+"/tests/bench/testdata/probe.bpf.c")
	return b
}

func (b *bench) output(argv ...string) string {
	return harness.Start(b.t, exec.Command(argv[0], argv[1:]...)).Succeed(b.t).Stdout
}

// witness is the call by which a tracer shows that it saw a workload.
type witness struct {
	op      tracelog.Op
	syscall string // "" when no system call stands for each operation
	number  uint64
	darshan string // its counter
}

var (
	reads    = witness{tracelog.OpRead, "pread64", unix.SYS_PREAD64, "POSIX_READS"}
	writes   = witness{tracelog.OpWrite, "pwrite64", unix.SYS_PWRITE64, "POSIX_WRITES"}
	opens    = witness{tracelog.OpOpen, "openat", unix.SYS_OPENAT, "POSIX_OPENS"}
	requests = witness{op: tracelog.OpRead}
)

type workload struct {
	name, what string
	calls      int
	witness    witness
	per        int    // calls for each witness
	prefix     string // of the paths that it is made on
	argv       func(calls int) []string
	fixed      bool // it cannot be made shorter for slow tracers
}

const (
	cachedSize = 16 << 20
	stormFiles = 100
	modules    = 1000
)

func (b *bench) loadCommand(mode, path string) func(int) []string {
	return func(calls int) []string { return []string{b.load, mode, path, strconv.Itoa(calls)} }
}

func (b *bench) cachedFile() string { return harness.MakeFile(b.t, b.dir, "cached", cachedSize) }

func (b *bench) workloads() []workload {
	file := b.cachedFile()
	on := func(mode, what string, calls int, w witness) workload {
		return workload{name: mode, what: what, calls: calls, witness: w, per: 1, prefix: file, argv: b.loadCommand(mode, file)}
	}
	deep := filepath.Join(b.dir, strings.Repeat("directory/", 12))
	harness.Check(b.t, os.MkdirAll(deep, 0o755))
	storm := harness.MakeFile(b.t, deep, "file", 1)
	for i := range stormFiles {
		harness.MakeFile(b.t, deep, "file."+strconv.Itoa(i), 1)
	}
	unix.Sync()
	return []workload{
		on("read", "cached 4 KiB reads", 500_000, reads),
		on("write", "cached 4 KiB writes", 200_000, writes),
		{name: "storm", what: "stat, open and close, 15 levels deep", calls: 150_000, witness: opens, per: 3, prefix: storm + ".", argv: b.loadCommand("storm", storm)},
		on("stream", "cached 1 MiB reads", 10_000, reads),
		on("uring", "4 KiB reads through io_uring at depth 32", 320_000, requests),
		b.pythonImport(),
		on("threads", "4 KiB reads from 32 threads", 640_000, reads),
		on("processes", "short processes, one read each", 100, reads),
	}
}

func (b *bench) pythonImport() workload {
	folder := filepath.Join(b.dir, "python")
	harness.Check(b.t, os.Mkdir(folder, 0o755))
	for i := range modules {
		harness.Check(b.t, os.WriteFile(fmt.Sprintf("%s/m%d.py", folder, i), []byte("def f(x):\n    return x + 1\n"), 0o644))
	}
	// Python may be a wrapper script, which is not what is to be measured.
	python := strings.TrimSpace(b.output(harness.Tool(b.t, "python3"), "-c", "import sys; print(sys.executable)"))
	script := fmt.Sprintf("import sys, time; sys.path.append(%q); start = time.monotonic(); [__import__('m%%d' %% i) for i in range(%d)]; print(time.monotonic() - start)", folder, modules)
	program := filepath.Join(b.dir, "imports.py")
	harness.Check(b.t, os.WriteFile(program, []byte(script), 0o644))
	return workload{
		name: "python", what: "modules imported by Python", calls: modules, witness: opens, per: 1, prefix: folder + "/m", fixed: true,
		argv: func(int) []string { return []string{python, "-B", program} },
	}
}

// timing is what one run took, in seconds.
type timing struct {
	loop  float64 // by the workload's own clock
	whole float64 // from starting the command until the trace is closed
}

// timed runs a command whose last line of output is its loop's time.
func (b *bench) timed(cmd *exec.Cmd) timing {
	start := time.Now()
	return b.await(harness.Start(b.t, cmd), start)
}

func (b *bench) await(p *harness.Process, start time.Time) timing {
	words := strings.Fields(p.Succeed(b.t).Stdout)
	whole := time.Since(start).Seconds()
	loop, err := strconv.ParseFloat(words[len(words)-1], 64)
	harness.Check(b.t, err)
	return timing{loop, whole}
}

func command(argv ...string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }
