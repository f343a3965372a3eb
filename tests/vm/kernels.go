//go:build linux

// Package vm boots kernels under QEMU, Debian's or a site's own, and runs this tree's binaries and tests on them.
//
// A guest is emulated in software, has no network device, and can write to nothing but its own temporary disks. It needs
// no root.
package vm

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Kernel is Debian 12's newest build of a series, or with Image any kernel.
type Kernel struct {
	Series string
	Arch   string // as both Debian and Go name it
	// Image and Modules are the absolute paths of a kernel, and of its folder of modules.
	Image, Modules string
	// Parameters are added to its command line.
	Parameters string
}

// Kernels are those that are tested.
var Kernels = []Kernel{{Series: "6.1", Arch: "amd64"}, {Series: "6.12", Arch: "amd64"}, {Series: "6.1", Arch: "arm64"}}

// OwnKernel returns the kernel at those paths, which is for this machine's architecture.
func OwnKernel(t harness.T, image, modules, parameters string) Kernel {
	t.Helper()
	k := Kernel{Series: Kernels[0].Series, Arch: runtime.GOARCH, Parameters: parameters}
	for given, path := range map[*string]string{&k.Image: image, &k.Modules: modules} {
		_, err := os.Stat(path)
		if err != nil {
			t.Fatalf("a kernel takes its image and its folder of modules: %v", err)
		}
		*given, err = filepath.Abs(path)
		harness.Check(t, err)
	}
	return k
}

func (k Kernel) String() string {
	if k.Image != "" {
		return filepath.Base(k.Image)
	}
	return k.Series + "-" + k.Arch
}

// fetch returns the kernel with its paths, and the start of a root file system.
func (k Kernel) fetch(t harness.T) (fetched Kernel, root string) {
	t.Helper()
	dir := strings.TrimSpace(onHost(t, nil, "scripts/fetch-guest.sh", k.Series, k.Arch))
	if k.Image == "" {
		modules, _ := filepath.Glob(dir + "/picked/lib/modules/*")
		k.Image, k.Modules = dir+"/vmlinuz", strings.Join(modules, " ")
	}
	return k, dir + "/root"
}

type machine struct {
	qemu    []string
	console string
	compat  string // the GOARCH of its 32-bit programs
}

// Old processors are the quickest to emulate: they have no AVX and no pointer authentication.
var machines = map[string]machine{
	"amd64": {[]string{"qemu-system-x86_64", "-machine", "q35", "-cpu", "Nehalem"}, "ttyS0", "386"},
	"arm64": {[]string{"qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"}, "ttyAMA0", "arm"},
}
