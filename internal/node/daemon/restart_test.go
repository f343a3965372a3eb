package daemon

import (
	"bytes"
	"encoding/gob"
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestTheNextDaemonContinuesTheLogs(t *testing.T) {
	for _, format := range []string{"binary", "text"} {
		t.Run(format, func(t *testing.T) {
			r := newRig(t, "")
			r.must(r.step("format=" + format))
			task := r.task(0)
			for range 2 {
				task.Write("/data/f", 3, 10)
				r.restart(func() { task.Write("/data/f", 4, 10) })
			}
			r.equal("captures that count against the limits", len(r.daemon.limits.charges), 1)
			r.task(1).Write("/data/f", 1, 10)
			r.exit(0)
			r.equal("messages", r.exit(1)["message"], []string(nil))
			r.expectLog("logs/0/0*", writes{events: 14, bytes: 140, finished: true})
			r.expectLog("logs/0/1*", writes{events: 1, bytes: 10, finished: true})
		})
	}
}

func TestSavedStateOfAnotherVersionEndsItsCapture(t *testing.T) {
	r := newRig(t, "")
	r.must(r.step(""))
	r.task(0).Write("/data/f", 3, 10)
	r.restart(func() {
		path := r.glob("socket.state/*/capture")[0]
		saved, err := state.Load[registration](path)
		harness.Check(t, err)
		var data bytes.Buffer
		encoder := gob.NewEncoder(&data)
		harness.Check(t, encoder.Encode(state.Version+1))
		harness.Check(t, encoder.Encode(saved))
		harness.Check(t, os.WriteFile(path, data.Bytes(), 0o600))
	})
	r.refused(r.ask(0, "exit task=0 status=0"), "if it was restarted")
	r.equal("tasks in the kernel", len(r.kernel.Open()), 0)
	log := harness.OpenLog(t, r.glob("logs/0/*")[0])
	events, _ := harness.CountWrites(t, log)
	r.equal("events, and whether the log is finished", []any{events, log.Footer() != nil}, []any{int64(3), false})
}
