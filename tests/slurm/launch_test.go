//go:build linux

package slurm_test

import (
	_ "embed"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestSrun(t *testing.T) {
	t.Parallel()
	s := login(t)
	// The copy shows the logs as they were when srun returned.
	result := s.run("srun -N2 --ntasks-per-node=2 --iotrace " + writeByRank("out") + " && cp -r iotrace-* copy")
	harness.Logs(s.path("copy")).CompleteReport(t)
	job := s.jobOf()
	s.expectTasks(job, ranks("0", "out", "n1", "n1", "n2", "n2")...)
	expect(t, "notices", notices(result.Stderr), []string{"logs are in " + s.path("iotrace-"+job)})
	expect(t, "standard output", result.Stdout, "")
}

func TestHeaderNamesTheJob(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run(`srun -N2 -n2 -J 'my job' --iotrace $W say 'two words'`)
	job := s.jobOf()
	h, _ := readLog(t, s.path("iotrace-"+job+"/0/iotrace-1@n2.iot"))
	expect(t, "job, name, tasks, user, uid, folder, command",
		[]any{h.Job, h.JobName, h.Tasks, h.User, h.UID, h.WorkDir, h.Command},
		[]any{job, "my job", 2, lab.User.Name, int(lab.User.UID), s.dir, []string{harness.Workload(t), "say", "two words"}})
}

func TestHeaderNamesTheBatchJob(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("-N2 -n4 --iotrace --export=NONE", "true")
	s.finish(job, "COMPLETED")
	h, _ := readLog(t, s.path("iotrace-"+job+"/batch/iotrace-0@n1.iot"))
	expect(t, "name, tasks, user, folder", []any{h.JobName, h.Tasks, h.User, h.WorkDir}, []any{"job.sh", 1, lab.User.Name, s.dir})
}

func TestTracedFromTheFirstInstruction(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run("srun --iotrace $W exit 0")
	events := harness.Logs(s.path("iotrace-" + s.jobOf())).Events(t)
	if len(events) == 0 || events[0].Op != "exec" || events[0].Path != harness.Workload(t) {
		t.Errorf("the log does not begin with the task's exec: %+v", events)
	}
}

func TestBatchScriptAndItsSteps(t *testing.T) {
	t.Parallel()
	for _, export := range []string{"ALL", "NONE", "A=1"} {
		t.Run("export="+export, func(t *testing.T) {
			s := login(t)
			job := s.submit("--export="+export, "#SBATCH -N2 --ntasks-per-node=2", "#SBATCH --iotrace",
				"$W write own 7 100",
				"srun /bin/"+writeByRank("first"),
				"srun -N1 -n1 -w n2 /bin/"+writeByRank("second"))
			s.finish(job, "COMPLETED")
			tasks := append(ranks("0", "first", "n1", "n1", "n2", "n2"), ranks("1", "second", "n2")...)
			s.expectTasks(job, append(tasks, task{"batch", 0, "n1", "own", 700})...)
			line := "logs are in " + s.path("iotrace-"+job)
			expect(t, "notices, one a step", notices(s.read("slurm-"+job+".out")), []string{line, line, line})
		})
	}
}

func TestArray(t *testing.T) {
	t.Parallel()
	s := login(t)
	array := s.submit("--iotrace --array=3-5 -w n2",
		"$W write out$SLURM_ARRAY_TASK_ID $SLURM_ARRAY_TASK_ID 100", "echo $SLURM_JOB_ID > id$SLURM_ARRAY_TASK_ID")
	s.finish(array, "COMPLETED")
	for index := int64(3); index <= 5; index++ {
		job := strings.TrimSpace(s.read(fmt.Sprint("id", index)))
		s.expectTasks(job, task{"batch", 0, "n2", fmt.Sprint("out", index), index * 100})
	}
}

func TestSalloc(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run("salloc -N2 -n2 --iotrace srun " + writeByRank("out"))
	s.expectTasks(s.jobOf(), ranks("0", "out", "n1", "n2")...)
}

//go:embed testdata/mpiio.c
var mpiSource []byte

func TestMPIIO(t *testing.T) {
	t.Parallel()
	const block = 1 << 20
	s := login(t)
	harness.Check(t, os.WriteFile(s.path("mpiio.c"), mpiSource, 0o644))
	s.run("mpicc -o mpiio mpiio.c && srun --mpi=pmix -N2 --ntasks-per-node=2 --iotrace ./mpiio shared")

	dir := "iotrace-" + s.jobOf()
	logs := []string{"0/iotrace-0@n1.iot", "0/iotrace-1@n1.iot", "0/iotrace-2@n2.iot", "0/iotrace-3@n2.iot"}
	s.expectLogs(dir, logs...)
	for rank, name := range logs {
		log := harness.Logs(s.path(dir + "/" + name))
		totals := log.CompleteReport(t).File(s.path("shared"))
		expect(t, name+": bytes written and read", []int64{totals.BytesWritten, totals.BytesRead}, []int64{block, block})
		var transfers []string
		for _, e := range log.Events(t).Under(s.path("shared")) {
			if e.Op == "read" || e.Op == "write" {
				transfers = append(transfers, fmt.Sprint(e.Op, " at ", e.Offset))
			}
		}
		expect(t, name, transfers, []string{fmt.Sprint("write at ", rank*block), fmt.Sprint("read at ", (rank+1)%4*block)})
	}
}

func TestWithoutTheOptionNothingIsLeft(t *testing.T) {
	t.Parallel()
	s := login(t)
	result := s.run("IOTRACE=verbose srun -N2 " + writeByRank("out"))
	// srun itself says when it has to wait for the other tests' jobs.
	expect(t, "standard error", cluster.WithoutQueueing(result.Stderr), "")
	s.finish(s.submit("-o output", "srun $W touch inner"), "COMPLETED")
	expect(t, "the job's output", s.read("output"), "")
	s.expectFiles("inner", "job.sh", "out0", "out1", "output")
}

func TestJobIsUnchanged(t *testing.T) {
	t.Parallel()
	s := login(t)
	// Slurm itself carries the option in variables that it names after SPANK.
	const probe = `sh -c 'env | cut -d= -f1 | grep -v SPANK | sort; ls /proc/self/fd; id; grep ^Sig[BI] /proc/self/status; exit 7'`
	plain, traced := s.start("srun -w n1 "+probe).Wait(t), s.start("srun -w n1 --iotrace "+probe).Wait(t)
	expect(t, "variables, descriptors, ids and signals", traced.Stdout, plain.Stdout)
	expect(t, "exit statuses", []int{plain.Status.ExitStatus(), traced.Status.ExitStatus()}, []int{7, 7})
}

func TestNeighboursAreLeftOut(t *testing.T) {
	t.Parallel()
	s := login(t)
	shared := harness.MakeFile(t, s.dir, "shared", 1000)
	// All are running before any reads, and none ends before all have read.
	launchers := []string{"srun -w n1 --iotrace=dir=a", "srun -w n1 --iotrace=dir=b", "srun -w n1", ""}
	var readers []*harness.Process
	for i, launcher := range launchers {
		reader := s.start(fmt.Sprintf("%s $W say ready + await go + reread shared %d %d + say done + await end",
			launcher, 1000*(i+1), 10*(i+1)))
		reader.AwaitOutput(t, "ready")
		readers = append(readers, reader)
	}
	harness.MakeFile(t, s.dir, "go", 0)
	for _, reader := range readers {
		reader.AwaitOutput(t, "done")
	}
	harness.MakeFile(t, s.dir, "end", 0)
	for _, reader := range readers {
		reader.Succeed(t)
	}

	for dir, n := range map[string]int64{"a": 1, "b": 2} {
		logs := harness.Logs(s.path(dir))
		want := harness.FileTotals{Path: shared, Opens: 1, Reads: 1000 * n, BytesRead: 1000 * n * 10 * n}
		expect(t, dir, logs.CompleteReport(t).File(shared), want)
		reads := logs.Events(t).Under(shared).Op("read")
		expect(t, dir+": read events and their bytes", []int64{int64(len(reads)), reads.Bytes()}, []int64{want.Reads, want.BytesRead})
	}
}
