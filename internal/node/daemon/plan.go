package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/slurm"
	"github.com/hpc-iotrace/iotrace/internal/node/timens"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// maxHost is the longest name that DNS allows. Every notice repeats it.
const maxHost = 255

// plan says what a capture traces, for whom, and where its logs go. It is read from requests, and does not change once
// the capture has begun.
type plan struct {
	peer      Peer            // the capture's owner
	header    tracelog.Header // what its tasks share
	options   options.Options
	writesAs  writer.User
	ringsOf   string               // captures with the same value share rings
	firstTask identity             // the logs go where this process sees their folder; if it is gone, where the owner does
	callbacks []collector.Callback // those of the step, which every task's log repeats

	forSite    bool // nobody asked for it, and its logs are the site's
	copied     bool // the site gets a copy of its totals
	attachedTo int  // the id of slurmstepd, if its owner is `iotrace attach`
}

// newPlan reads the fields that the requests step, run and attach share.
func (d *Daemon) newPlan(peer Peer, request control.Message) (*plan, error) {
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
	return &plan{peer: peer, header: header, options: flags, writesAs: peer.User}, nil
}

// readStep reads the plugin's description of a step, and returns the job's user.
func (p *plan) readStep(step control.Message) (writer.User, error) {
	uid, uidErr := step.Number("uid")
	gid, gidErr := step.Number("gid")
	account, errs := writer.User{UID: uid, GID: gid}, []error{uidErr, gidErr, p.readIDs(step)}
	for _, text := range step["group"] {
		group, err := control.ParseNumber("group", text)
		account.Groups, errs = append(account.Groups, group), append(errs, err)
	}
	p.header.User, p.header.UID = step.Get("user"), uid
	// The job's id may have come from a task, so the user is part of the key.
	p.ringsOf = fmt.Sprintf("%s of user %d", p.header.Job, uid)
	return account, errors.Join(errs...)
}

// readIDs reads which step of which job a request is about.
func (p *plan) readIDs(request control.Message) error {
	job, jobErr := request.Number("job")
	step, stepErr := request.Number("step")
	tasks, tasksErr := control.ParseNumber("tasks", cmp.Or(request.Get("tasks"), "1"))
	h := &p.header
	h.Job, h.Step, h.Tasks, h.JobName = strconv.Itoa(job), slurm.StepName(uint32(step)), tasks, request.Get("job_name")
	h.ArrayJob, h.ArrayTask = request.Get("array_job"), request.Get("array_task")
	h.Attempt = orZero(request.Number("attempt")) // it comes from the environment, so it may be anything
	return errors.Join(jobErr, stepErr, tasksErr)
}

// readCallbacks reads a request's callback fields, if the options keep them. It ignores those that are not NAME:TIME.
func (p *plan) readCallbacks(request control.Message) (callbacks []collector.Callback) {
	if !p.options.Keeps(tracelog.ClassLifecycle) {
		return nil
	}
	shift := timens.Shift(p.peer.PID)
	const most, longest = 32, 64 // some come from the user's task, and stay in memory until it exits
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

// isNamed reports whether the plan is for that job and step. An empty step matches any.
func (p *plan) isNamed(job, step string) bool {
	h := &p.header
	return (h.Job == job || h.ArrayJob != "" && h.ArrayJob+"_"+h.ArrayTask == job) && (step == "" || step == h.Step)
}

// follows reports whether a task is traced, for its user or only for the site.
func (p *plan) follows(task int) bool { return p.options.Selects(task) || p.copied }

// logPath expands the dir= and name= of flags for a task.
func (p *plan) logPath(flags *options.Options, task int) (folder, file string) {
	h := &p.header
	return flags.LogPath(options.Identity{
		Job: h.Job, ArrayJob: h.ArrayJob, ArrayTask: h.ArrayTask, Step: h.Step, Host: h.Host, User: h.User, JobName: h.JobName, Task: task,
	})
}
