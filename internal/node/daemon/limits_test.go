package daemon

import (
	"strconv"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Sixteen rings are the default on the largest nodes.
func TestRoomOnALargeNode(t *testing.T) {
	l := newLimits(configOf(t, "rings = 16"))
	var admitted []*plan
	fill := func(asker int, job func(int) int) (n int) {
		for ; ; n++ {
			c := &plan{header: tracelog.Header{UID: 1000, Job: strconv.Itoa(job(n))}}
			if c.peer.UID = asker; l.admit(c) != nil {
				return n
			}
			admitted = append(admitted, c)
		}
	}
	if runs := fill(1000, func(n int) int { return n }); runs != 128 {
		t.Errorf("%d runs, want those that take half of the 4096 rings", runs)
	}
	if steps := fill(0, func(int) int { return 1 }); steps != 511 {
		t.Errorf("%d steps of one job, want 511", steps)
	}
	for _, c := range admitted {
		l.release(c)
	}
	if l.runs != 0 || len(l.accounts) != 0 || len(l.charges) != 0 {
		t.Errorf("left over: %d runs, %v, %v", l.runs, l.accounts, l.charges)
	}
}

func TestLineBudgetIsRenewedEachMinute(t *testing.T) {
	var b lineBudget
	start := time.Now()
	b.spend(1, start)
	if late, next := b.spend(1, start.Add(59*time.Second)), b.spend(1, start.Add(time.Minute)); late != 2 || next != 1 {
		t.Errorf("spent %d and then %d, want 2 and 1", late, next)
	}
}
