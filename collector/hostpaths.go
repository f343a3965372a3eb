package collector

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
)

// place is where a mount's root, or a file, lies in its file system. It is saved state: see package state.
type place struct {
	Point string // where it is mounted
	Tree  uint64 // stands for the file system; 0 if that is not known
	Path  string // from the top of the file system
	Inode uint64
}

// mountTable is the mounts inside a task's container, and those of its launcher outside it.
// Parents come before their children.
type mountTable struct{ Inside, Outside []*place }

// joinLeafFirst makes a path of components that each end in NUL. The root is "".
func joinLeafFirst(text []byte) string {
	components := bytes.Split(text, []byte{0})
	slices.Reverse(components)
	return string(bytes.Join(components, []byte("/")))
}

func (t *fileTable) learnPlace(p *loader.Place) *file {
	f := t.get(p.ID)
	f.place, f.saved = &place{Point: joinLeafFirst(p.Point), Tree: p.Tree, Path: joinLeafFirst(p.Path), Inode: p.Inode}, false
	return f
}

// learnMounts returns nil if a place is missing: any path might lie on that mount.
func (t *fileTable) learnMounts(m *loader.Mounts) *file {
	places := make([]*place, len(m.Places))
	for i, id := range m.Places {
		if places[i] = t.get(id).place; places[i] == nil {
			return nil
		}
	}
	f := t.get(m.ID)
	f.mounts, f.saved = &mountTable{places[:m.Inside], places[m.Inside:]}, false
	t.learned += len(places) / 32 // 32 entries take about as much memory as a name
	return f
}

// holding returns the mount that a path is on, and the rest of the path. A later mount hides those before it.
func holding(mounts []*place, path string) (mount *place, rest string) {
	for _, mount := range slices.Backward(mounts) {
		if rest, ok := below(path, mount.Point); ok {
			return mount, rest
		}
	}
	return nil, ""
}

// below returns the part of path below folder. In both, "" stands for the root.
func below(path, folder string) (rest string, ok bool) {
	if folder == "" || options.Within(path, folder) {
		return path[len(folder):], true
	}
	return "", false
}

// hostPath translates a path inside the container. It returns "" if the path is the same outside, or cannot be reached.
func (m *mountTable) hostPath(path string) string {
	if outside, same := m.translate(path); !same {
		return outside
	}
	return ""
}

// outside returns the launcher's path for a path of the task, if it has one. m is nil outside a container.
func (m *mountTable) outside(path string) (_ string, reachable bool) {
	if m != nil {
		path, _ = m.translate(path)
	}
	return path, path != ""
}

func (m *mountTable) translate(path string) (outside string, same bool) {
	trimmed := strings.TrimSuffix(path, "/")
	mount, rest := holding(m.Inside, trimmed)
	if mount == nil {
		return "", false
	}
	if twin, other := holding(m.Outside, trimmed); twin != nil && twin.Tree == mount.Tree && twin.Path+other == mount.Path+rest {
		return path, true
	}
	return m.reach(mount.Tree, mount.Path+rest), false
}

// reach returns the launcher's path to a place, or "". If there are several, it uses the mount whose root is
// closest to the place, because that is usually the one that the site intends for its users.
func (m *mountTable) reach(tree uint64, path string) (found string) {
	var closest *place
	for _, mount := range m.Outside {
		if mount.Tree != tree || tree == 0 || closest != nil && len(mount.Path) <= len(closest.Path) {
			continue
		}
		if rest, ok := below(path, mount.Path); ok {
			if visible, _ := holding(m.Outside, mount.Point+rest); visible == mount {
				closest, found = mount, cmp.Or(mount.Point+rest, "/")
			}
		}
	}
	return found
}
