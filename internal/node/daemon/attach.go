package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// attach starts tracing the steps of a running job that the peer does not trace yet, so it may be sent again and again.
func (d *Daemon) attach(peer Peer, request control.Message) (control.Message, error) {
	if err := d.permit(peer.User); err != nil {
		return nil, err
	}
	reply, running := control.OK(), 0
	for _, n := range d.state.notes() {
		job := capture{}
		owner, err := job.identify(n.step)
		if err != nil || !job.isNamed(request.Get("job"), request.Get("step")) || peer.UID != 0 && peer.UID != owner.UID {
			continue
		}
		// The caller may have come to this node as a step of the job, which would then never end.
		if descendsFrom(peer.PID, n.launcher) {
			continue
		}
		running++
		if err := d.attachStep(peer, request, &n, reply); err != nil {
			return nil, err
		}
	}
	if running == 0 && len(d.attachedBy(peer)) == 0 {
		// The same words for another user's job as for none, so that they tell nothing.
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
	c, err := d.newCapture(peer, request)
	if err != nil {
		return err
	}
	owner, _ := c.identify(n.step)
	if _, taken := d.attaching.LoadOrStore(n.launcher, true); taken {
		return nil // its next request will know
	}
	defer d.attaching.Delete(n.launcher)
	for _, other := range d.openCaptures() {
		if other.attachedTo == n.launcher && other.peer.PID == peer.PID {
			return nil
		} else if other.attachedTo == n.launcher {
			return fmt.Errorf("step %s.%s is already attached to, by process %d", c.header.Job, c.header.Step, other.peer.PID)
		}
	}
	// Until they exec, tasks are slurmstepd's, and root's.
	if relatives := n.relatives(); len(relatives) == 0 || slices.ContainsFunc(relatives, n.isUnlaunched) {
		return nil
	}
	if c.options.Stdout || c.options.Stderr {
		return errors.New("attach cannot print on the job's own output; use `iotrace cat --follow`")
	}
	// The logs are the caller's, and go where the caller is.
	c.options.Dir = c.options.DirUnder(c.header.WorkDir)
	c.attachedTo, c.header.UID = n.launcher, owner.UID
	c.header.Host, c.header.WorkDir, c.header.Command = n.step.Get("host"), n.step.Get("cwd"), n.step["arg"]
	if err := c.begin(peer.User, "attach-"+c.header.Job); err != nil {
		return err
	}
	if peer.gone() {
		c.end(false)
		return errPeerGone
	}
	tasks, closed, err := c.join(n)
	if err != nil {
		c.end(false)
		return err
	}
	reply.Add("message", fmt.Sprintf("tracing step %s.%s on %s (tasks: %d)", c.header.Job, c.header.Step, c.header.Host, tasks))
	if closed > 0 {
		reply.Add("message", fmt.Sprintf("%d of its processes have more rights than you, and are left out", closed))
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

// join traces a step's processes, and returns how many tasks they are of, and how many processes it may not.
func (c *capture) join(n *note) (tasks, closed int, err error) {
	underWay, seen := map[int][]tracelog.Event{}, map[identity]bool{}
	// The second time finds what was forked before its parent was reached.
	for range 2 {
		for _, r := range n.relatives() {
			p, found := r.open()
			switch {
			case !found || seen[r.identity] || !c.options.Selects(r.task):
			case !p.isOpenTo(c.peer.UID):
				closed++
			default:
				_, begun := underWay[r.task]
				if joinErr := c.joinProcess(r, p, begun); joinErr == nil {
					underWay[r.task] = append(underWay[r.task], r.blockedCalls()...)
				} else if p.alive() {
					err = joinErr
				}
			}
			seen[r.identity] = true
			_ = p.Close()
		}
	}
	for task, events := range underWay {
		c.tasks.JoinedLate(task, events)
	}
	return len(underWay), closed, err
}

func (c *capture) joinProcess(r relative, p process, begun bool) error {
	if begun {
		return c.tasks.Adopt(r.task, p.File)
	}
	return c.register(r.task, r.PID, p, loader.Now)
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
	for _, n := range d.state.notes() {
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
