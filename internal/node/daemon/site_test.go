package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
)

func TestAMarkerThatCannotBeReplacedIsAnError(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	if err := os.MkdirAll(socket+".always/in-the-way", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, alwaysOn := range []bool{true, false} {
		if err := announce(socket, alwaysOn); err == nil || !strings.Contains(err.Error(), ".always") {
			t.Errorf("always_on = %v: got %v", alwaysOn, err)
		}
	}
}

const alwaysOn = "policy.always_on = true"

// awaitSiteLogs waits for the site's writer, which the last reply does not.
func (r *rig) awaitSiteLogs() { r.daemon.watchers.Wait() }

func TestTheSiteGetsTheTotalsOfEveryTaskAndNoEvents(t *testing.T) {
	r := newRig(t, alwaysOn)
	r.must(r.step("rank=0"))
	chosen, other := r.task(0), r.task(1)
	chosen.Write("/data/f", 3, 10)
	chosen.Drop("/data/f", 2, 10, fakekernel.SentLater)
	r.restart(func() { other.Write("/data/f", 4, 10) })
	r.exit(0)
	r.exit(1)
	r.awaitSiteLogs()
	r.expectLog("logs/0/*", writes{events: 3, lost: 2, bytes: 50, finished: true})
	copied := r.expectLog("site/7/0/iotrace-0@*", writes{bytes: 50, finished: true})
	r.equal("losses of the copy", copied.Footer().Losses.Any(), false)
	r.expectLog("site/7/0/iotrace-1@*", writes{bytes: 40, finished: true})
}

func TestTheSiteGetsItsTotalsWhenTheUserIsRefused(t *testing.T) {
	r := newRig(t, alwaysOn)
	if reply := r.must(r.step("nonsense=1")); !strings.Contains(reply.Get("message"), "nonsense") {
		t.Errorf("the user is told %q", reply.Get("message"))
	}
	r.task(0).Write("/data/f", 3, 10)
	r.refused(r.ask(r.uid, "ctl action=pause job=7"), "no such task")
	r.exit(0)
	r.expectLog("site/7/0/*", writes{bytes: 30, finished: true})
	r.equal("the user's logs", r.glob("logs"), []string(nil))
}
