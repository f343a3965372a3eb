package daemon

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/collector"
)

// members is the tasks of a capture, whether or not rank= selects them.
type members struct {
	mu     sync.Mutex
	byTask map[int]*member
}

type member struct {
	folder    string // of its log; empty unless it is registered
	pid       int    // the process that may send its output; 0 once it has
	exited    bool
	process   identity             // set only after a restart
	callbacks []collector.Callback // kept until it exits, because some arrive before it is registered
}

// update calls f with a task's member, which it adds if necessary.
func (ms *members) update(task int, f func(*member)) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byTask[task] == nil {
		ms.byTask[task] = new(member)
	}
	f(ms.byTask[task])
}

func (ms *members) has(task int) bool {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return ms.byTask[task] != nil
}

// register reports false if the task is already registered.
func (ms *members) register(task, pid int, folder string) (isNew bool) {
	ms.update(task, func(m *member) {
		if isNew = m.folder == ""; isNew {
			m.folder, m.pid = folder, pid
		}
	})
	return isNew
}

// unregister keeps the process's claim to send its output, or the plugin would warn of the same failure twice.
func (ms *members) unregister(task int) { ms.update(task, func(m *member) { m.folder = "" }) }

// claimOutput reports, only once, that pid is the process that was registered as the task.
func (ms *members) claimOutput(task, pid int) bool {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.byTask[task]
	if m == nil || m.pid == 0 || m.pid != pid {
		return false
	}
	m.pid = 0
	return true
}

func (ms *members) addCallbacks(task int, callbacks []collector.Callback) {
	ms.update(task, func(m *member) { m.callbacks = append(m.callbacks, callbacks...) })
}

// anyRunning reports whether the exit of any registered task is still to come.
func (ms *members) anyRunning() bool {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range ms.byTask {
		// Slurm reports each exit as it reaps the task. If the process is gone, an earlier daemon, or none, was told.
		if m.exited = m.exited || m.process != (identity{}) && !m.process.exists(); m.folder != "" && !m.exited {
			return true
		}
	}
	return false
}

// folders returns the folder of each registered task's log.
func (ms *members) folders() (folders []string) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range ms.byTask {
		if m.folder != "" {
			folders = append(folders, m.folder)
		}
	}
	return folders
}
