//go:build linux

package vm

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

var (
	image      = flag.String("kernel", "", "the image of a kernel to test in the place of Debian's")
	modules    = flag.String("modules", "", "its folder of modules")
	parameters = flag.String("append", "", "more for its command line")
)

// chosen returns the kernel that the flags name, or else the given ones.
func chosen(t *testing.T, kernels ...Kernel) []Kernel {
	if *image+*modules != "" {
		return []Kernel{OwnKernel(t, *image, *modules, *parameters)}
	}
	return kernels
}

// One guest runs on each core, because guests that share a core take more processor time. The longest start first,
// so that the cores finish together; t.Parallel would start them in any order.
func TestGuests(t *testing.T) {
	var cores errgroup.Group
	cores.SetLimit(runtime.NumCPU())
	defer func() { _ = cores.Wait() }()
	start := func(name string, guest func(*testing.T)) {
		cores.Go(func() error {
			t.Run(name, guest)
			return nil
		})
	}
	for _, kernel := range chosen(t, Kernels...) {
		start("capture-"+kernel.String(), func(t *testing.T) {
			pass(t, Guest{
				Kernel: kernel,
				Suites: []string{"./tests/vm/guest", "./tests/capture"},
				Script: `skip='` + leftOut(kernel) + `'
					guest.test -test.v -test.timeout=25m -test.skip "$skip" || failed=1
					capture.test -test.v -test.timeout=55m -test.skip "$skip"
					exit ${failed:-0}`,
			}, required(kernel)...)
		})
	}
	start("systemd", func(t *testing.T) {
		pass(t, Guest{
			Kernel: Kernels[0], Suites: []string{"./tests/vm/systemd"}, Packages: []string{"1.0.0", "1.0.1"},
			CountedClock: true, Script: "systemd.test -test.v -test.timeout=30m",
		}, "TestLifeOfThePackage")
	})
	start("slurm", slurmWithCgroups)
	start("restart", func(t *testing.T) {
		const test = "TestRestartLosesNothing"
		pass(t, Guest{Kernel: chosen(t, Kernels[0])[0], Suites: []string{"./tests/restart"}, Script: "restart.test -test.v -test.run " + test}, test)
	})
}

func slurmWithCgroups(t *testing.T) {
	const (
		v2 = `export IOTRACE_TEST_CGROUPS=v2
			cd /sys/fs/cgroup
			mkdir system.slice
			for group in . system.slice; do echo +cpuset +cpu +memory +pids >$group/cgroup.subtree_control; done`
		v1 = `export IOTRACE_TEST_CGROUPS=v1
			umount /sys/fs/cgroup
			mount -t tmpfs cgroups /sys/fs/cgroup
			cd /sys/fs/cgroup
			for controllers in cpuset cpu,cpuacct devices freezer memory; do
				mkdir $controllers
				mount -t cgroup -o $controllers cgroup $controllers
			done
			ln -s cpu,cpuacct cpuacct`
		// Accounting is what makes Slurm give each task a cgroup.
		accounting = "\nexport IOTRACE_TEST_SLURM_CONF=JobAcctGatherType=jobacct_gather/cgroup"
	)
	for _, layout := range []struct{ name, setup, tests string }{
		{"v2", v2 + accounting, "TestCgroupOfATask TestAttachFindsOrphansByCgroup"},
		{"v2-shared", v2, "TestCgroupThatTasksShare"},
		{"v1", v1 + accounting, "TestCgroupOfATask"},
	} {
		t.Run(layout.name, func(t *testing.T) {
			tests := append(strings.Fields(layout.tests), "TestScancel")
			pass(t, Guest{
				Kernel: chosen(t, Kernel{Series: "6.1", Arch: runtime.GOARCH})[0], Suites: []string{"./tests/slurm"}, HostPrograms: true, CountedClock: true,
				Script: fmt.Sprintf("%s\nslurm.test -test.v -test.parallel=1 -test.run '^(%s)$'", layout.setup, strings.Join(tests, "|")),
			}, tests...)
		})
	}
}

func TestAFailingScriptIsSeenToFail(t *testing.T) {
	var output strings.Builder
	status := Guest{Kernel: Kernels[0], Script: "ls /sys/class/net; printf unended; sh -c 'exit 7'; echo unreached"}.Run(t, &output)
	if status != 7 || output.String() != "lo\nunended" {
		t.Errorf("want status 7 and no network device but lo, got %d and %q", status, &output)
	}
}

// transcript keeps a guest's lines, and logs as they come those that are more than progress.
type transcript struct {
	strings.Builder
	t *testing.T
}

var progress = regexp.MustCompile(`^(=== (RUN|PAUSE|CONT)| +--- PASS)`)

func (tr *transcript) Write(line []byte) (int, error) {
	if !progress.Match(line) {
		fmt.Fprintf(tr.t.Output(), "%s", line)
	}
	return tr.Builder.Write(line)
}

// pass runs a guest whose script must succeed, and have run the named tests among others. On Debian's kernels it must
// skip nothing.
func pass(t *testing.T, guest Guest, tests ...string) {
	t.Helper()
	output := transcript{t: t}
	if status := guest.Run(t, &output); status != 0 || guest.Kernel.Image == "" && strings.Contains(output.String(), "--- SKIP") {
		t.Errorf("a test failed or skipped; the exit status is %d", status)
	}
	for _, test := range tests {
		if !strings.Contains(output.String(), "--- PASS: "+test) {
			t.Errorf("%s did not pass", test)
		}
	}
}
