//go:build linux

package steering

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// ctl steers a run from outside.
func (j job) ctl(run *harness.Process, words ...string) *exec.Cmd {
	argv := []string{"ctl", "--socket", j.tracer.Socket, "--job", strconv.Itoa(run.Cmd.Process.Pid)}
	return exec.Command(harness.Iotrace(j), append(argv, words...)...)
}

func TestPhasesFromInside(t *testing.T) {
	j := newJob(t)
	j.tracer = harness.Embedded(t, "")
	logs, result := j.run("paused,class=data", `$W write setup 9 1; $I ctl resume; $I ctl mark step 1/2; $W write work 2 1; $I ctl pause; $W write rest 9 1`)
	contains(t, result.Stderr, "not traced", false)
	j.expectStory(logs, "resume", "text step 1/2", "write work x2", "pause")
	j.expectWritten(logs, "setup", 9, 9)
	for _, mark := range j.cat(logs, "--op", "mark") {
		equal(t, "a mark's path", mark.Path, "")
	}
}

func TestPhasesFromOutsideAreTheOwnersAlone(t *testing.T) {
	j := newJob(t)
	logs, p, proceed := j.start("class=data", `$W write one 2 1 + say ready + gate + write two 3 1 + say again + gate + write three 4 1`)
	stranger := j.ctl(p, "mark", "intruder")
	stranger.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	contains(t, harness.Start(t, stranger).Wait(t).Stderr, "no such task", true)
	contains(t, harness.Start(t, j.ctl(p, "--task", "1", "pause")).Wait(t).Stderr, "no such task", true)
	harness.Start(t, j.ctl(p, "pause")).Succeed(t)
	proceed()
	p.AwaitOutput(t, "again")
	harness.Start(t, j.ctl(p, "resume")).Succeed(t)
	harness.Start(t, j.ctl(p, "mark", "last")).Succeed(t)
	proceed()
	p.Succeed(t)
	j.expectStory(logs, "write one x2", "pause", "resume", "text last", "write three x4")
	j.expectWritten(logs, "two", 3, 3)
}

// The manual's programs are the ones that run here.
func TestProgramsOfTheManualMarkTheirOwnPhases(t *testing.T) {
	manual, err := os.ReadFile(harness.Root(t) + "/docs/steering.md")
	harness.Check(t, err)
	for language, c := range map[string]struct{ tool, file, build, run string }{
		"c":       {"cc", "p.c", "cc p.c", "./a.out"},
		"fortran": {"gfortran", "p.f90", "gfortran p.f90", "./a.out"},
		"python":  {"python3", "p.py", "true", "python3 p.py"},
	} {
		t.Run(language, func(t *testing.T) {
			j := newJob(t)
			harness.Tool(t, c.tool)
			program := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(manual)[1]
			harness.Check(t, os.WriteFile(j.dir+"/"+c.file, program, 0o644))
			j.shell(c.build + " && " + c.run) // and untraced, it does no harm
			logs, _ := j.run("paused,class=data,path=result", c.run)
			j.expectStory(logs, "resume", "text output", "write result", "pause")
		})
	}
}

// shell runs a command untraced.
func (j job) shell(command string) {
	j.Helper()
	cmd := exec.Command("sh", "-ec", command)
	cmd.Dir = j.dir
	harness.Start(j, cmd).Succeed(j)
}
