//go:build linux

package loader

import (
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// structIn returns a struct of the object, for a test to change.
func structIn(t *testing.T, spec *ebpf.CollectionSpec, name string) *btf.Struct {
	t.Helper()
	var found *btf.Struct
	var visit func(btf.Type)
	visit = func(typ btf.Type) {
		var members []btf.Member
		switch typ := btf.UnderlyingType(typ).(type) {
		case *btf.Struct:
			if members = typ.Members; typ.Name == name {
				found = typ
			}
		case *btf.Union:
			members = typ.Members
		case *btf.Array:
			visit(typ.Type)
		}
		for _, member := range members {
			visit(member.Type)
		}
	}
	for _, m := range spec.Maps {
		visit(m.Value)
	}
	if found == nil {
		t.Fatalf("no map's value holds a struct %s", name)
	}
	return found
}

func TestPinNameIgnoresNamesAndGrouping(t *testing.T) {
	spec := parse(t, loadBase)
	want := pinName(spec)

	origin := structIn(t, spec, "origin")
	origin.Name = "source"
	for i := range origin.Members {
		origin.Members[i].Name += "_renamed"
	}
	gap := structIn(t, spec, "gap")
	first, last := gap.Members[1], gap.Members[2]
	span := &btf.Struct{Name: "span", Size: 16, Members: []btf.Member{{Type: first.Type}, {Type: last.Type, Offset: 64}}}
	gap.Members = []btf.Member{gap.Members[0], {Name: "span", Type: span, Offset: first.Offset}}

	if got := pinName(spec); got != want {
		t.Errorf("the name changed from %s to %s, so an upgrade would end running captures", want, got)
	}
}

func TestPinNameFollowsTheLayout(t *testing.T) {
	type edit func(*ebpf.CollectionSpec)
	edits := map[string]edit{
		"a map's size":   func(s *ebpf.CollectionSpec) { s.Maps[baseMapSpill].MaxEntries++ },
		"a map's type":   func(s *ebpf.CollectionSpec) { s.Maps[baseMapSpill].Type = ebpf.LRUHash },
		"a map's flags":  func(s *ebpf.CollectionSpec) { s.Maps[baseMapThreads].Flags = 0 },
		"a map's name":   func(s *ebpf.CollectionSpec) { s.Maps["spill2"] = s.Maps[baseMapSpill]; delete(s.Maps, baseMapSpill) },
		"a field's size": func(s *ebpf.CollectionSpec) { structIn(t, s, "gap").Members[0].Type = &btf.Int{Size: 4} },
		"a field's sign": func(s *ebpf.CollectionSpec) {
			structIn(t, s, "gap").Members[0].Type = &btf.Int{Size: 8, Encoding: btf.Signed}
		},
	}
	for _, record := range []string{
		"event", "batch", "name_head", "mount_table", "stack_record", "file_counter", "task", "thread", "request",
	} {
		edits["an offset in "+record] = func(s *ebpf.CollectionSpec) { structIn(t, s, record).Members[1].Offset += 8 }
	}
	before := pinName(parse(t, loadBase))
	for what, apply := range edits {
		spec := parse(t, loadBase)
		if apply(spec); pinName(spec) == before {
			t.Errorf("the name stays the same when %s changes", what)
		}
	}
}
