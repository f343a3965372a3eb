package collector_test

import (
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func (r *rig) rename(from, to string) {
	r.name(from, to)
	e := r.Call(tracelog.OpRename, from, tracelog.None)
	e.Name2 = fakekernel.ID(to)
	r.Do(e)
}

func (r *rig) endProcess(status int64) {
	e := r.Call(tracelog.OpExit, "", tracelog.None)
	e.Name, e.Arg = 0, status
	r.Do(e)
}

func TestWithheldRenamesAndKillsSurviveARestart(t *testing.T) {
	scripted(t, quiet(t, "last=1"), func(r *rig) {
		r.rename("/m/a", "/m/b")
		r.pass(time.Second)
		r.endProcess(9)
		r.endProcess(0)
		r.pass(time.Second)
		next := r.kill()
		next.resume(r)
		next.rename("/m/b", "/m/c")
		next.finish()
		var targets []string
		for _, rename := range next.log.footer.Renames {
			targets = append(targets, rename.Target)
		}
		next.equal("targets and endings", []any{targets, len(next.log.footer.Endings)}, []any{[]string{"/m/b", "/m/c"}, 1})
	})
}

func TestTheOutlineIsBounded(t *testing.T) {
	scripted(t, quiet(t, "last=1"), func(r *rig) {
		const many = 20000
		for range many {
			r.rename("/m/a", "/m/b")
			r.endProcess(9)
		}
		r.finish()
		footer := r.log.footer
		if len(footer.Renames) >= many || len(footer.BlindSpots) != 1 || int(footer.BlindSpots[0].Count)+len(footer.Endings) != many {
			t.Errorf("%d renames and %d endings, with %+v", len(footer.Renames), len(footer.Endings), footer.BlindSpots)
		}
	})
}

func TestAFullLogNeedsNoOutline(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.rename("/m/a", "/m/b")
		r.endProcess(9)
		r.finish()
		r.equal("the outline", r.log.footer.Outline, tracelog.Outline{})
	})
}
