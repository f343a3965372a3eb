//go:build linux

package slurm_test

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type stepRow struct {
	Job, Step, User, Flags string
	JobName                string `json:"job_name"`
	ArrayJob               string `json:"array_job"`
	ArrayTask              string `json:"array_task"`
	Attempt, Tasks, Logs   int
	MissingLogs            int `json:"missing_logs"`
}

func stepsOf(t *testing.T, dir string) []stepRow {
	t.Helper()
	var report struct{ Steps []stepRow }
	harness.Logs(dir).Decode(t, &report, "report", "--format", "json")
	return report.Steps
}

// printedRows returns the first words of each line of the report's table of steps.
func printedRows(t *testing.T, dir string, words int) (title string, rows []string) {
	t.Helper()
	_, table, _ := strings.Cut(harness.Logs(dir).Read(t, "report", "--verbose").Stdout, "\nSteps")
	table, _, _ = strings.Cut(table, "\n\n")
	lines := strings.Split(table, "\n")
	for _, line := range lines[2:] {
		fields := strings.Fields(line)
		rows = append(rows, strings.Join(append(fields[:words:words], path.Base(fields[len(fields)-1])), " "))
	}
	return lines[0], rows
}

// leaderOf returns the id that a heterogeneous job's tasks are told.
func (s session) leaderOf() string { return strings.TrimSpace(s.read("id")) }

const saysItsJob = `sh -c 'echo $SLURM_JOB_ID >id; exec $W write out$SLURM_PROCID $((SLURM_PROCID + 1)) 1000'`

func TestHeterogeneousSteps(t *testing.T) {
	t.Parallel()
	both := "-n2 -w n1 " + saysItsJob + " : -n2 -w n2 " + saysItsJob
	for name, line := range map[string]string{
		"of a job with two components": "srun --iotrace " + both,
		"within one allocation":        "salloc -N2 --ntasks-per-node=2 srun --iotrace " + both,
		"in an allocation of two":      "salloc -n2 -w n1 : -n2 -w n2 srun --iotrace " + saysItsJob + " : " + saysItsJob,
	} {
		t.Run(name, func(t *testing.T) {
			s := login(t)
			said := notices(s.run(line).Stderr)
			job := s.leaderOf()
			s.expectTasks(job, ranks("0", "out", "n1", "n1", "n2", "n2")...)
			s.expectFiles("id", "iotrace-"+job, "out0", "out1", "out2", "out3")
			expect(t, "what the user is told", said, []string{"logs are in " + s.path("iotrace-"+job)})
			steps := stepsOf(t, s.path("iotrace-"+job))
			expect(t, "steps, tasks, logs and missing logs", []int{len(steps), steps[0].Tasks, steps[0].Logs, steps[0].MissingLogs}, []int{1, 4, 4, 0})
		})
	}
}

func TestEachComponentHasItsOwnFlags(t *testing.T) {
	t.Parallel()
	s := login(t)
	const program = ` sh -c 'echo $SLURM_JOB_ID >id; ! env | grep IOTRACE_'`
	s.run("srun -n2 -w n1 --export=PATH --iotrace=terse" + program + " : -n1 -w n2 --iotrace=verbose" + program)
	for log, want := range map[string]string{"0@n1": "level=terse", "1@n1": "level=terse", "2@n2": "level=verbose"} {
		header, _ := readLog(t, s.path("iotrace-"+s.leaderOf()+"/0/iotrace-"+log+".iot"))
		expect(t, "the flags of "+log, header.Flags, want)
	}

	refused := s.start("srun true : --iotrace=terse true : --iotrace=verbose true : true").Wait(t)
	if refused.Status == 0 || !strings.Contains(refused.Stderr, "must have the same flags") {
		t.Errorf("two middle components with different flags: %+v", refused)
	}
}

