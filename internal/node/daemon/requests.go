package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/slurm"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// maxHost is the longest name that DNS allows. Every notice repeats it.
const maxHost = 255

var errNoCapture = errors.New("the daemon has no capture for this step; if it was restarted, `iotrace report` says what the logs lack")

// Handle carries out one request.
func (d *Daemon) Handle(peer Peer, request control.Message) control.Message {
	reply, op := control.OK(), request.Get("op")
	peer, err := speakerFor(peer, request)
	if err != nil {
		return d.refuse(peer, op, err)
	}
	// All else goes by the peer's process id.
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
		reply, err = d.steer(peer, request)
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

// newCapture reads the fields that step, run and attach share.
func (d *Daemon) newCapture(peer Peer, request control.Message) (*capture, error) {
	flags, err := options.Parse(d.policy.DefaultFlags, request.Get("defaults"), request.Get("flags"))
	if err != nil {
		return nil, err
	}
	if dir := request.Get("dir"); dir != "" {
		flags.Dir = options.LiteralPattern(dir)
	}
	header := tracelog.Header{
		Host: request.Get("host"), WorkDir: request.Get("cwd"), Command: request["arg"], Tracer: version.String(),
	}
	if header.Host == "" || !filepath.IsAbs(header.WorkDir) {
		return nil, errors.New("the request needs a host and an absolute cwd")
	}
	if len(header.Host) > maxHost {
		return nil, fmt.Errorf("a host's name is at most %d bytes", maxHost)
	}
	return &capture{daemon: d, peer: peer, header: header, options: flags, ended: make(chan struct{}), members: map[int]*member{}}, nil
}

func (d *Daemon) step(peer Peer, request control.Message) (control.Message, error) {
	if peer.UID != 0 {
		return nil, errors.New("only root may register a Slurm step")
	}
	if request.Get("deferred") != "" {
		return control.OK().Add("deferred", "1"), d.deferred.add(peer, request)
	}
	// Without its first task, the step is taken to see what its launcher does.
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
		// The site gets its totals whatever keeps the user from a trace.
		request["flags"], request["defaults"] = nil, nil
		if reply, siteErr := d.stepForSite(peer, request); siteErr == nil {
			return reply.Add("message", control.Refusal(err)["message"]...), nil
		}
	}
	return reply, err
}

func (d *Daemon) stepForUser(peer Peer, request control.Message, firstTask identity) (control.Message, error) {
	c, err := d.newCapture(peer, request)
	if err != nil {
		return nil, err
	}
	account, err := c.identify(request)
	if err = cmp.Or(err, d.permit(account)); err != nil {
		return nil, err
	}
	c.header.UID, c.copied, c.firstTask = account.UID, d.policy.AlwaysOn, firstTask
	c.stepCallbacks = c.callbacksOf(request)
	reply := control.OK()
	if c.prints() || c.options.Keeps(tracelog.ClassLifecycle) {
		reply.Add("output", "1")
	}
	return reply, c.begin(account, c.ringsOfStep())
}

// ringsOfStep names the rings that a job's steps share. A task may have given the job's id, so the user is part of it.
func (c *capture) ringsOfStep() string {
	return fmt.Sprintf("%s of user %d", c.header.Job, c.header.UID)
}

func (d *Daemon) stepForSite(peer Peer, request control.Message) (control.Message, error) {
	c, err := d.newCapture(peer, request)
	if err != nil {
		return nil, err
	}
	account, err := c.identify(request)
	if err == nil && !d.policy.AlwaysOn {
		err = errors.New("this site no longer traces every job")
	}
	if err != nil {
		return nil, err
	}
	c.header.UID, c.options, c.forSite = account.UID, d.siteOptions(), true
	return control.OK(), c.begin(writer.User{}, c.ringsOfStep())
}

// identify reads a request of the plugin's for a step, and returns the job's user.
func (c *capture) identify(step control.Message) (writer.User, error) {
	uid, uidErr := step.Number("uid")
	gid, gidErr := step.Number("gid")
	account, errs := writer.User{UID: uid, GID: gid}, []error{uidErr, gidErr, c.readIDs(step)}
	for _, text := range step["group"] {
		group, err := control.ParseNumber("group", text)
		account.Groups, errs = append(account.Groups, group), append(errs, err)
	}
	c.header.User = step.Get("user")
	return account, errors.Join(errs...)
}

// readIDs reads which step of which job a request is about.
func (c *capture) readIDs(request control.Message) error {
	job, jobErr := request.Number("job")
	step, stepErr := request.Number("step")
	tasks, tasksErr := control.ParseNumber("tasks", cmp.Or(request.Get("tasks"), "1"))
	h := &c.header
	h.Job, h.Step, h.Tasks, h.JobName = strconv.Itoa(job), slurm.StepName(uint32(step)), tasks, request.Get("job_name")
	h.ArrayJob, h.ArrayTask = request.Get("array_job"), request.Get("array_task")
	h.Attempt = orZero(request.Number("attempt")) // from the environment, so anything
	return errors.Join(jobErr, stepErr, tasksErr)
}

// isNamed takes an empty step for any.
func (c *capture) isNamed(job, step string) bool {
	h := &c.header
	return (h.Job == job || h.ArrayJob != "" && h.ArrayJob+"_"+h.ArrayTask == job) && (step == "" || step == h.Step)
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
	return c.registerTask(request, process)
}

func (c *capture) registerTask(request control.Message, process identity) error {
	id, err := request.Number("task")
	if err != nil {
		return err
	}
	p, found := process.open()
	if !found {
		return fmt.Errorf("task %d has ended before it could be traced", id)
	}
	defer p.Close()
	c.note(id, request)
	return c.register(id, process.PID, p, loader.FromExec)
}

func (d *Daemon) run(peer Peer, request control.Message) error {
	c, err := d.newCapture(peer, request)
	if err = cmp.Or(err, d.permit(peer.User)); err != nil {
		return err
	}
	h := &c.header
	h.Job, h.Step, h.Tasks = strconv.Itoa(peer.PID), "0", 1
	if len(h.Command) > 0 {
		h.JobName = filepath.Base(h.Command[0])
	}
	// These ids only label the caller's own log.
	task := 0
	if request.Get("job") != "" {
		task, err = request.Number("task")
		if err = errors.Join(c.readIDs(request), err); err != nil {
			return err
		}
	}
	h.UID = peer.UID
	if err := c.begin(peer.User, fmt.Sprintf("run-%d-%s", peer.UID, h.Job)); err != nil {
		return err
	}
	// begin has opened the process by its id once more.
	if peer.gone() {
		c.end(false)
		return errPeerGone
	}
	if err := errors.Join(c.takeOutput(task, peer.Descriptors), c.add(task, 0, c.owner, loader.ChildrenFromExec, nil)); err != nil {
		c.end(false)
		return err
	}
	return nil
}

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
	// Each task that is named takes memory.
	if peer.UID != 0 && !c.has(id) {
		return nil, fmt.Errorf("this capture has no task %d", id)
	}
	c.note(id, request)
	if c.exited(id, tracelog.ExitFromWaitStatus(status)) > 0 {
		return control.OK(), nil
	}
	return c.end(true), nil
}

// userName falls back on the number: a static program cannot ask a directory service.
func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}
