//go:build linux

package vm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Guest is one boot of a kernel.
type Guest struct {
	Kernel Kernel
	// Suites are packages, such as ./tests/capture, whose tests go on the guest's PATH, as capture.test.
	Suites []string
	// HostPrograms puts this machine's /usr, read-only, in the place of busybox, and builds the Slurm plugin.
	HostPrograms bool
	// CountedClock gives the guest one processor, and a clock that counts its instructions. A deadline such as the
	// plugin's then holds however slow or busy this machine is.
	CountedClock bool
	// Packages are versions to build .deb files of, in /packages. With any, the guest is a small amd64 Debian that boots
	// systemd, and has no iotrace until the script installs one.
	Packages []string
	// Files is a folder to copy to /opt/files, such as one with a file system's modules and tools.
	Files string
	// Script is run by sh -e, as root, in /tmp.
	Script string
}

const (
	// lifetime only turns a hang into a failure.
	lifetime = 65 * time.Minute
	// statusPrefix begins the last line that init.sh prints.
	statusPrefix = "guest exit status: "
)

var kernelParameters = []string{
	"quiet", "panic=-1", "oops=panic",
	// On a busy host, the timer misses the ticks by which the kernel would check it.
	"no_timer_check",
	// Go's runtime sleeps for microseconds at a time, and under emulation waking it costs more than that. Rounding
	// sleeps up to the tick halves the cost of a short program. Clocks keep their resolution.
	"highres=off",
	// Work that no test looks at.
	"mitigations=off", "cryptomgr.notests", "init_on_alloc=0",
}

// Run boots the guest, copies what its script prints to output, and returns the script's exit status. A guest that
// crashes or hangs fails t.
func (g Guest) Run(t harness.T, output io.Writer) int {
	t.Helper()
	if g.HostPrograms && g.Kernel.Arch != runtime.GOARCH {
		t.Fatalf("%v cannot run this machine's %s programs", g.Kernel, runtime.GOARCH)
	}
	name, dir := g.Kernel.String(), harness.TempDir(t)
	var busybox string
	g.Kernel, busybox = g.Kernel.fetch(t)
	g.writeImage(t, busybox, dir)

	ctx, cancel := context.WithTimeout(context.Background(), lifetime)
	defer cancel()
	argv := g.qemuCommand()
	qemu := exec.CommandContext(ctx, harness.Tool(t, argv[0]), argv[1:]...)
	var complaints strings.Builder
	qemu.Dir, qemu.Stderr = dir, &complaints
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	printed, err := qemu.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, harness.Launch(qemu))

	status, finished := relay(printed, output)
	timeout := ctx.Err()
	cancel()
	err = qemu.Wait()
	if !finished {
		console, _ := os.ReadFile(dir + "/console")
		t.Fatalf("%v ended before its script did (QEMU: %v; timeout: %v)\n%s\n%s", name, err, timeout, &complaints, console)
	}
	return status
}

// relay copies the guest's output up to its exit status.
func relay(printed io.Reader, output io.Writer) (status int, finished bool) {
	for lines := bufio.NewReader(printed); ; {
		line, err := lines.ReadString('\n')
		text, number, last := strings.Cut(line, statusPrefix)
		fmt.Fprint(output, text)
		if last {
			status, err = strconv.Atoi(strings.TrimSpace(number))
		}
		if last || err != nil {
			return status, err == nil
		}
	}
}

func (g Guest) qemuCommand() []string {
	m := machines[g.Kernel.Arch]
	argv := slices.Concat(m.qemu, []string{
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none", "-m", "2G",
		// Processors take turns on one thread, which costs the least in all. Other guests use the other cores.
		"-accel", "tcg,thread=single",
		"-kernel", g.Kernel.Image, "-initrd", "initramfs",
		"-append", strings.Join(kernelParameters, " ") + " console=" + m.console + " " + g.Kernel.Parameters,
		"-serial", "file:console",
		"-device", "virtio-serial-pci", "-chardev", "file,id=output,path=/dev/stdout", "-device", "virtserialport,chardev=output",
		"-drive", "file=ext4.img,format=raw,if=virtio,cache=unsafe",
		"-drive", "file=xfs.img,format=raw,if=virtio,cache=unsafe",
	})
	if g.CountedClock {
		argv = append(argv, "-smp", "1", "-icount", "shift=1") // 2 ns for each instruction
	} else {
		argv = append(argv, "-smp", "2")
	}
	if g.HostPrograms {
		argv = append(argv, "-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap")
	}
	return argv
}
