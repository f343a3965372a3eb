//go:build linux

package vm

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

//go:embed init.sh
var initScript string

//go:embed init-systemd.sh
var systemdInitScript string

// binDir is the guest's $IOTRACE_TEST_BIN.
const binDir = "/opt/iotrace"

// writeImage writes the initramfs and the empty disks into dir.
func (g Guest) writeImage(t harness.T, busybox, dir string) {
	t.Helper()
	root := filepath.Join(dir, "root")
	onHost(t, nil, "cp", "-a", busybox, root)
	onHost(t, nil, "scripts/pick-modules.sh", g.Kernel.Modules, root)
	if len(g.Packages) > 0 {
		g.furnishDebian(t, root)
	} else {
		g.furnish(t, root)
	}
	if g.Files != "" {
		onHost(t, nil, "cp", "-a", g.Files, root+"/opt/files")
	}
	onHost(t, nil, "sh", "-ec", `
		PATH=$PATH:/usr/sbin:/sbin
		cd "$1"
		chmod -R a+rX root
		(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initramfs
		truncate -s 4G ext4.img
		mkfs.ext4 -q -b 4096 -N 400000 -E lazy_itable_init=1,lazy_journal_init=1 ext4.img
		truncate -s 512M xfs.img
		mkfs.xfs -q -m reflink=1 xfs.img`, "image", dir)
}

func (g Guest) furnish(t harness.T, root string) {
	t.Helper()
	bin := root + binDir
	g.buildTests(t, bin)
	build(t, bin+"/iotrace", g.Kernel.Arch, "build", "-ldflags=-w", "./cmd/iotrace")
	build(t, bin+"/workload32", machines[g.Kernel.Arch].compat, "build", "./tests/workload")
	harness.Check(t, os.Mkdir(root+"/etc", 0o755))
	if g.HostPrograms {
		onHost(t, nil, "make", "-C", "spankhook", "SLURM_PREFIX=", "OUT="+bin+"/iotrace.so")
		// Debian reaches slurmd, among others, through these links.
		onHost(t, nil, "cp", "-a", "/etc/alternatives", root+"/etc")
	}
	harness.Check(t, os.WriteFile(root+"/init", []byte(initScript), 0o755))
	harness.Check(t, os.WriteFile(root+"/job", []byte(g.Script+"\n"), 0o755))
}

func (g Guest) furnishDebian(t harness.T, root string) {
	t.Helper()
	debian := root + "/debian"
	onHost(t, nil, "cp", "-a", strings.TrimSpace(onHost(t, nil, "scripts/fetch-systemd.sh")), debian)
	g.buildTests(t, debian+binDir)
	harness.Check(t, os.Symlink("/usr/bin/iotrace", debian+binDir+"/iotrace"))
	for _, version := range g.Packages {
		onHost(t, []string{"VERSION=" + version, "ARCHS=amd64", "FORMATS=deb", "DIST=" + debian + "/packages"}, "scripts/package.sh")
	}
	harness.Check(t, os.WriteFile(root+"/init", []byte(systemdInitScript), 0o755))
	harness.Check(t, os.WriteFile(debian+"/job", []byte(g.Script+"\n"), 0o755))
}

func (g Guest) buildTests(t harness.T, bin string) {
	t.Helper()
	harness.Check(t, os.MkdirAll(bin, 0o755))
	build(t, bin+"/workload", g.Kernel.Arch, "build", "./tests/workload")
	for _, suite := range g.Suites {
		build(t, bin+"/"+path.Base(suite)+".test", g.Kernel.Arch, "test", "-c", "-vet=off", "-ldflags=-s", "-tags=guest,lustre", suite)
	}
}

var (
	// buildMu runs one go command at a time: several would each compile the packages that they share.
	buildMu sync.Mutex
	// built holds each program by its architecture and command, for the next guest that needs it.
	built = map[string][]byte{}
)

// build writes the program that `go VERB ARGS...` makes for arch to out.
func build(t harness.T, out, arch, verb string, args ...string) {
	t.Helper()
	buildMu.Lock()
	defer buildMu.Unlock()
	key := fmt.Sprint(arch, args)
	if program, ok := built[key]; ok {
		harness.Check(t, os.WriteFile(out, program, 0o755))
		return
	}
	onHost(t, []string{"GOARCH=" + arch}, append([]string{"go", verb, "-o", out}, args...)...)
	program, err := os.ReadFile(out)
	harness.Check(t, err)
	built[key] = program
}

// onHost runs a command at the top of the source tree, and returns its output.
func onHost(t harness.T, env []string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = harness.Root(t), &stderr
	cmd.Env = append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, &stderr)
	}
	return string(output)
}
