package darshan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

type mount struct {
	point, fsType string // escaped
	bytes         int64
}

// mountOf returns a file's mount on the host, or nil if that is not known. If the kernel did not report the mount, or
// reported one inside a container, it looks the path up in the header's mounts.
func (j *job) mountOf(f *tracelog.File, mounted filesystem.Mounts) *mount {
	if f == nil || !path.IsAbs(f.Path) {
		return nil
	}
	point, fsType := f.Mount, f.FSType
	if point == "" || f.HostPath != "" {
		holding := mounted.Holding(filesystem.HostPath(f))
		point, fsType = holding.Point, holding.FSType
	}
	if fsType == "" {
		return nil
	}
	if j.mounts[point] == nil {
		j.mounts[point] = &mount{point: escape(point), fsType: escape(fsType)}
	}
	return j.mounts[point]
}

// alignment returns a file's stripe size or block size. Older logs have neither, and get 4 KiB.
func alignment(f *tracelog.File) int64 {
	switch {
	case f == nil || f.Mount == "" && f.BlockSize == 0:
		return unknown
	case f.Layout != nil:
		return f.Layout.Widest().StripeSize
	}
	return cmp.Or(int64(f.BlockSize), 4<<10)
}

func (m *mount) line() string { return "\n" + m.fsType + "\t" + m.point }

// chooseMounts lists the busiest mounts that fit, longest first, which is how Darshan's tools search them.
func (j *job) chooseMounts(room int) {
	for _, m := range slices.SortedFunc(maps.Values(j.mounts), func(a, b *mount) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.point, b.point))
	}) {
		// Readers split the table at spaces.
		if line := m.line(); len(line) <= room && !strings.Contains(line, " ") {
			j.mountTable, room = append(j.mountTable, m), room-len(line)
		} else {
			j.gaps.unlistedMounts++
		}
	}
	if len(j.mountTable) == 0 { // with no mount at all, Darshan's readers also fail to find the command line
		j.mountTable = []*mount{{point: "/", fsType: "unknown"}}
	}
	slices.SortStableFunc(j.mountTable, func(a, b *mount) int { return cmp.Compare(len(b.point), len(a.point)) })
}
