//go:build linux

package vm

import (
	_ "embed"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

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
	onHost(t, []string{"GOARCH=" + g.Kernel.Arch}, "go", "build", "-o", bin+"/", "./cmd/iotrace")
	onHost(t, []string{"GOARCH=" + machines[g.Kernel.Arch].compat}, "go", "build", "-o", bin+"/workload32", "./tests/workload")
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
	arch := []string{"GOARCH=" + g.Kernel.Arch}
	onHost(t, arch, "go", "build", "-o", bin+"/", "./tests/workload")
	for _, suite := range g.Suites {
		onHost(t, arch, "go", "test", "-c", "-vet=off", "-tags=guest,lustre", "-o", bin+"/"+path.Base(suite)+".test", suite)
	}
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
