package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var errNoCapture = errors.New("the daemon has no capture for this step; if it was restarted, `iotrace report` says what the logs lack")

// Handle carries out one request.
func (d *Daemon) Handle(peer Peer, request control.Message) control.Message {
	reply, op := control.OK(), request.Get("op")
	peer, err := speakerFor(peer, request)
	if err != nil {
		return d.refuse(peer, op, err)
	}
	// Every other request is tied to the peer's process id, so that must still name the peer.
	if op != "ctl" && peer.gone() {
		return d.refuse(peer, op, errPeerGone)
	}
	switch op {
	case "step":
		reply, err = d.step(peer, request)
	case "task":
		err = d.task(peer, request)
	case "launch":
		reply, err = d.launch(peer, request)
	case "run":
		err = d.run(peer, request)
	case "exit":
		reply, err = d.exit(peer, request)
	case "output":
		err = d.output(peer, request)
	case "ctl":
		reply, err = d.ctl(peer, request)
	case "top":
		reply, err = d.top(peer, request)
	case "status":
		reply, err = d.status(peer)
	case "attach":
		reply, err = d.attach(peer, request)
	case "detach":
		reply = d.detach(peer)
	case "end":
		if c := d.ownedBy(peer); c != nil {
			reply = c.end(true)
		}
	default:
		err = fmt.Errorf("unknown request %.40q; is the daemon older than its client?", op)
	}
	if err != nil {
		return d.refuse(peer, op, err)
	}
	return reply
}

func (d *Daemon) refuse(peer Peer, op string, err error) control.Message {
	d.logFor(peer.UID).Warn("refused", "op", excerpt(op), "uid", peer.UID, "pid", peer.PID, "error", excerpt(err.Error()))
	return control.Refusal(err)
}

func (d *Daemon) step(peer Peer, request control.Message) (control.Message, error) {
	if peer.UID != 0 {
		return nil, errors.New("only root may register a Slurm step")
	}
	if request.Get("deferred") != "" {
		return control.OK().Add("deferred", "1"), d.deferred.add(peer, request)
	}
	// If the first task is not named, the step is assumed to have its launcher's mounts.
	var first identity
	if pid, err := request.Number("pid"); err == nil {
		first, _ = new(children).find(peer.PID, pid)
	}
	return d.openStep(peer, request, first)
}

func (d *Daemon) openStep(peer Peer, request control.Message, firstTask identity) (control.Message, error) {
	if request.Get("unasked") != "" {
		return d.stepForSite(peer, request)
	}
	reply, err := d.stepForUser(peer, request, firstTask)
	if err != nil && d.policy.AlwaysOn {
		// The site gets its totals even if the user cannot have a trace.
		request["flags"], request["defaults"] = nil, nil
		if reply, siteErr := d.stepForSite(peer, request); siteErr == nil {
			return reply.Add("message", control.Refusal(err)["message"]...), nil
		}
	}
	return reply, err
}

func (d *Daemon) stepForUser(peer Peer, request control.Message, firstTask identity) (control.Message, error) {
	p, err := d.newPlan(peer, request)
	if err != nil {
		return nil, err
	}
	p.writesAs, err = p.readStep(request)
	if err = cmp.Or(err, d.permit(p.writesAs)); err != nil {
		return nil, err
	}
	p.copied, p.firstTask, p.callbacks = d.policy.AlwaysOn, firstTask, p.readCallbacks(request)
	c, err := d.begin(p)
	if err != nil {
		return nil, err
	}
	reply := control.OK()
	if c.logs.prints || p.options.Keeps(tracelog.ClassLifecycle) {
		reply.Add("output", "1")
	}
	return reply, nil
}

func (d *Daemon) stepForSite(peer Peer, request control.Message) (control.Message, error) {
	p, err := d.newPlan(peer, request)
	if err != nil {
		return nil, err
	}
	if _, err := p.readStep(request); err != nil {
		return nil, err
	} else if !d.policy.AlwaysOn {
		return nil, errors.New("this site no longer traces every job")
	}
	p.options, p.writesAs, p.forSite = d.siteOptions(), siteUser(), true
	_, err = d.begin(p)
	return control.OK(), err
}

