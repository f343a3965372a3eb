package loader

import (
	"errors"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// The reasons why an optional probe can be missing. An error of [Tracer.Missing] has the text of one of these, and
// wraps both it and the kernel's error.
var (
	ErrNoURing      = errors.New("this kernel is built without io_uring")
	ErrOldURing     = errors.New("this kernel's io_uring is older than that of Linux 6.0")
	ErrForbidden    = errors.New("this kernel does not permit such programs")
	ErrNoHook       = errors.New("this kernel lacks the function or tracepoint to attach to")
	ErrOtherLayout  = errors.New("this kernel does not keep the data that the probe reads")
	ErrCannotAttach = errors.New("this kernel cannot attach such programs")
	ErrUnverified   = errors.New("this kernel's verifier refuses the program")
)

// refusal says in plain words why a probe did not load.
type refusal struct{ reason, cause error }

func (r refusal) Error() string   { return r.reason.Error() }
func (r refusal) Unwrap() []error { return []error{r.reason, r.cause} }

// Detail returns the kernel's or the BPF library's own message behind an error of [Tracer.Missing].
func Detail(err error) string {
	if r, ok := errors.AsType[refusal](err); ok {
		err = r.cause
	}
	// The library adds a guess that the memory limit is too low. It is not, since the base programs loaded.
	text, _, _ := strings.Cut(err.Error(), " (MEMLOCK")
	return text
}

func refused(cause error) error {
	const kernelNotSupported = unix.Errno(524)
	verdict, verified := errors.AsType[*ebpf.VerifierError](cause)
	// The library replaces a read of a field that the kernel lacks with a call of this number, which no helper has.
	isMissingField := func(line string) bool { return strings.Contains(line, "unknown#195896080") }
	reason := cause
	switch {
	case errors.Is(cause, ErrNoURing), errors.Is(cause, ErrOldURing):
		return cause
	case errors.Is(cause, unix.EPERM):
		reason = ErrForbidden
	case verified && slices.ContainsFunc(verdict.Log, isMissingField):
		reason = ErrOtherLayout
	case errors.Is(cause, kernelNotSupported):
		reason = ErrCannotAttach
	case errors.Is(cause, ebpf.ErrNotSupported):
		reason = ErrNoHook
	case verified:
		reason = ErrUnverified
	}
	return refusal{reason, cause}
}