func TestAttachToAHeterogeneousStep(t *testing.T) {
	t.Parallel()
	s := login(t)
	const program = `sh -c 'echo $SLURM_JOB_ID >id; $W say ready + await go + write out$SLURM_PROCID $((SLURM_PROCID + 1)) 1000 + say done + await end'`
	srun := s.start("srun -w n1 " + program + " : -w n2 " + program)
	srun.AwaitOutput(t, "ready\nready")
	attach := s.start("exec " + iotrace(t, "attach") + s.leaderOf())
	awaitMessage(t, attach, "on n1")
	awaitMessage(t, attach, "on n2")
	harness.MakeFile(t, s.dir, "go", 0)
	srun.AwaitOutput(t, "done\ndone")
	harness.Check(t, attach.Cmd.Process.Signal(syscall.SIGINT))
	attach.Succeed(t)
	harness.MakeFile(t, s.dir, "end", 0)
	srun.Succeed(t)
	s.expectTasks(s.leaderOf(), ranks("0", "out", "n1", "n2")...)
}

func TestEachAttemptIsAStepOfItsOwn(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("--iotrace -w n1 -n2 --requeue -J sim", "[ -e ready0 ] || exec srun $W touch ready{SLURM_PROCID} + sleep", "srun true")
	harness.AwaitFile(t, s.path("ready0"))
	harness.AwaitFile(t, s.path("ready1"))
	s.requeue(job)

	row := func(step string, attempt, tasks int) stepRow {
		return stepRow{Job: job, Step: step, User: lab.User.Name, Flags: "level=typical", JobName: "sim", Attempt: attempt, Tasks: tasks, Logs: tasks}
	}
	dir := s.path("iotrace-" + job)
	expect(t, "steps", stepsOf(t, dir), []stepRow{row("batch", 0, 1), row("0", 0, 2), row("batch", 1, 1), row("0", 1, 2)})
	title, rows := printedRows(t, dir, 3)
	expect(t, "the title", strings.HasPrefix(title, " of sim ("+lab.User.Name+")"), true)
	expect(t, "the second attempt's steps, exits, tasks and commands", rows[2:], []string{job + ".batch#1 0 1 sim", job + ".0#1 0 2 true"})
}

func TestArrayElementsAreNamedAsSlurmDoes(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("--iotrace=dir=logs/%j --array=3,7 -J sweep", "true")
	s.finish(job, "COMPLETED")

	var elements []string
	for _, step := range stepsOf(t, s.path("logs")) {
		elements = append(elements, fmt.Sprint(step.ArrayJob, "_", step.ArrayTask, " ", step.JobName, " ", step.User))
	}
	slices.Sort(elements)
	expect(t, "elements", elements, []string{job + "_3 sweep " + lab.User.Name, job + "_7 sweep " + lab.User.Name})
	_, rows := printedRows(t, s.path("logs"), 1)
	slices.Sort(rows)
	expect(t, "steps and commands", rows, []string{job + "_3.batch sweep", job + "_7.batch sweep"})
	var chosen harness.Report
	harness.Logs(s.path("logs")).Decode(t, &chosen, "report", "--format", "json", "--step", job+"_7.batch")
	expect(t, "tasks of one element", len(chosen.Tasks), 1)
}

func TestOnlyAPluginForDebuggingMakesSlurmdRunJobScripts(t *testing.T) {
	t.Parallel()
	scripts := func(plugin string) (names []string) {
		file, err := elf.Open(plugin)
		harness.Check(t, err)
		defer file.Close()
		symbols, err := file.DynamicSymbols()
		harness.Check(t, err)
		for _, symbol := range symbols {
			if name, ok := strings.CutPrefix(symbol.Name, "slurm_spank_job_"); ok {
				names = append(names, name)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	expect(t, "in the usual plugin", scripts(harness.Plugin(t)), nil)
	debugging := harness.TempDir(t) + "/iotrace.so"
	harness.Start(t, exec.Command("make", "-C", harness.Root(t)+"/spankhook", "JOB_SCRIPTS=1", "OUT="+debugging)).Succeed(t)
	expect(t, "with JOB_SCRIPTS=1", scripts(debugging), []string{"epilog", "prolog"})
}