func (d *Daemon) task(peer Peer, request control.Message) error {
	if peer.UID != 0 {
		return errors.New("only root may register a Slurm task")
	}
	_, idErr := request.Number("task")
	pid, pidErr := request.Number("pid")
	if err := errors.Join(idErr, pidErr); err != nil {
		return err
	}
	c := d.ownedBy(peer)
	if c == nil {
		if waits, err := d.deferred.addTask(peer, request, pid); waits {
			return err
		}
		return errNoCapture
	}
	process, err := c.children.find(peer.PID, pid)
	if err != nil {
		return err
	}
	return registerTask(c, peer, request, process)
}

// registerTask carries out a task request, for a process that has been identified.
func registerTask(c *capture, peer Peer, request control.Message, process identity) error {
	id, err := request.Number("task")
	if err != nil {
		return err
	}
	p, found := process.open()
	if !found {
		return fmt.Errorf("task %d has ended before it could be traced", id)
	}
	defer p.Close()
	c.members.addCallbacks(id, c.readCallbacks(request))
	return c.addSlurmTask(id, process.PID, collector.Task{Process: p.File, Mode: loader.FromExec, Confirm: peer.waiting})
}

// output takes what a task's process sends just before its exec: its standard output and error, and its callbacks.
func (d *Daemon) output(peer Peer, request control.Message) error {
	task, err := request.Number("task")
	if err != nil {
		return err
	}
	for _, c := range d.openCaptures() {
		if (peer.UID == 0 || peer.UID == c.header.UID) && c.members.claimOutput(task, peer.PID) {
			c.members.addCallbacks(task, c.readCallbacks(request))
			return c.logs.giveOutput(task, peer.Descriptors)
		}
	}
	return errNoCapture
}

func (d *Daemon) run(peer Peer, request control.Message) error {
	p, err := d.newPlan(peer, request)
	if err = cmp.Or(err, d.permit(peer.User)); err != nil {
		return err
	}
	h := &p.header
	h.Job, h.Step, h.Tasks, h.UID = strconv.Itoa(peer.PID), "0", 1, peer.UID
	if len(h.Command) > 0 {
		h.JobName = filepath.Base(h.Command[0])
	}
	// These ids are not checked, because they only label the caller's own log.
	task := 0
	if request.Get("job") != "" {
		task, err = request.Number("task")
		if err = errors.Join(p.readIDs(request), err); err != nil {
			return err
		}
	}
	p.ringsOf = fmt.Sprintf("run-%d-%s", peer.UID, h.Job)
	c, err := d.begin(p)
	if err != nil {
		return err
	}
	spec := collector.Task{Process: c.owner.File, Mode: loader.ChildrenFromExec, Confirm: peer.waiting}
	if err := errors.Join(c.logs.giveOutput(task, peer.Descriptors), c.add(task, 0, spec)); err != nil {
		c.end(false)
		return err
	}
	return nil
}

// exit records how a task ended, and ends the capture with its last task.
func (d *Daemon) exit(peer Peer, request control.Message) (control.Message, error) {
	c := d.ownedBy(peer)
	if c == nil {
		return nil, errNoCapture
	}
	id, idErr := request.Number("task")
	status, statusErr := request.Number("status")
	if err := errors.Join(idErr, statusErr); err != nil {
		return nil, err
	}
	// Otherwise a user could fill the daemon's memory by naming ever more tasks.
	if peer.UID != 0 && !c.members.has(id) {
		return nil, fmt.Errorf("this capture has no task %d", id)
	}
	c.members.update(id, func(m *member) {
		if !m.exited {
			c.tasks.AddCallbacks(id, slices.Concat(c.callbacks, m.callbacks, c.readCallbacks(request))...)
		}
		c.tasks.Exited(id, tracelog.ExitFromWaitStatus(status))
		m.exited, m.callbacks = true, nil
	})
	if c.members.anyRunning() {
		return control.OK(), nil
	}
	return c.end(true), nil
}

// userName returns the number for a user who is not in /etc/passwd, because a static binary cannot use NSS.
func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}
