//go:build linux

// Package vm boots Debian's stock kernels under QEMU and runs this tree's binaries and tests on them.
//
// A guest is emulated in software, has no network device, and can write to nothing but its own temporary disks. It needs
// no root.
package vm

// Kernel is Debian 12's newest build of a series.
type Kernel struct {
	Series string
	Arch   string // as both Debian and Go name it
}

// Kernels are those that are tested.
var Kernels = []Kernel{{"6.1", "amd64"}, {"6.12", "amd64"}, {"6.1", "arm64"}}

func (k Kernel) String() string { return k.Series + "-" + k.Arch }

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
