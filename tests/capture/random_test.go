//go:build linux

package capture

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const seedVariable = "IOTRACE_TEST_SEED"

func chooseSeed(t *testing.T) int {
	t.Helper()
	seed := int(rand.Int32())
	if text := os.Getenv(seedVariable); text != "" {
		var err error
		seed, err = strconv.Atoi(text)
		harness.Check(t, err)
	}
	t.Logf("%s=%d repeats this run", seedVariable, seed)
	return seed
}

// The workload's model foretells every event of every thread, with its paths, offsets and bytes.
func TestRandomOperationsAgreeWithAModel(t *testing.T) {
	const processes, threads = 3, 3
	seed, moves := chooseSeed(t), harness.Scaled(1500, 300)
	eachABI(t, func(t *testing.T, program, _ string) {
		for _, level := range []string{"typical", "terse"} {
			t.Run(level, func(t *testing.T) {
				dir := harness.TempDir(t)
				harness.MakeFile(t, dir, "shared", 1<<16)
				logs, result := harness.Shared(t).Trace(t, dir, level,
					program, "random", fmt.Sprint(seed), dir, fmt.Sprint(processes), fmt.Sprint(threads), fmt.Sprint(moves))
				want := harness.ParseEvents(t, result.Stdout)

				equal(t, "the task's bytes", taskBytes(logs.CompleteReport(t)), bytesOf(want))
				equal(t, "totals by operation and path", loggedSums(t, logs, dir), modelSums(want))
				if level == "terse" {
					return
				}
				got, modelled := byThread(logs.Events(t).Under(dir)), byThread(want)
				equal(t, "threads in the log and the model", []int{len(got), len(modelled)}, []int{processes * threads, processes * threads})
				for tid, events := range modelled {
					agreeInOrder(t, tid, got[tid].Deeds(), events.Deeds())
				}
			})
		}
	})
}

func byThread(events harness.Events) map[int]harness.Events {
	threads := map[int]harness.Events{}
	for _, e := range events {
		threads[e.TID] = append(threads[e.TID], e)
	}
	return threads
}

// agreeInOrder shows only the first difference, and what led up to it.
func agreeInOrder(t *testing.T, tid int, got, want []harness.Deed) {
	t.Helper()
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	from := max(i-3, 0)
	equal(t, fmt.Sprintf("thread %d, events from %d", tid, from), got[from:min(i+1, len(got))], want[from:min(i+1, len(want))])
}

// sums holds calls and bytes, by operation and path.
type sums map[string][2]int64

func (s sums) add(op, path string, calls, bytes int64) {
	key := op + " " + path
	s[key] = [2]int64{s[key][0] + calls, s[key][1] + max(bytes, 0)}
}

func modelSums(events harness.Events) sums {
	s := sums{}
	for _, e := range events {
		if e.Op == "copy" {
			s.add("read", e.Path, 1, e.Bytes)
			s.add("write", e.Path2, 1, e.Bytes)
		} else {
			s.add(e.Op, e.Path, 1, e.Bytes)
		}
	}
	return s
}

// loggedSums reads the log itself, since a report gathers a renamed file's totals under its last name.
func loggedSums(t *testing.T, logs harness.Logs, dir string) sums {
	t.Helper()
	s := sums{}
	for _, total := range logs.Totals(t) {
		if total.File != nil && harness.Within(total.File.Path, dir) {
			s.add(total.Op.String(), total.File.Path, total.Calls, total.Bytes)
		}
	}
	return s
}
