package daemon

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

// status tells anyone what the daemon can do. Only root is told how busy it is, since that costs a garbage collection.
func (d *Daemon) status(peer Peer) (control.Message, error) {
	reply := control.OK().
		Add("version", version.String()).
		Add("probe", d.tracer.Probes()...).
		Add("survives_restart", strconv.FormatBool(d.state.Persistent()))
	missing := d.tracer.Missing()
	for _, probe := range slices.Sorted(maps.Keys(missing)) {
		reason, _, _ := strings.Cut(missing[probe].Error(), "\n")
		reply.Add("missing", fmt.Sprintf("%s:%.300s", probe, reason))
	}
	if peer.UID != 0 {
		return reply, nil
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return reply.
		Add("captures", strconv.Itoa(len(d.openCaptures()))).
		Add("goroutines", strconv.Itoa(runtime.NumGoroutine())).
		Add("heap_bytes", strconv.FormatUint(memory.HeapAlloc, 10)), nil
}
