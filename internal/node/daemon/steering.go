package daemon

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/timens"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var markKinds = map[string]int64{
	"mark": tracelog.MarkText, "pause": tracelog.MarkPause, "resume": tracelog.MarkResume, "dump": tracelog.MarkDump,
}

// steer carries out `iotrace ctl` from outside a job.
func (d *Daemon) steer(peer Peer, request control.Message) (control.Message, error) {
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
		// What root has set up, for the site or by attaching, is not the user's to steer.
		roots := c.forSite || c.attachedTo != 0 && c.peer.UID == 0
		if c.isNamed(job, step) && (peer.UID == 0 || peer.UID == c.header.UID && !roots) {
			n, err := c.tasks.Control(task, kind, text)
			reached, errs = reached+n, append(errs, err)
		}
	}
	if reached == 0 {
		// The same words for another user's job as for none, so that they tell nothing.
		return nil, fmt.Errorf("no such task of job %.40q is being traced for you on this node", job)
	}
	return control.OK().Add("tasks", strconv.Itoa(reached)), errors.Join(errs...)
}

// callbacksOf reads a request's fields of the form NAME:TIME, and passes over any other form.
func (c *capture) callbacksOf(request control.Message) (callbacks []collector.Callback) {
	if !c.options.Keeps(tracelog.ClassLifecycle) {
		return nil
	}
	shift := timens.Shift(c.peer.PID)
	const most, longest = 32, 64 // a user's task sends some, and they are kept until it exits
	fields := request["callback"]
	for _, field := range fields[:min(len(fields), most)] {
		var name string
		var at int64
		if _, err := fmt.Sscan(strings.ReplaceAll(field, ":", " "), &name, &at); err == nil && len(name) <= longest {
			callbacks = append(callbacks, collector.Callback{Name: name, Time: at - int64(shift)})
		}
	}
	return callbacks
}

// output takes what a task's process sends just before its exec: its standard output and error, and its callbacks.
func (d *Daemon) output(peer Peer, request control.Message) error {
	task, err := request.Number("task")
	if err != nil {
		return err
	}
	for _, c := range d.openCaptures() {
		if (peer.UID == 0 || peer.UID == c.header.UID) && c.claimsOutput(task, peer.PID) {
			c.note(task, request)
			return c.takeOutput(task, peer.Descriptors)
		}
	}
	return errNoCapture
}
