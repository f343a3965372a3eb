package daemon

import (
	"errors"
	"runtime"
	"strconv"

	"github.com/hpc-iotrace/iotrace/internal/control"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

// status tells root how the daemon is.
func (d *Daemon) status(peer Peer) (control.Message, error) {
	if peer.UID != 0 {
		return nil, errors.New("only root may ask for the daemon's status")
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return control.OK().
		Add("version", version.String()).
		Add("probe", d.tracer.Probes()...).
		Add("survives_restart", strconv.FormatBool(d.state.lasts())).
		Add("captures", strconv.Itoa(len(d.openCaptures()))).
		Add("goroutines", strconv.Itoa(runtime.NumGoroutine())).
		Add("heap_bytes", strconv.FormatUint(memory.HeapAlloc, 10)), nil
}
