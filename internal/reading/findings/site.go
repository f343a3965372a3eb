package findings

import (
	"path"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const maxSites = 1 << 12

// site is what a stack says of the code that made a call.
type site struct {
	frame       analysis.Name // the program's own; empty if the stack does not reach it
	fortran     bool
	independent bool // the call came through one of MPI-IO's reads or writes that are not collective
}

// sites gives equal sites the same address, so that they can be compared cheaply.
type sites struct {
	byStack map[*tracelog.Stack]*site
	known   map[site]*site
}

func (s *sites) of(stack *tracelog.Stack) *site {
	if found := s.byStack[stack]; found != nil {
		return found
	}
	if s.byStack == nil || len(s.byStack) >= maxSites {
		s.byStack = map[*tracelog.Stack]*site{}
	}
	if s.known == nil || len(s.known) >= maxStreams {
		s.known = map[site]*site{}
	}
	described := describeStack(stack.Frames)
	if s.known[described] == nil {
		s.known[described] = &described
	}
	s.byStack[stack] = s.known[described]
	return s.known[described]
}

func describeStack(frames []tracelog.StackFrame) (s site) {
	for _, f := range frames {
		s.fortran = s.fortran || startsWithAny(f.Function, "_gfortran_", "for_write", "for_read", "_FortranAio")
		function := strings.TrimPrefix(f.Function, "P")
		s.independent = s.independent || startsWithAny(function, "MPI_File_read", "MPI_File_write", "MPI_File_iread", "MPI_File_iwrite") &&
			!strings.Contains(function, "_all") && !strings.Contains(function, "_ordered")
	}
	own := slices.DeleteFunc(slices.Clone(frames), isRuntimeFrame)
	// A static program holds its libraries too, but usually has line numbers only for its own code.
	if i := slices.IndexFunc(own, func(f tracelog.StackFrame) bool { return f.File != "" && f.Module == own[0].Module }); len(own) > 0 {
		s.frame = analysis.Name(analysis.FrameText(own[max(i, 0)]))
	}
	return s
}

// isRuntimeFrame reports whether a frame is in code that only passes the program's request on: a library of the system,
// an I/O library, or Python's interpreter.
func isRuntimeFrame(f tracelog.StackFrame) bool {
	return isLibrary(f.Module) && analysis.IsStartUpPath(path.Dir(f.Module)) ||
		startsWithAny(path.Base(f.Module), "libc.", "libc-", "libpthread", "libstdc++", "libc++", "libgfortran", "libifcore", "libflang",
			"libmpi", "libpmpi", "libmca_", "mca_", "libopen-", "libhdf5", "libnetcdf", "libpnetcdf", "libpython", "python") ||
		startsWithAny(f.Function, "_gfortran_", "_IO_", "__libc_", "__GI_", "MPI_", "PMPI_", "ADIO", "H5", "std::", "_ZNSt", "_ZNSo", "_ZNSi",
			"syscall.", "internal/", "runtime.", "os.", "bufio.")
}
