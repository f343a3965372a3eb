//go:build linux

package main

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const is32Bit = unix.SizeofPtr == 4

// raw makes a call that has no exact wrapper. On a 32-bit ABI an int64 takes a pair of registers.
func raw(number uintptr, args ...any) (int, error) {
	var words []uintptr
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			words = append(words, uintptr(arg))
		case int64:
			if runtime.GOARCH == "arm" && len(words)%2 == 1 {
				words = append(words, 0)
			}
			if words = append(words, uintptr(arg)); is32Bit {
				words = append(words, uintptr(arg>>32))
			}
		case string:
			words = append(words, pin(append([]byte(arg), 0)))
		case []byte:
			words = append(words, pin(arg))
		default:
			fail("no system call takes a %T", arg)
		}
	}
	words = append(words, make([]uintptr, 6-len(words))...)
	result, _, errno := unix.Syscall6(number, words[0], words[1], words[2], words[3], words[4], words[5])
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// pinned keeps buffers on the heap, where they do not move.
var pinned [][]byte

func pin(buffer []byte) uintptr {
	pinned = append(pinned, buffer)
	return uintptr(unsafe.Pointer(&buffer[0]))
}

// memoryOf lets raw pass a structure.
func memoryOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
