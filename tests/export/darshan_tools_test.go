//go:build linux && darshan

package export

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// onPath finds a tool that Debian does not have.
func onPath(t *testing.T, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		t.Fatalf("%v: docs/darshan.md lists what these tests need", err)
	}
	return path
}

// runUnderBoth runs a program under iotrace and Darshan at once, and returns the export and Darshan's log.
func runUnderBoth(t *testing.T, flags string, ranks bool, program string) (ours, theirs string) {
	t.Helper()
	// Darshan's own files go where it, and so the export, does not look.
	out := tempDirIn(t, "/var/tmp")
	ours, theirs = out+"/ours.darshan", out+"/theirs.darshan"
	preload := "LD_PRELOAD=" + filepath.Dir(onPath(t, "darshan-parser")) + "/../lib/libdarshan.so"
	launch := []string{"env", "DARSHAN_ENABLE_NONMPI=1", preload}
	if ranks {
		launch = []string{"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4", "-x", preload}
	}
	argv := strings.Fields(program)
	argv[0] = onPath(t, argv[0])
	cmd, logs := harness.Shared(t).Prepare(t, dataDir(t), flags, append(launch, argv...)...)
	cmd.Env = append(cmd.Env, "DARSHAN_LOGFILE="+theirs, "DARSHAN_MMAP_LOGPATH="+out)
	harness.Start(t, cmd).Succeed(t)
	logs.Read(t, exportArgs("darshan", ours)...)
	return ours, theirs
}

// drishti returns the findings, without the one that depends on the ranks' speed.
func drishti(t *testing.T, log string) (findings []string) {
	t.Helper()
	cmd := exec.Command(onPath(t, "drishti"), "--issues", log)
	cmd.Dir, cmd.Env = filepath.Dir(log), append(os.Environ(), "COLUMNS=250")
	for _, match := range regexp.MustCompile(`▶ (.*?) *│`).FindAllStringSubmatch(harness.Start(t, cmd).Succeed(t).Stdout, -1) {
		if !strings.Contains(match[1], "time imbalance") {
			findings = append(findings, match[1])
		}
	}
	if len(findings) == 0 {
		t.Fatalf("Drishti says nothing of %s", log)
	}
	return findings
}

// commonCounter matches the counters that both tracers measure, and that do not depend on time.
var commonCounter = regexp.MustCompile(`^POSIX_(READS|WRITES|SEEKS|FSYNCS|BYTES_|MAX_BYTE_|CONSEC_|SEQ_|RW_|FILE_|SIZE_|STRIDE|ACCESS)`)

func parsedCounters(t *testing.T, log string) map[string]string {
	t.Helper()
	counters := map[string]string{}
	for line := range strings.Lines(harness.Start(t, exec.Command(onPath(t, "darshan-parser"), log)).Succeed(t).Stdout) {
		if f := strings.Split(line, "\t"); f[0] == "POSIX" && commonCounter.MatchString(f[3]) {
			counters[f[1]+" "+f[5]+" "+f[3]] = f[4]
		}
	}
	return counters
}

// pyDarshanSummary returns the page's text.
func pyDarshanSummary(t *testing.T, log string) string {
	t.Helper()
	harness.Start(t, exec.Command(onPath(t, "python3"), "-m", "darshan", "summary", log, "--output", log+".html")).Succeed(t)
	page, err := os.ReadFile(log + ".html")
	harness.Check(t, err)
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(page), " ")), " ")
}

const ddOf4000 = "dd if=/dev/zero of=out bs=512 count=4000"

func TestDarshanAndTheExportAgree(t *testing.T) {
	for name, program := range map[string]string{
		"file per process": "ior -a POSIX -F -t 2m -b 32m -w -r -e",
		"random":           "ior -a POSIX -F -z -t 4k -b 4m -w -r",
		"shared":           "ior -a POSIX -t 47008 -b 47008 -s 400 -w -r",
		"dd":               ddOf4000,
	} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := runUnderBoth(t, "", name != "dd", program)
			sameInDarshan(t, "counters", parsedCounters(t, ours), parsedCounters(t, theirs))
			sameInDarshan(t, "Drishti's findings", drishti(t, ours), drishti(t, theirs))
		})
	}
}

func TestDarshanAndTheExportAgreeBeneathMPIIO(t *testing.T) {
	ours, theirs := runUnderBoth(t, "", true, "ior -a MPIIO -c -t 2m -b 2m -s 16 -w -r")
	want := parsedCounters(t, theirs)
	maps.DeleteFunc(want, func(key, _ string) bool { return strings.Contains(key, "/ompi.") })
	sameInDarshan(t, "counters", parsedCounters(t, ours), want)
	darshanSays(t, pyDarshanSummary(t, ours), "bytes read 128.00 MiB bytes written 128.00 MiB")
}

func TestDarshanToolsFindNothingFalseInATraceWithoutEvents(t *testing.T) {
	for _, flags := range []string{"terse", "slow=1h", "paused"} {
		t.Run(flags, func(t *testing.T) {
			ours, theirs := runUnderBoth(t, flags, false, ddOf4000)
			truths := drishti(t, theirs)
			for _, finding := range drishti(t, ours) {
				if !slices.Contains(truths, finding) {
					t.Errorf("Drishti finds only in the export: %s", finding)
				}
			}
			if flags == "terse" {
				darshanSays(t, pyDarshanSummary(t, ours), "bytes written 1.95 MiB", "Module data incomplete")
			}
		})
	}
}
