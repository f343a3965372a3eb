package daemon

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var markKinds = map[string]int64{
	"mark": tracelog.MarkText, "pause": tracelog.MarkPause, "resume": tracelog.MarkResume, "dump": tracelog.MarkDump,
}

// ctl carries out `iotrace ctl` from outside a job.
func (d *Daemon) ctl(peer Peer, request control.Message) (control.Message, error) {
	kind, ok := markKinds[request.Get("action")]
	if !ok {
		return nil, fmt.Errorf("unknown action %.40q", request.Get("action"))
	}
	job, step, text, task := request.Get("job"), request.Get("step"), request.Get("text"), collector.AllTasks
	if len(text) > control.MaxMark {
		return nil, fmt.Errorf("a mark is at most %d bytes", control.MaxMark)
	}
	if request.Get("task") != "" {
		var err error
		if task, err = request.Number("task"); err != nil {
			return nil, err
		}
	}
	var errs []error
	reached := 0
	for _, c := range d.openCaptures() {
		// A user may not control what root has set up, for the site or by attaching.
		roots := c.forSite || c.attachedTo != 0 && c.peer.UID == 0
		if c.isNamed(job, step) && (peer.UID == 0 || peer.UID == c.header.UID && !roots) {
			n, err := c.tasks.Control(task, kind, text)
			reached, errs = reached+n, append(errs, err)
		}
	}
	if reached == 0 {
		// The message is the same for another user's job as for none, so that it reveals nothing.
		return nil, fmt.Errorf("no such task of job %.40q is being traced for you on this node", job)
	}
	return control.OK().Add("tasks", strconv.Itoa(reached)), errors.Join(errs...)
}
