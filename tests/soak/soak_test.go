//go:build linux

// Package soak wears a daemon with steps, cancels and kills. Its defaults suit CI; `make soak` raises them.
package soak

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var (
	steps = flag.Int("steps", 60, "short steps, half of them amid daemon kills")
	width = flag.Int("width", 32, "tasks of the wide steps")
	calm  = flag.Duration("calm", 3*time.Second, "the most that a daemon lives before it is killed, beyond a tenth of that")
	jobs  = flag.Int("jobs", 6, "short steps at a time")
	seed  = flag.Uint64("seed", 1, "of the steps' sizes and the times of cancels and kills")
)

func TestMain(m *testing.M) { harness.Main(m) }

// step is one srun. Its tasks write a byte at a time, so the size of each one's file is what it did.
type step struct {
	dir      string
	tasks    int
	stderr   string
	canceled bool
}

type soak struct {
	*testing.T
	lab *cluster.Cluster

	mu   sync.Mutex
	done []*step
}

func (s *soak) start(tasks int, work string) (*step, *harness.Process, io.Writer) {
	st := &step{dir: s.lab.WorkDir(s), tasks: tasks}
	argv := []string{"srun", "--overcommit", "--mem=64", "-n", strconv.Itoa(tasks), "-J", filepath.Base(st.dir), "--iotrace=class=data,dir=.,name=%t", harness.Workload(s)}
	cmd := s.lab.Command(s, st.dir, append(argv, strings.Fields(work)...)...)
	input, err := cmd.StdinPipe()
	harness.Check(s, err)
	return st, s.lab.Start(s, cmd), input
}

func (s *soak) finish(st *step, srun *harness.Process) {
	result := srun.Wait(s)
	if result.Status != 0 && !st.canceled {
		s.Errorf("a job suffered: %+v", result)
	}
	st.stderr = result.Stderr
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done = append(s.done, st)
}

func (s *soak) short(number int) {
	random := rand.New(rand.NewPCG(*seed, uint64(number)))
	tasks := 1 + random.IntN(3)
	if random.IntN(10) > 0 {
		st, srun, _ := s.start(tasks, fmt.Sprintf("write out{SLURM_PROCID} %d 1", 1+random.IntN(5000)))
		s.finish(st, srun)
		return
	}
	st, srun, _ := s.start(tasks, "say ready + write out{SLURM_PROCID} 200000 1 + sleep")
	srun.AwaitOutput(s, "ready")
	time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
	st.canceled = true
	s.lab.Run(s, st.dir, "scancel", "--name", filepath.Base(st.dir))
	s.finish(st, srun)
}

func (s *soak) shorts(first, count int) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range *jobs {
		workers.Go(func() {
			for n := int(next.Add(1)); n <= count; n = int(next.Add(1)) {
				s.short(first + n)
			}
		})
	}
	workers.Wait()
}

// wide calls meanwhile once all its tasks are at work.
func (s *soak) wide(meanwhile func()) {
	st, srun, input := s.start(*width, "say ready + gate + write out{SLURM_PROCID} 2000 1 + gate")
	srun.AwaitOutput(s, strings.Repeat("ready\n", *width))
	for _, then := range []func(){meanwhile, func() {}} {
		_, err := io.WriteString(input, "\n")
		harness.Check(s, err)
		then()
	}
	s.finish(st, srun)
}

type ledger struct{ Steps, Canceled, Tasks, Untraced, Recorded, Lost int64 }

// audit checks the steps so far. Only amid kills may a task go untraced, and then its user was warned.
func (s *soak) audit(kills bool) (sum ledger) {
	for _, st := range s.done {
		sum.Steps++
		if st.canceled {
			sum.Canceled++
		}
		for task := range st.tasks {
			sum.Tasks++
			path := fmt.Sprintf("%s/0/%d.iot", st.dir, task)
			if _, err := os.Stat(path); err != nil {
				if sum.Untraced++; !kills || !strings.Contains(st.stderr, "iotrace: warning:") {
					s.Errorf("a task went untraced (amid kills: %t): %v (%+v)", kills, err, st)
				}
				continue
			}
			var did int64
			if info, err := os.Stat(fmt.Sprintf("%s/out%d", st.dir, task)); err == nil {
				did = info.Size()
			}
			recorded, lost := s.account(path)
			if sum.Recorded, sum.Lost = sum.Recorded+recorded, sum.Lost+lost; recorded+lost != did {
				s.Errorf("%s: %d writes, but %d recorded and %d lost (%+v)", path, did, recorded, lost, st)
			}
		}
	}
	s.done = nil
	return sum
}

func (s *soak) account(path string) (recorded, lost int64) {
	log := harness.OpenLog(s, path)
	recorded, lost = harness.CountWrites(s, log)
	if log.Damage().Any() || log.Footer().Losses.Events != lost {
		s.Errorf("%s: %v; %d in lost events, and the footer %+v", path, log.Damage(), lost, log.Footer())
	}
	return recorded, lost
}

func TestSoak(t *testing.T) {
	s := &soak{T: t, lab: cluster.Start(t, cluster.ConfigFromEnvironment())}
	before, firstHeap := measure(t, s.lab)
	// The first step opens what stays open, such as the compressor.
	s.short(0)
	warmHeap := settle(t, s.lab, before)

	s.shorts(0, *steps/2)
	s.wide(func() {})
	heap := settle(t, s.lab, before)
	t.Logf("one daemon: %+v; heap %d KiB at first, %d KiB after one step, %d KiB at the end", s.audit(false), firstHeap>>10, warmHeap>>10, heap>>10)
	if heap > warmHeap+8<<20 {
		t.Errorf("the heap grew from %d to %d bytes", warmHeap, heap)
	}

	kills := 0
	kill := func() {
		kills++
		s.lab.KillDaemon(t)
		s.lab.StartDaemon(t)
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		s.shorts(*steps/2, *steps-*steps/2)
	}()
	for random, busy := rand.New(rand.NewPCG(*seed, 0)), true; busy; {
		select {
		case <-finished:
			busy = false
		case <-time.After(*calm/10 + time.Duration(random.Int64N(int64(*calm)))):
			kill()
		}
	}
	s.wide(kill)
	settle(t, s.lab, before)
	t.Logf("%d kills: %+v", kills, s.audit(true))
}
