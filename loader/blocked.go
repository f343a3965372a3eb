package loader

import (
	"runtime"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// BlockedCall is a system call that began before its thread was traced.
type BlockedCall struct {
	Op   tracelog.Op
	Call tracelog.Call
	FD   int    // of its file, or of the folder that Path starts from; negative for none
	Path uint64 // an address in the process, or zero
}

// DescribeCall reports whether a system call with those arguments is one of those that always act on a file.
func DescribeCall(number int, args [6]uint64, is32Bit bool) (BlockedCall, bool) {
	arch := runtime.GOARCH
	if is32Bit {
		arch = compatArch[arch]
	}
	spec, known := syscallsByArch[arch][number]
	call := BlockedCall{Op: tracelog.Op(spec.Op), Call: tracelog.Call(spec.Call), FD: -1}
	if spec.Fd != 0 {
		call.FD = int(int32(args[spec.Fd-1]))
	}
	if spec.Path != 0 {
		call.Path = args[spec.Path-1]
	}
	return call, known && spec.Op != 0 && spec.Fd|spec.Path != 0
}
