package slurm

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// taskFolder matches the end of a task's own cgroup under v2 and v1. It leaves out the job's folder, whose name
// differs between releases, and task_special, which all tasks of a step share.
var taskFolder = regexp.MustCompile(`/step_([^/]+)/(?:user/)?task_[0-9]+$`)

// Cgroup is a cgroup that holds exactly one task.
type Cgroup struct {
	Hierarchy int // 0 for v2
	Folder    string
}

// TaskCgroups returns the cgroups that a task does not share with other tasks. membership is the text of the task's
// /proc/PID/cgroup, and mounts is used to find each cgroup's folder.
func TaskCgroups(membership, step string, mounts []*mountinfo.Info) []Cgroup {
	var own []Cgroup
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		hierarchy, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < 3 {
			continue
		}
		if match := taskFolder.FindStringSubmatch(fields[2]); match == nil || match[1] != step {
			continue
		}
		for _, m := range mounts {
			below, ok := strings.CutPrefix(fields[2], strings.TrimSuffix(m.Root, "/")+"/")
			if ok && mountsHierarchy(m, hierarchy, fields[1]) {
				own = append(own, Cgroup{hierarchy, path.Join(m.Mountpoint, below)})
				break
			}
		}
	}
	return own
}

func mountsHierarchy(m *mountinfo.Info, hierarchy int, controllers string) bool {
	if hierarchy == 0 {
		return m.FSType == "cgroup2"
	}
	first, _, _ := strings.Cut(controllers, ",")
	return m.FSType == "cgroup" && slices.Contains(strings.Split(m.VFSOptions, ","), first)
}
