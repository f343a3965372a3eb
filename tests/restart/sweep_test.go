//go:build linux

package restart

import (
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var kills = flag.Int("kills", 4, "how many moments of a capture's end to kill the daemon at")

func TestKillWhileACaptureEnds(t *testing.T) {
	const writes, ending = 500, 12 * time.Millisecond // about how long it takes
	tracer := harness.StartDaemon(t, config)
	for i := range *kills {
		delay := ending * time.Duration(i) / time.Duration(*kills)
		j := start(t, tracer, "class=data", fmt.Sprint("say ready + gate + write out ", writes, " 1"))
		j.release(t)
		time.Sleep(delay)
		tracer.Stop(t, syscall.SIGKILL)
		tracer.Restart(t)
		said := j.Succeed(t).Stderr
		leftNothing(t, tracer)

		log := harness.OpenLog(t, j.logs.Only(t))
		recorded, lost := harness.CountWrites(t, log)
		if recorded+lost != writes || log.Damage().Any() {
			t.Errorf("killed after %v: %d recorded and %d lost of %d; %v; the job heard %q", delay, recorded, lost, writes, log.Damage(), said)
		}
	}
}
