package launch

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	lastSignal = 64
	maskSize   = 8
	ignore     = 1 // SIG_IGN, the only handler that lasts through an exec
)

// action is the kernel's struct sigaction, of which only the handler is set.
type action [4]uintptr

// inheritance is the process state that Go's runtime changes at start. The command must get its original values.
type inheritance struct {
	actions   [lastSignal + 1]action
	mask      [2]uint32
	fileLimit syscall.Rlimit
}

// inherit recovers the state that this process was started with. It must come before anything else that handles a
// signal or opens many files.
//
// Go's runtime installs its handlers and unblocks signals before main runs. It saves the earlier state but has no API
// for it, so that is read from the runtime's variables as a debugger would. A stripped binary can recover only the
// signals that Go leaves ignored, such as SIGHUP under nohup.
func inherit() (in inheritance, err error) {
	var saved [lastSignal + 1]uint64
	readVariables(map[string]any{"runtime.fwdSig": &saved, "runtime.initSigmask": &in.mask})
	for signal := 1; signal <= lastSignal; signal++ {
		var now action
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&now)), maskSize, 0, 0)
		if now[0] == ignore || saved[signal] == ignore {
			in.actions[signal][0] = ignore
		}
	}
	in.fileLimit, err = inheritedFileLimit()
	return in, err
}

// readVariables fills each value from this process's variable of that name and size, if it has one.
func readVariables(values map[string]any) {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer self.Close()
	symbols, _ := self.Symbols()
	// A position-independent binary is loaded at an offset from the addresses in its symbol table.
	var shift uint64
	for _, symbol := range symbols {
		if symbol.Name == "runtime.GC" {
			shift = uint64(reflect.ValueOf(runtime.GC).Pointer()) - symbol.Value
		}
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return
	}
	defer memory.Close()
	for _, symbol := range symbols {
		if value := values[symbol.Name]; value != nil && uint64(binary.Size(value)) == symbol.Size {
			_ = binary.Read(io.NewSectionReader(memory, int64(symbol.Value+shift), int64(symbol.Size)), binary.NativeEndian, value)
		}
	}
}

// inheritedFileLimit returns the limit on open files from before Go raised it. Go has no API for that value, but
// syscall.Exec restores it just before the exec, and leaves it restored if the exec fails.
func inheritedFileLimit() (limit syscall.Rlimit, err error) {
	var raised syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &raised); err != nil {
		return limit, err
	}
	_ = syscall.Exec("", nil, nil)
	err = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return limit, errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &raised))
}
