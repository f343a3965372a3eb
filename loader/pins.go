package loader

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// pinVersion goes up when maps or records keep their layout and change their meaning.
const pinVersion = 1

// pinName is shared by the releases that can take over each other's maps, links and rings.
func pinName(spec *ebpf.CollectionSpec) string {
	layout := crc32.NewIEEE()
	for _, name := range slices.Sorted(maps.Keys(spec.Maps)) {
		if m := spec.Maps[name]; !isConstants(name) && name != baseMapBatches {
			fmt.Fprint(layout, name, int(m.Type), m.KeySize, m.ValueSize, m.MaxEntries, m.Flags)
		}
	}
	for _, record := range []any{baseTask{}, baseThread{}, baseRequest{}, baseBatch{}, baseNameHead{}, baseMountTable{}, baseStackRecord{}, baseUnattributed{}} {
		fmt.Fprintf(layout, "%#v", record)
	}
	return fmt.Sprintf("v%d-%08x", pinVersion, layout.Sum32())
}

func isConstants(mapName string) bool { return strings.HasPrefix(mapName, ".") }

// pins is the folder that holds the maps and links while any task is open. It is there whole or not at all.
type pins string

func (p pins) path(parts ...string) string {
	return filepath.Join(append([]string{string(p)}, parts...)...)
}

// spare is where the folder is while it is being filled or emptied.
func (p pins) spare() pins { return p + "-spare" }

// clearOthers drops what was left by a release with another layout, or halfway.
func (p pins) clearOthers() (foreign bool, err error) {
	parent := filepath.Dir(string(p))
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	for _, entry := range entries {
		if path := filepath.Join(parent, entry.Name()); path != string(p) {
			foreign = foreign || path != string(p.spare())
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	_ = os.Remove(parent) // if that leaves it empty
	return foreign, err
}

func (p pins) fill(objects map[string]*ebpf.Map, links []link.Link, probes []string) error {
	spare := p.spare()
	var errs []error
	for _, folder := range []string{"maps", "links", "probes"} {
		errs = append(errs, os.MkdirAll(spare.path(folder), 0o700))
	}
	for i, probe := range probes {
		errs = append(errs, os.Mkdir(spare.path("probes", fmt.Sprintf("%02d_%s", i, probe)), 0o700))
	}
	for name, m := range objects {
		errs = append(errs, pin(m, spare.path("maps", name)))
	}
	for i, l := range links {
		errs = append(errs, pin(l, spare.path("links", fmt.Sprintf("%02d", i))))
	}
	if err := cmp.Or(errs...); err != nil {
		return errors.Join(fmt.Errorf("pinning in %s: %w", p, err), os.RemoveAll(string(spare)))
	}
	return os.Rename(string(spare), string(p))
}

// pin first makes the library forget the object's last pin, which it would otherwise try to move.
func pin(object interface {
	Pin(string) error
	Unpin() error
}, path string) error {
	if err := object.Unpin(); err != nil {
		return err
	}
	return object.Pin(path)
}

func (p pins) clear() error {
	if err := os.Rename(string(p), string(p.spare())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(filepath.Dir(string(p)))
}

func (p pins) exist() bool {
	_, err := os.Stat(string(p))
	return p != "" && err == nil
}

func (p pins) links() (links []link.Link, err error) {
	entries, err := os.ReadDir(p.path("links"))
	for _, entry := range entries {
		l, err := link.LoadPinnedLink(p.path("links", entry.Name()), nil)
		if err != nil {
			return links, err
		}
		links = append(links, l)
	}
	return links, err
}

func (p pins) probes() (probes []string, err error) {
	entries, err := os.ReadDir(p.path("probes"))
	for _, entry := range entries {
		_, probe, _ := strings.Cut(entry.Name(), "_")
		probes = append(probes, probe)
	}
	return probes, err
}
