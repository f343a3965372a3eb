package daemon

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// SPANK does not give a plugin a batch script's attempt, or a heterogeneous step's job id, task ids and flags. They are
// only in a task's environment, just before its exec. slurmstepd's requests for such a step therefore wait here until one
// of its tasks sends the rest.

type deferredStep struct {
	launcher Peer
	owner    identity
	request  control.Message
	tasks    []deferredTask
	children children
}

type deferredTask struct {
	request control.Message
	process identity
}

type deferredSteps struct {
	mu         sync.Mutex
	byLauncher map[int]*deferredStep
}

func (s *deferredSteps) add(launcher Peer, request control.Message) error {
	p, err := openProcess(launcher.PID)
	if err != nil {
		return err
	}
	defer p.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byLauncher, func(_ int, step *deferredStep) bool { return !step.owner.exists() })
	launcher.present = nil // it works only until this request is answered
	s.byLauncher[launcher.PID] = &deferredStep{launcher: launcher, owner: identify(launcher.PID, p), request: request}
	return nil
}

// addTask adds a task to the launcher's deferred step, and reports whether there is one.
func (s *deferredSteps) addTask(launcher Peer, request control.Message, pid int) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step := s.byLauncher[launcher.PID]
	if step == nil || !step.owner.exists() {
		return false, nil
	}
	process, err := step.children.find(launcher.PID, pid)
	if err == nil {
		step.tasks = append(step.tasks, deferredTask{request, process})
	}
	return true, err
}

// take removes and returns the step of which a process is a task, or nil.
func (s *deferredSteps) take(pid int) *deferredStep {
	s.mu.Lock()
	defer s.mu.Unlock()
	for launcher, step := range s.byLauncher {
		if slices.ContainsFunc(step.tasks, func(t deferredTask) bool { return t.process.PID == pid && t.process.exists() }) {
			delete(s.byLauncher, launcher)
			return step
		}
	}
	return nil
}

// applyLaunch completes a step's requests with what its task has sent. Nothing here decides whose rights are used.
func applyLaunch(launch, step control.Message, tasks []control.Message) {
	for _, key := range []string{"job", "tasks", "attempt", "flags"} {
		if values, given := launch[key]; given {
			step[key] = values
		}
	}
	for _, task := range tasks {
		task["task"] = []string{strconv.Itoa(orZero(launch.Number("first_task")) + orZero(task.Number("task")))}
	}
}

// launch opens the capture of a deferred step. The request comes from one of the step's tasks.
func (d *Daemon) launch(peer Peer, request control.Message) (control.Message, error) {
	step := d.deferred.take(peer.PID)
	if step == nil {
		return nil, errNoCapture
	}
	var requests []control.Message
	for _, task := range step.tasks {
		requests = append(requests, task.request)
	}
	applyLaunch(request, step.request, requests)
	reply, err := d.openStep(step.launcher, step.request, step.tasks[0].process)
	c := d.ownedBy(step.launcher)
	if err != nil || c == nil {
		return nil, cmp.Or(err, errNoCapture)
	}
	for _, task := range step.tasks {
		// The other tasks are still traced, so this is a message, not a refusal.
		if err := registerTask(c, peer, task.request, task.process); err != nil && !slices.Contains(reply["message"], err.Error()) {
			reply.Add("message", err.Error())
		}
	}
	return reply, nil
}
