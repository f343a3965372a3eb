package loader

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// pinVersion must go up when a map or record changes its meaning but not its layout: for example when two fields of the
// same type trade places, or the values of an enum change.
const pinVersion = 1

// pinName names the folder of pins. Releases that agree on it can take over each other's maps, links and rings.
//
// It depends on the maps' names and parameters and on the layout of their keys and values, but not on what types and
// fields are called. That covers the records in the rings too, since each kind is part of some map's value.
func pinName(spec *ebpf.CollectionSpec) string {
	layout := crc32.NewIEEE()
	for _, name := range slices.Sorted(maps.Keys(spec.Maps)) {
		if m := spec.Maps[name]; !isConstants(name) {
			fmt.Fprintln(layout, name, int(m.Type), m.KeySize, m.ValueSize, m.MaxEntries, m.Flags)
			writeLayout(layout, m.Key, 0)
			writeLayout(layout, m.Value, 0)
		}
	}
	return fmt.Sprintf("v%d-%08x", pinVersion, layout.Sum32())
}

// writeLayout lists the offset, size and signedness of each number in a type that begins at an offset.
func writeLayout(w io.Writer, t btf.Type, at btf.Bits) {
	var members []btf.Member
	switch t := btf.UnderlyingType(t).(type) {
	case *btf.Struct:
		members = t.Members
	case *btf.Union:
		members = t.Members
	case *btf.Array:
		size, _ := btf.Sizeof(t.Type) // an element always has a size
		for i := range btf.Bits(t.Nelems) {
			writeLayout(w, t.Type, at+i*btf.Bits(size)*8)
		}
	case *btf.Int:
		fmt.Fprintln(w, at, t.Size, int(t.Encoding))
	case *btf.Enum:
		fmt.Fprintln(w, at, t.Size, t.Signed)
	}
	for _, member := range members {
		writeLayout(w, member.Type, at+member.Offset)
	}
}

func isConstants(mapName string) bool { return strings.HasPrefix(mapName, ".") }

// pins is the folder that holds the maps and links while any task is open. It is renamed into and out of place, so it
// is either complete or absent.
type pins string

func (p pins) path(parts ...string) string {
	return filepath.Join(append([]string{string(p)}, parts...)...)
}

// spare is the folder's temporary name while it is being filled or emptied.
func (p pins) spare() pins { return p + "-spare" }

// clearOthers removes the pins of releases with another layout, and any half-made folder. It reports whether there were
// any of the first kind.
func (p pins) clearOthers() (foreign bool, err error) {
	parent := filepath.Dir(string(p))
	entries, err := os.ReadDir(parent)
	err = ignore(err, fs.ErrNotExist)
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

// pin unpins first, because the library would otherwise try to move the object's previous pin, which is gone.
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
	if err := os.Rename(string(p), string(p.spare())); ignore(err, fs.ErrNotExist) != nil {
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
