package collector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestNameThatComesAfterItsEvents(t *testing.T) {
	for name, c := range map[string]struct {
		delay time.Duration
		story []string
	}{
		"before they are flushed": {0, []string{"write /m/a x3"}},
		"after they are flushed":  {time.Second, []string{"write lost name x2", "write /m/a"}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, quiet(t, ""), func(r *rig) {
				r.Write("/m/a", 2, 10)
				r.Drain()
				r.pass(c.delay)
				r.name("/m/a")
				r.Write("/m/a", 1, 10)
				r.equal("losses", r.finish(), tracelog.Losses{})
				r.equal("totals", r.log.written(), bytesByFile{"/m/a": 30})
				r.expectStory(c.story...)
			})
		})
	}
}

func TestNameThatNeverComesIsALoss(t *testing.T) {
	scripted(t, quiet(t, "path=/elsewhere"), func(r *rig) {
		r.Write("/m/a", 2, 10)
		r.equal("losses", r.finish(), tracelog.Losses{Unattributed: 2})
		r.equal("totals", r.log.written(), bytesByFile{"lost name": 20})
		r.expectStory("write lost name x2") // it may be under path=
	})
}

// manyFiles writes a byte to each of more files than a generation of names holds, and lets the collector notice.
func (r *rig) manyFiles(round int) int {
	const files = 1<<16 + 1
	for i := range files {
		path := fmt.Sprint("/m/", round, "/", i)
		r.name(path)
		r.Write(path, 1, 1)
	}
	r.pass(time.Second)
	return files
}

func TestUnusedNamesAreForgottenButNotThoseThatTheKernelHolds(t *testing.T) {
	scripted(t, quiet(t, "terse"), func(r *rig) {
		r.name("/m/held", "/m/unused")
		r.Drop("/m/held", 3, 10, fakekernel.LeftInKernel)
		files := r.manyFiles(0) + r.manyFiles(1)
		r.equal("files in the log before its end", len(r.log.written()), files)
		r.Write("/m/unused", 1, 7) // the real kernel would send the name again
		r.finish()
		written := r.log.written()
		r.equal("held, unused and lost", []int64{written["/m/held"], written["/m/unused"], written["lost name"]}, []int64{30, 0, 7})
	})
}

func TestPathFilterMutesAFileAndKeepsItsTotals(t *testing.T) {
	scripted(t, quiet(t, "path=/m,skip=/m/cache"), func(r *rig) {
		paths := []string{"/m/a", "/m/cache/b", "/other/c"}
		r.name(paths...)
		for range 3 {
			for _, path := range paths {
				r.Write(path, 1, 10)
			}
			r.Drain()
		}
		for i, path := range paths {
			r.equal("the kernel sends events of "+path, r.SendsEvents(fakekernel.ID(path)), i == 0)
		}
		r.equal("losses", r.finish(), tracelog.Losses{})
		r.expectStory("write /m/a x3")
		r.equal("totals", r.log.written(), bytesByFile{"/m/a": 30, "/m/cache/b": 30, "/other/c": 30})
	})
}
