package analysis

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// place is a path, and the path outside the task's container if that differs.
type place struct{ path, host string }

func placeOf(f *tracelog.File) place { return place{f.Path, f.HostPath} }

func (p place) onHost() string { return cmp.Or(p.host, p.path) }

func (p place) below(suffix string) place {
	if p.path += suffix; p.host != "" {
		p.host += suffix
	}
	return p
}

// folder returns the place of the file's folder. If the file has another base name on the host, it was bind-mounted on
// its own, and the folder has no host path.
func (p place) folder() place {
	folder := place{path: filesystem.Folder(p.path)}
	if p.host != "" && path.Base(p.host) == path.Base(p.path) {
		folder.host = filesystem.Folder(p.host)
	}
	return folder
}

func isNamed(f *tracelog.File) bool {
	return f != nil && f.Path != "" && f.Flags&tracelog.PathLost == 0
}

func hasWholePath(f *tracelog.File) bool {
	return f != nil && strings.HasPrefix(f.Path, "/") && f.Flags&(tracelog.PathLost|tracelog.PathCut) == 0
}

func hasID(f *tracelog.File) bool { return f.ID != tracelog.FileID{} }

// identity is a file's id, with the machine on which that is valid.
type identity struct {
	machine string
	tracelog.FileID
}

// identityAmongNamesakes tells apart the files that have had one name. It is zero where the name must serve: for a call
// that only named a path, for what every node has alike, and where clients may number a shared file differently.
func identityAmongNamesakes(f *tracelog.File, machine string) identity {
	switch {
	case !hasID(f) || f.Kind != tracelog.KindRegular && f.Kind != tracelog.KindUnknown || IsStartUpPath(f.Path):
		return identity{}
	case filesystem.Has(f.FSType, filesystem.SharedInodes):
		return identity{FileID: tracelog.FileID{Inode: f.ID.Inode}}
	case filesystem.Has(f.FSType, filesystem.Local):
		return identity{machine, f.ID}
	}
	return identity{}
}

// nameMachines gives each log the name of its machine. That is its host, unless several hosts are one kernel, as with
// Slurm's multiple slurmd. Such hosts have the same time of boot.
func nameMachines(logs []*Log) {
	const sameBoot = int64(time.Millisecond)
	byBoot, byHost := map[int64]string{}, map[string]string{}
	for _, log := range logs {
		h := log.header
		if byHost[h.Host] == "" {
			byHost[h.Host] = h.Host
			if boot := (h.Clock.Wall - h.Clock.Monotonic) / sameBoot; h.Clock.Monotonic != 0 {
				byHost[h.Host] = cmp.Or(byBoot[boot], byBoot[boot-1], byBoot[boot+1], h.Host)
				byBoot[boot] = byHost[h.Host]
			}
		}
		log.machine = byHost[h.Host]
	}
}
