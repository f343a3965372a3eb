//go:build linux

package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/loader"
)

const (
	kernelBTF  = "/sys/kernel/btf/vmlinux"
	cgroupRoot = "/sys/fs/cgroup"
)

func checkKernel() Check {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return Note.because("not checked: uname: %v", err)
	}
	release := unix.ByteSliceToString(name.Release[:])
	kernel := fmt.Sprintf("Linux %s on %s", release, unix.ByteSliceToString(name.Machine[:]))
	switch {
	case runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64":
		return Failed.because("%s, and iotrace is built for %s", kernel, runtime.GOARCH).fix("trace with a build for x86-64 or arm64")
	case !recentEnough(release):
		// Distributions backport, so only loading the programs can tell for sure.
		return Warning.because("%s is older than iotrace is designed for", kernel).fix("boot Linux 5.14, RHEL 8.10 or later")
	}
	return OK.because("%s", kernel)
}

func recentEnough(release string) bool {
	const rhel810Build = 553
	k := version.ParseKernel(release)
	return k.Major > 5 || k.Major == 5 && k.Minor >= 14 || strings.Contains(release, ".el8") && k.Build >= rhel810Build
}

func checkBTF() Check {
	if _, err := os.Stat(kernelBTF); err != nil {
		return Failed.because("the kernel provides no BTF type information: %v", err).
			fix("mount sysfs, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y")
	}
	return OK.because("%s", kernelBTF)
}

func privileged(hostErr error) bool { return !errors.Is(hostErr, loader.ErrNoPrivilege) }

func checkPrivileges(hostErr error, daemon daemonState) Check {
	switch {
	case hostErr == nil || errors.Is(hostErr, loader.ErrNoBTF):
		return OK.because("user %d has the capabilities to load BPF programs", os.Geteuid())
	case daemon.answers():
		return OK.because("user %d needs none, since the daemon traces", os.Geteuid())
	case !privileged(hostErr):
		return Failed.because("no daemon answers, and %v", hostErr).fix("have root start the daemon, or use sudo")
	}
	return Failed.because("%v", hostErr).fix("start the daemon, or run iotrace, outside this container or sandbox")
}

// checkConfig also returns the probes that the file disables.
func checkConfig(path string) ([]string, Check) {
	settings, err := config.Load(path)
	path = cmp.Or(path, config.DefaultPath)
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return nil, Note.because("not checked: this user may not read %s", path)
	} else if err != nil {
		return nil, Failed.because("%v", err).fix("correct %s; the daemon will not start until then", path)
	}
	for _, probe := range settings.Disable {
		if optional := loader.OptionalProbes(); !slices.Contains(optional, probe) {
			return nil, Failed.because("%s disables the unknown probe %q", path, probe).fix("use only these names in `disable`: %s", strings.Join(optional, ", "))
		}
	}
	if _, err := os.Stat(path); err != nil {
		return nil, OK.because("the defaults, since there is no %s", path)
	}
	return settings.Disable, OK.because("%s", path)
}

// hasFileSystem reports whether any path that matches a pattern is on a file system of that type.
func hasFileSystem(pattern string, magic int64) bool {
	paths, _ := filepath.Glob(pattern)
	return slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Statfs_t
		return unix.Statfs(path, &stat) == nil && int64(stat.Type) == magic //nolint:unconvert // 32 bits on some systems
	})
}

func checkCgroups() Check {
	v1, v2 := hasFileSystem(cgroupRoot+"/*", unix.CGROUP_SUPER_MAGIC), hasFileSystem(cgroupRoot+"/*", unix.CGROUP2_SUPER_MAGIC)
	switch {
	case hasFileSystem(cgroupRoot, unix.CGROUP2_SUPER_MAGIC), v2 && !v1:
		return OK.because("v2")
	case v1 && v2:
		return OK.because("hybrid")
	case v1:
		return OK.because("v1")
	}
	return Note.because("none is mounted in %s, so only a task's first process and its descendants are traced", cgroupRoot)
}
