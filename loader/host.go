package loader

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"
)

// The reasons for which a machine cannot trace. An error of [Load] wraps one where it applies.
var (
	ErrNoPrivilege = errors.New("loading BPF programs needs root, or CAP_BPF and CAP_PERFMON")
	ErrNoBTF       = errors.New("this kernel has no BTF")
)

const kernelBTF = "/sys/kernel/btf/vmlinux"

// CheckHost reports, without loading anything, whether this machine or the caller lacks something that [Load] needs. On
// kernels that charge BPF maps to the locked-memory limit, it also lifts that limit for this process.
func CheckHost() error {
	if compatArch[runtime.GOARCH] == "" {
		return fmt.Errorf("tracing needs x86-64 or arm64, not %s", runtime.GOARCH)
	}
	if !privileged() {
		return ErrNoPrivilege
	}
	if _, err := os.Stat(kernelBTF); err != nil {
		return fmt.Errorf("%w (%w): mount sysfs, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y", ErrNoBTF, err)
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is missing or belongs to another PID namespace: mount it afresh")
	}
	return rlimit.RemoveMemlock()
}

func privileged() bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	has := func(capability int) bool { return sets[capability/32].Effective>>(capability%32)&1 != 0 }
	return has(unix.CAP_SYS_ADMIN) || has(unix.CAP_BPF) && has(unix.CAP_PERFMON)
}

// explain adds the likely cause and the remedy to an error from loading.
func explain(err error) error {
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("%w, outside any user namespace, seccomp filter or lockdown that forbids bpf(2): %w", ErrNoPrivilege, unix.EPERM)
	}
	if refusal, ok := errors.AsType[*ebpf.VerifierError](err); ok {
		return fmt.Errorf("the kernel refused a program; please report this: %w\n%s", err, strings.Join(refusal.Log, "\n"))
	}
	return fmt.Errorf("loading the BPF programs, which need Linux 5.14 or RHEL 8.10: %w", err)
}
