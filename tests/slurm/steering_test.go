//go:build linux

package slurm_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestRankTracesOnlyThoseTasks(t *testing.T) {
	t.Parallel()
	s := login(t)
	// The node that tells where the logs are has none of the tasks.
	result := s.run("srun -N2 --ntasks-per-node=2 --iotrace=rank=3,7-9 " + writeByRank("out"))
	job := s.jobOf()
	s.expectTasks(job, ranks("0", "out", "n1", "n1", "n2", "n2")[3])
	expect(t, "notices", notices(result.Stderr), []string{"logs are in " + s.path("iotrace-"+job)})
}

func TestLiveLinesOnEachTasksOwnOutput(t *testing.T) {
	t.Parallel()
	s := login(t)
	result := s.run("srun -N2 --ntasks-per-node=2 --label --iotrace=stderr,class=data,path=.,report=concise " + writeByRank("out"))
	lines := map[string]int{}
	for _, m := range regexp.MustCompile(`(?m)^(\d): \S+ (iotrace-\d@n\d) .* write .*/(out\d)$`).FindAllStringSubmatch(result.Stderr, -1) {
		lines[strings.Join(m[1:], " ")]++
	}
	expect(t, "lines by task, label and file", lines, map[string]int{
		"0 iotrace-0@n1 out0": 1, "1 iotrace-1@n1 out1": 2, "2 iotrace-2@n2 out2": 3, "3 iotrace-3@n2 out3": 4,
	})
	expect(t, "standard output", result.Stdout, "")
	expect(t, "reports", strings.Count(result.Stderr, "Trace complete: 2 tasks"), 2)
}

func TestLiveLinesOfABatchScript(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("", "#SBATCH --iotrace=stdout,path=f,class=data", "echo before", "$W write f 2 10", "echo after")
	s.finish(job, "COMPLETED")
	output := s.read("slurm-" + job + ".out")
	expect(t, "the script's lines and the trace's", []int{
		strings.Count(output, "before\n"), strings.Count(output, "after\n"), strings.Count(output, " iotrace-0@n"),
	}, []int{1, 1, 2})
}

func TestFlightRecorderAtATimeLimit(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("--iotrace=last=7,class=data -w n1 --time=5", "exec $W write f 1000 1 + touch ready + sleep")
	harness.AwaitFile(t, s.path("ready"))
	logs := harness.Logs(s.path("iotrace-" + job))
	harness.AwaitHeader(t, string(logs)+"/batch/iotrace-0@n1.iot")
	expect(t, "events before the end", len(logs.Events(t)), 0)
	lab.Admin(t, "scontrol", "update", "job="+job, "EndTime=now+2")
	s.finish(job, "TIMEOUT")
	var offsets []int64
	for _, e := range logs.Events(t) {
		offsets = append(offsets, e.Offset)
	}
	expect(t, "offsets", offsets, []int64{993, 994, 995, 996, 997, 998, 999})
	expect(t, "writes in the totals", logs.CompleteReport(t).File(s.path("f")).Writes, 1000)
}

func TestCtlFromInsideAndOutside(t *testing.T) {
	t.Parallel()
	s := login(t)
	ctl := harness.Iotrace(t) + " ctl "
	srun := s.start(`srun -N2 --iotrace=paused,class=data,path=. sh -c '$W write a 1 1 + touch ready$SLURM_PROCID + await go + write b 1 1; ` +
		ctl + `mark rank $SLURM_PROCID; ` + ctl + `pause; $W write c 1 1'`)
	harness.AwaitFile(t, s.path("ready0"))
	harness.AwaitFile(t, s.path("ready1"))
	job := s.jobOf()
	s.run(ctl + "--socket " + lab.Socket + " --job " + job + ".0 --task 1 resume && touch go")
	srun.Succeed(t)
	for log, want := range map[string][]string{"0@n1": {"mark rank 0", "mark "}, "1@n2": {"mark ", "write " + s.path("b"), "mark rank 1", "mark "}} {
		var got []string
		harness.Logs(s.path("iotrace-"+job+"/0/iotrace-"+log+".iot")).Scan(t, func(e *tracelog.Event) {
			if got = append(got, e.Op.String()+" "+e.Text); e.File != nil {
				got[len(got)-1] += e.File.Path
			}
		})
		expect(t, log, got, want)
	}
}

func TestLifecycle(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string][]string{
		"class=lifecycle,process": {"init", "init_post_opt", "user_init", "task_init", "exec", "exit", "task_exit"},
		"class=process":           {"exec", "exit"},
	} {
		s := login(t)
		s.run("srun --iotrace=" + flags + " true")
		var got []string
		racing := 0
		harness.Logs(s.path("iotrace-"+s.jobOf())).Scan(t, func(e *tracelog.Event) {
			switch {
			case e.Op != tracelog.OpLifecycle:
				got = append(got, e.Op.String())
			case e.Text == "task_post_fork" || e.Text == "task_init_privileged":
				racing++
			default:
				got = append(got, e.Text)
			}
		})
		expect(t, flags, got, want)
		expect(t, flags+": callbacks of either order", racing == 2, len(want) > 2)
	}
}

func TestDebugLogsEveryCallback(t *testing.T) {
	t.Parallel()
	config := cluster.ConfigFromEnvironment()
	config.Debug = true
	lab := cluster.Start(t, config)
	submitted := lab.Run(t, lab.WorkDir(t), "salloc", "-w", "n2", "srun", "--iotrace", "true").Stderr
	const job = "1"
	for _, want := range []string{"callback=init context=allocator", "callback=local_user_init context=local job=" + job} {
		expect(t, want, strings.Contains(submitted, want), true)
	}
	for _, want := range []string{
		"callback=init context=slurmd", "callback=user_init context=remote job=" + job + " node=n2.lab.test task=-",
		"callback=task_post_fork context=remote job=" + job + " node=n2.lab.test task=0", "callback=exit context=remote job=" + job,
		"iotrace: sending job=" + job + "\n",
	} {
		harness.Await(t, want, func() bool { return strings.Contains(lab.NodeLog(t, "n2"), want) })
	}
}
