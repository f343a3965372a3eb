//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// takeFile reads a peer's output, and removes it so that writing it back cannot disturb a later run.
func (b *bench) takeFile(path string) []byte {
	text, err := os.ReadFile(path)
	harness.Check(b.t, err)
	harness.Check(b.t, os.Remove(path))
	return text
}

// sum adds up the numbers that the pattern's group matches.
func (b *bench) sum(pattern, text string) (total int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, err := strconv.Atoi(match[1])
		harness.Check(b.t, err)
		total += n
	}
	return total
}

func (b *bench) strace(w workload, argv []string, witnesses int) timing {
	out := filepath.Join(b.dir, "strace.out")
	options := []string{harness.Tool(b.t, "strace"), "-f", "-T", "-y", "--seccomp-bpf", "-e", "trace=%file,%desc", "-o", out}
	took := b.timed(command(slices.Concat(options, argv)...))
	b.requireSeen("strace", w, bytes.Count(b.takeFile(out), []byte(" "+w.witness.syscall+"(")), witnesses)
	return took
}

// bpftraceScript prints each call of the workload's processes. bpftrace drops lines when it falls behind, which only
// makes it cheaper, so it is held to the count that it keeps in the kernel.
const bpftraceScript = `
BEGIN { @own[(uint64)cpid] = 1; }
tracepoint:task:task_newtask /@own[(uint64)tid]/ { @own[(uint64)args->pid] = 1; }
tracepoint:sched:sched_process_exit { delete(@own[(uint64)tid]); }
tracepoint:raw_syscalls:sys_enter /@own[(uint64)tid]/ { @own[(uint64)tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@own[(uint64)tid]/ {
	printf("%%d %%d %%d %%d\n", tid, args->id, args->ret, nsecs - @own[(uint64)tid]);
	if (args->id == %d) { @seen = count(); }
}`

func (b *bench) bpftrace(w workload, argv []string, witnesses int) timing {
	out := filepath.Join(b.dir, "bpftrace.out")
	const withTracefs = `[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing; exec "$@"`
	took := b.timed(command("unshare", "--mount", "sh", "-c", withTracefs, "sh", harness.Tool(b.t, "bpftrace"),
		"-q", "-o", out, "-e", fmt.Sprintf(bpftraceScript, w.witness.number), "-c", strings.Join(argv, " ")))
	text := b.takeFile(out)
	b.requireSeen("bpftrace", w, b.sum(`@seen: (\d+)`, string(text[max(bytes.LastIndex(text, []byte("@seen")), 0):])), witnesses)
	return took
}

// darshan preloads a library whose tools are in ../bin, with its limits raised so that it keeps every call.
func (b *bench) darshan(library string, dxt bool) func(workload, []string, int) timing {
	tools := filepath.Join(filepath.Dir(library), "../bin")
	config := filepath.Join(b.dir, "darshan.conf")
	harness.Check(b.t, os.WriteFile(config, []byte("MODMEM 256\nNAMEMEM 16\nMAX_RECORDS 100000 DXT_POSIX\nMAX_RECORDS 4096 POSIX\n"), 0o644))
	return func(w workload, argv []string, witnesses int) timing {
		folder := harness.TempDir(b.t)
		cmd := command(argv...)
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+library, "DARSHAN_ENABLE_NONMPI=1", "DARSHAN_LOGPATH="+folder, "DARSHAN_CONFIG_PATH="+config)
		if dxt {
			cmd.Env = append(cmd.Env, "DXT_ENABLE_IO_TRACE=1")
		}
		took := b.timed(cmd)
		logs, err := filepath.Glob(folder + "/*.darshan")
		harness.Check(b.t, err)
		seen := 0
		for _, log := range logs {
			if dxt && w.witness != opens { // DXT traces only reads and writes
				seen += b.sum(`(?m)^# DXT, .*\b`+w.witness.op.String()+`_count: (\d+)`, b.output("sh", "-c", `"$0" "$1" | grep '^#'`, tools+"/darshan-dxt-parser", log))
			} else {
				seen += b.sum(`total_`+w.witness.darshan+`: (\d+)`, b.output(tools+"/darshan-parser", "--total", log))
			}
			harness.Check(b.t, os.Remove(log))
		}
		b.requireSeen("Darshan", w, seen, witnesses)
		return took
	}
}
