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

// Cgroup is a cgroup that holds one task alone.
type Cgroup struct {
	Hierarchy int // 0 for v2
	Folder    string
}

// TaskCgroups picks from a task's /proc/PID/cgroup the cgroups that are its own, and finds them among mounts.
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
			if ok && holds(m, hierarchy, fields[1]) {
				own = append(own, Cgroup{hierarchy, path.Join(m.Mountpoint, below)})
				break
			}
		}
	}
	return own
}

func holds(m *mountinfo.Info, hierarchy int, controllers string) bool {
	if hierarchy == 0 {
		return m.FSType == "cgroup2"
	}
	first, _, _ := strings.Cut(controllers, ",")
	return m.FSType == "cgroup" && slices.Contains(strings.Split(m.VFSOptions, ","), first)
}
