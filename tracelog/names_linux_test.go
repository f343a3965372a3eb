package tracelog

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNamesAreLinuxs(t *testing.T) {
	// Where a number has two names, these are the kernel's.
	preferred := map[string]string{"ENOTSUP": "EOPNOTSUPP", "EFSCORRUPTED": "EUCLEAN", "EFSBADCRC": "EBADMSG"}
	for number := 1; number <= 133; number++ {
		want := unix.ErrnoName(syscall.Errno(number))
		if got := Errno(number).String(); want != "" && got != want && got != preferred[want] {
			t.Errorf("errno %d is %s, want %s", number, got, want)
		}
	}
	same(t, "other numbers", []string{Errno(0).String(), Errno(41).String(), Errno(512).String(), Errno(9999).String()},
		[]string{"", "errno41", "ERESTARTSYS", "errno9999"})
	for signal := 1; signal < 32; signal++ {
		same(t, "signal", Exit{Signal: signal}.SignalName(), unix.SignalName(syscall.Signal(signal)))
	}
	for status, want := range map[int]string{0: "exit 0", 3 << 8: "exit 3", 0x80 | 11: "killed by SIGSEGV", 40: "killed by SIG40"} {
		same(t, "exit", ExitFromWaitStatus(status).String(), want)
	}
}
