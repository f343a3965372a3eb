package filesystem

import (
	"cmp"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Mounts finds the mount that holds a path. Its keys are mount points.
type Mounts map[string]tracelog.Mount

// NewMounts indexes the mounts of a log's header. Of two at one mount point, the later hides the earlier.
func NewMounts(list []tracelog.Mount) Mounts {
	m := make(Mounts, len(list))
	for _, mount := range list {
		m[mount.Point] = mount
	}
	return m
}

// Holding returns the mount with the longest mount point that is path or a folder above it, or else the zero Mount.
func (m Mounts) Holding(path string) tracelog.Mount {
	for ; path != ""; path = Folder(path) {
		if mount, found := m[path]; found || path == "/" {
			return mount
		}
	}
	return tracelog.Mount{}
}

// HostPath returns the path under which to look for f in a header's mounts, which are those outside any container.
func HostPath(f *tracelog.File) string { return cmp.Or(f.HostPath, f.Path) }

// Folder returns the folder that holds path, or "" for a name that is not a path, such as a pipe's.
func Folder(path string) string {
	if !strings.HasPrefix(path, "/") {
		return ""
	}
	return path[:max(strings.LastIndexByte(path, '/'), 1)]
}
