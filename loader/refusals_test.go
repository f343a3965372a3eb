//go:build linux

package loader

import (
	"errors"
	"fmt"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

func TestRefusalsAreInPlainWords(t *testing.T) {
	for want, cause := range map[error]error{
		ErrOtherLayout:  &ebpf.VerifierError{Cause: unix.EINVAL, Log: []string{"12: (85) call unknown#195896080", "invalid func unknown#195896080"}},
		ErrUnverified:   &ebpf.VerifierError{Cause: unix.EACCES, Log: []string{"R1 invalid mem access 'scalar'"}},
		ErrForbidden:    unix.EPERM,
		ErrCannotAttach: unix.Errno(524),
		ErrNoHook:       ebpf.ErrNotSupported,
	} {
		cause = fmt.Errorf("program on_aio_complete: %w", cause)
		if got := refused(cause); got.Error() != want.Error() || !errors.Is(got, want) || !errors.Is(got, cause) || Detail(got) != cause.Error() {
			t.Errorf("want %q for %q, got %q", want, cause, got)
		}
	}
}
