package daemon

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// relative is a process of a task.
type relative struct {
	identity
	task int
}

// relatives finds the processes of a step's tasks, parents first: those that descend from a task, and orphans that are
// still in its cgroup. Of tasks that share a cgroup, the first gets the orphans.
func (n *note) relatives() (found []relative) {
	type entry struct {
		identity
		parent int
		inner  int // its id as the launcher knows it, if it is a child of that
		cgroup string
	}
	var all []entry
	launcher := orZero(openProcess(n.launcher))
	defer launcher.Close()
	children, level := map[int][]entry{}, len(launcher.namespaceIDs())-1
	eachProcess(func(pid int, p process) {
		if pid == n.launcher {
			return
		}
		e := entry{identity: identify(pid, p), parent: p.parent(), cgroup: string(orZero(p.read("cgroup")))}
		if e.parent == n.launcher {
			e.inner, _ = p.idAsChild(n.launcher, level)
		}
		all, children[e.parent] = append(all, e), append(children[e.parent], e)
	})

	seen, byCgroup := map[int]bool{}, map[string]int{}
	var descend func(e entry, task int)
	descend = func(e entry, task int) {
		if !seen[e.PID] {
			seen[e.PID], found = true, append(found, relative{e.identity, task})
			for _, child := range children[e.PID] {
				descend(child, task)
			}
		}
	}
	for _, request := range n.tasks {
		task, pid := orZero(request.Number("task")), orZero(request.Number("pid"))
		// The id in the note may have been reused, so the process must still be a child of slurmstepd.
		if i := slices.IndexFunc(children[n.launcher], func(e entry) bool { return e.inner == pid }); i >= 0 {
			e := children[n.launcher][i]
			descend(e, task)
			if _, taken := byCgroup[e.cgroup]; !taken && strings.Contains(e.cgroup, "/step_") {
				byCgroup[e.cgroup] = task
			}
		}
	}
	for _, e := range all {
		if task, ok := byCgroup[e.cgroup]; ok && e.parent != n.launcher {
			descend(e, task)
		}
	}
	return found
}

func (p process) parent() int { return orZero(strconv.Atoi(string(bytes.Join(p.status("PPid"), nil)))) }

func descendsFrom(pid, ancestor int) bool {
	for pid > 1 && pid != ancestor {
		p := orZero(openProcess(pid))
		pid = p.parent()
		_ = p.Close()
	}
	return pid == ancestor
}

// orZero drops an error. It is for reading /proc and notes, where the zero value stands for something that is gone.
func orZero[T any](value T, _ error) T { return value }
