package findings

import (
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return options.Within(name, folder) })
}

func startsWithAny(text string, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

func hasWholeName(f *tracelog.File) bool {
	return f != nil && f.Flags&(tracelog.PathLost|tracelog.PathCut) == 0
}

// isStored leaves out pipes, devices and the kernel's own files, to which no advice on storage applies.
func isStored(f *tracelog.File) bool {
	if !hasWholeName(f) || !strings.HasPrefix(f.Path, "/") {
		return false
	}
	if f.IsStream() || f.Kind == tracelog.KindBlock {
		return !f.IsStream()
	}
	return !under(f.Path, "/proc", "/sys", "/dev") || under(f.Path, "/dev/shm")
}

func isLibrary(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(base, ".so") || strings.Contains(base, ".so.")
}

// isLoaderProbe reports whether the dynamic loader looks for this name: a library, or a subfolder that glibc tries in
// each folder of its search path. /etc/ld.so.preload is left out, because every program looks for it whatever its
// search path.
func isLoaderProbe(name string) bool {
	switch path.Base(name) {
	case "tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics":
		return true
	}
	return isLibrary(name) && !under(name, "/etc") || strings.Contains(name, "/glibc-hwcaps/")
}

func isPythonCode(name string) bool {
	return strings.HasSuffix(name, ".py") || strings.HasSuffix(name, ".pyc")
}

func isPythonProbe(name string) bool {
	base := path.Base(name)
	return isPythonCode(base) || base == "__pycache__" || strings.HasPrefix(base, "__init__.") ||
		strings.Contains(base, ".cpython-") || strings.HasSuffix(base, ".abi3.so")
}

// hashName is FNV-1a: unseeded, so that the same logs always give the same report.
func hashName(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return mix(h.Sum64())
}

func mix(h uint64) uint64 {
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
	return h ^ h>>32
}

func rankName(step analysis.StepID, task int, rank int32) string {
	if rank != tracelog.None {
		return fmt.Sprintf("rank %d of step %s", rank, step.Title())
	}
	return fmt.Sprintf("task %d of step %s", task, step.Title())
}

// counted writes no commas, like the other numbers in a finding's message.
func counted(n int64, noun string) string { return strings.ReplaceAll(units.Counted(n, noun), ",", "") }

func ratio[N ~int64](part, whole N) float64 { return float64(part) / float64(max(whole, 1)) }
