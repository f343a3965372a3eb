package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// attach starts tracing the steps of a running job that the peer does not trace yet. The client repeats the
// request to pick up new steps.
func (d *Daemon) attach(peer Peer, request control.Message) (control.Message, error) {
	if err := d.permit(peer.User); err != nil {
		return nil, err
	}
	reply, running := control.OK(), 0
	for _, n := range d.notes() {
		var job plan
		owner, err := job.readStep(n.step)
		if err != nil || !job.isNamed(request.Get("job"), request.Get("step")) || peer.UID != 0 && peer.UID != owner.UID {
			continue
		}
		// The caller may itself be a step of the job. Tracing that step would keep both from ending.
		if descendsFrom(peer.PID, n.launcher) {
			continue
		}
		running++
		if err := d.attachStep(peer, request, &n, reply); err != nil {
			return nil, err
		}
	}
	if running == 0 && len(d.attachedBy(peer)) == 0 {
		// The message is the same for another user's job as for none, so that it reveals nothing.
		return nil, fmt.Errorf("no step of job %.40q runs untraced for you on this node; attach works on the job's own nodes, "+
			"and needs the plugin to have been there when the step began", request.Get("job"))
	}
	return reply.Add("steps", strconv.Itoa(running)), nil
}

func (d *Daemon) attachedBy(peer Peer) []*capture {
	return slices.DeleteFunc(d.openCaptures(), func(c *capture) bool {
		return c.attachedTo == 0 || c.peer.PID != peer.PID || c.peer.UID != peer.UID || !c.owner.alive()
	})
}

func (d *Daemon) attachStep(peer Peer, request control.Message, n *note, reply control.Message) error {
	p, err := d.newPlan(peer, request)
	if err != nil {
		return err
	}
	_, _ = p.readStep(n.step) // attach has checked it
	if _, taken := d.attaching.LoadOrStore(n.launcher, true); taken {
		return nil // another request is attaching to it, and the next one will see the result
	}
	defer d.attaching.Delete(n.launcher)
	for _, other := range d.openCaptures() {
		if other.attachedTo == n.launcher && other.peer.PID == peer.PID {
			return nil
		} else if other.attachedTo == n.launcher {
			return fmt.Errorf("step %s.%s is already attached to, by process %d", p.header.Job, p.header.Step, other.peer.PID)
		}
	}
	// Until they exec, tasks run slurmstepd's code as root, so they are not traced yet.
	if relatives := n.relatives(); len(relatives) == 0 || slices.ContainsFunc(relatives, n.isUnlaunched) {
		return nil
	}
	if p.options.Stdout || p.options.Stderr {
		return errors.New("attach cannot print on the job's own output; use `iotrace cat --follow`")
	}
	// The logs belong to the caller, so a relative dir= starts from the caller's working directory.
	p.options.Dir = p.options.DirUnder(p.header.WorkDir)
	p.attachedTo, p.ringsOf = n.launcher, "attach-"+p.header.Job
	p.header.Host, p.header.WorkDir, p.header.Command = n.step.Get("host"), n.step.Get("cwd"), n.step["arg"]
	c, err := d.begin(p)
	if err != nil {
		return err
	}
	tasks, forbidden, err := n.join(c)
	if err != nil {
		c.end(false)
		return err
	}
	reply.Add("message", fmt.Sprintf("tracing step %s.%s on %s (tasks: %d)", c.header.Job, c.header.Step, c.header.Host, tasks))
	if forbidden > 0 {
		reply.Add("message", fmt.Sprintf("%d of its processes have more rights than you, and are left out", forbidden))
	}
	return nil
}

// isUnlaunched reports whether a process still runs slurmstepd's program.
func (n *note) isUnlaunched(r relative) bool {
	p, found := r.open()
	defer p.Close()
	name := p.status("Name")
	return found && len(name) > 0 && string(name[0]) == "slurmstepd"
}

// join adds a step's processes to a capture. It returns the number of their tasks, and the number of processes that the
// capture's owner may not trace.
func (n *note) join(c *capture) (tasks, forbidden int, err error) {
	inProgress, seen := map[int][]tracelog.Event{}, map[identity]bool{}
	// The second pass finds the children that were forked before their parent was adopted.
	for range 2 {
		for _, r := range n.relatives() {
			p, found := r.open()
			switch {
			case !found || seen[r.identity] || !c.options.Selects(r.task):
			case !p.isOpenTo(c.peer.UID):
				forbidden++
			default:
				_, begun := inProgress[r.task]
				if joinErr := r.join(c, p, begun); joinErr == nil {
					inProgress[r.task] = append(inProgress[r.task], r.blockedCalls()...)
				} else if p.alive() {
					err = joinErr
				}
			}
			seen[r.identity] = true
			_ = p.Close()
		}
	}
	for task, events := range inProgress {
		c.tasks.JoinedLate(task, events)
	}
	return len(inProgress), forbidden, err
}

func (r relative) join(c *capture, p process, begun bool) error {
	if begun {
		return c.tasks.Adopt(r.task, p.File)
	}
	return c.addSlurmTask(r.task, r.PID, collector.Task{Process: p.File, Mode: loader.Now})
}

// detach finishes what the peer has attached to.
func (d *Daemon) detach(peer Peer) control.Message {
	reply := control.OK()
	var folders []string
	for _, c := range d.attachedBy(peer) {
		result := c.end(true)
		reply.Add("message", result["message"]...).Add("report", result["report"]...)
		folders = append(folders, result["dir"]...)
	}
	if len(folders) > 0 {
		reply.Add("dir", commonFolder(folders))
	}
	return reply
}

// handBack returns a step's processes to the site's capture, if that had them before they were attached to.
func (d *Daemon) handBack(launcher int) {
	site := d.siteCaptureOf(launcher)
	if site == nil {
		return
	}
	for _, n := range d.notes() {
		if n.launcher != launcher {
			continue
		}
		for _, r := range n.relatives() {
			if p, found := r.open(); found {
				_ = site.tasks.Adopt(r.task, p.File) // it may have ended
				_ = p.Close()
			}
		}
	}
}
