//go:build linux

package capture

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestRunExitsAsTheCommandDid(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		cmd, logs := tracer.Prepare(t, "/", "", workload(t, "exit 42")...)
		equal(t, "exit status", harness.Start(t, cmd).Wait(t).Status.ExitStatus(), 42)
		equal(t, "footer", harness.Footer(t, logs.Only(t)).Exit, &tracelog.Exit{Code: 42})
	})
}

// Go's runtime would turn several of these into a stack trace and status 2, or ignore them.
func TestRunDiesAsTheCommandDid(t *testing.T) {
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGTERM, unix.SIGINT, unix.SIGSEGV, unix.SIGABRT, unix.SIGUSR1, unix.SIGPIPE} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			script := fmt.Sprintf("ulimit -c 0; kill -%d $$", signal)
			cmd, logs := harness.Shared(t).Prepare(t, harness.TempDir(t), "", "sh", "-c", script)
			result := harness.Start(t, cmd).Wait(t)
			equal(t, "signal", result.Status.Signal(), signal)
			equal(t, "dumped core", result.Status.CoreDump(), false)
			equal(t, "footer", harness.Footer(t, logs.Only(t)).Exit, &tracelog.Exit{Signal: int(signal)})
		})
	}
}

func TestRunOfWhatCannotRun(t *testing.T) {
	dir := harness.TempDir(t)
	for program, status := range map[string]int{dir + "/missing": 127, "no-such-program": 127, harness.MakeFile(t, dir, "data", 1): 126} {
		cmd, _ := harness.Shared(t).Prepare(t, dir, "", program)
		result := harness.Start(t, cmd).Wait(t)
		if result.Status.ExitStatus() != status || !strings.Contains(result.Stderr, program) {
			t.Errorf("%s: want a shell's status %d and the name, got %d and %q", program, status, result.Status.ExitStatus(), result.Stderr)
		}
	}
}

func TestRunRefusesBadFlagsBeforeRunning(t *testing.T) {
	dir := harness.TempDir(t)
	cmd, _ := harness.Shared(t).Prepare(t, dir, "nonesuch=terse", workload(t, "touch ran")...)
	result := harness.Start(t, cmd).Wait(t)
	if result.Status == 0 || !strings.Contains(result.Stderr, "nonesuch") {
		t.Errorf("want a refusal that names the flag, got %+v", result)
	}
	equal(t, "files", harness.Logs(dir).Paths(t), nil)
}

func TestRunPassesSignalsOn(t *testing.T) {
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			dir := harness.TempDir(t)
			cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, fmt.Sprintf("catch %d + write after 2 10", signal))...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // whether or not the tests have a terminal
			process := startGated(t, cmd)
			harness.Check(t, cmd.Process.Signal(signal))
			equal(t, "output", process.Succeed(t).Stdout, "ready\ncaught 1\n")
			hasTotals(t, logs.CompleteReport(t), written(dir+"/after", 2, 10))
		})
	}
}

func TestRunPassesStandardStreams(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		input := strings.Repeat("a line\n", 50_000)
		cmd, _ := tracer.Prepare(t, "/", "", "sh", "-c", "cat; echo complaint >&2")
		cmd.Stdin = strings.NewReader(input)
		result := harness.Start(t, cmd).Succeed(t)
		if result.Stdout != input || !strings.Contains(result.Stderr, "complaint\n") {
			t.Errorf("got %d of %d bytes back, and the errors %q", len(result.Stdout), len(input), result.Stderr)
		}
	})
}

func TestRunLeavesTheCommandsSurroundingsAlone(t *testing.T) {
	const (
		outer = `ulimit -Sn 500; umask 027; trap "" HUP; exec "$@"`
		inner = `env | grep -v ^_= | sort; pwd; umask; ulimit -Sn; ulimit -Sl; ls /proc/self/fd; cat /proc/self/cgroup
			grep -E '^(SigIgn|SigBlk|NoNewPrivs|Seccomp|TracerPid):' /proc/self/status`
	)
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		surroundings := func(argv ...string) string {
			return harness.Start(t, untraced(dir, append([]string{"sh", "-c", outer, "sh"}, argv...)...)).Succeed(t).Stdout
		}
		cmd, _ := tracer.Prepare(t, dir, "", "sh", "-c", inner)
		// Only the lines that differ: the environment may hold secrets.
		equal(t, "lines", lineChanges(surroundings("sh", "-c", inner), surroundings(cmd.Args...)), map[string]int{})
	})
}

func lineChanges(before, after string) map[string]int {
	changes := map[string]int{}
	for text, change := range map[*string]int{&before: -1, &after: +1} {
		for line := range strings.Lines(*text) {
			if changes[line] += change; changes[line] == 0 {
				delete(changes, line)
			}
		}
	}
	return changes
}

// Ctrl-C reaches the whole foreground group: the command must get it once, and the trace must outlive it.
func TestRunOnATerminal(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		keyboard, terminal := openTerminal(t)
		steps := fmt.Sprintf("foreground + gate + catch %d + write after 2 10", unix.SIGINT)
		cmd, logs := tracer.Prepare(t, dir, "", workload(t, steps)...)
		cmd.Stdin = terminal
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		process := harness.Start(t, cmd)

		_, err := io.WriteString(keyboard, "\n")
		harness.Check(t, err)
		process.AwaitOutput(t, "ready")
		_, err = io.WriteString(keyboard, "\x03")
		harness.Check(t, err)

		equal(t, "output", process.Succeed(t).Stdout, "ready\ncaught 1\n")
		hasTotals(t, logs.CompleteReport(t), written(dir+"/after", 2, 10))
	})
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Check(t, err)
	t.Cleanup(func() { keyboard.Close() })
	harness.Check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Check(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Check(t, err)
	t.Cleanup(func() { terminal.Close() })
	return keyboard, terminal
}
