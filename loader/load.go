package loader

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// baseProgramNames are attached in this order: a program that ends something, such as a thread or a call, comes before
// the one that begins it, so that no end is missed.
var baseProgramNames = []string{
	baseProgOnExit, baseProgOnExec, baseProgOnNewThread, baseProgOnCgroupMove, baseProgOnSyscallExit, baseProgOnSyscallEntry,
}

// commandNames are the programs that are run from user space.
var commandNames = []string{baseProgAdopt, baseProgForget, baseProgFlushHere}

// compatArch is the 32-bit ABI that each supported kernel also serves.
var compatArch = map[string]string{"amd64": "386", "arm64": "arm"}

// object is a compiled object being loaded, a few programs at a time.
type object struct {
	spec     *ebpf.CollectionSpec
	kernel   *btf.Cache
	maps     map[string]*ebpf.Map
	pidLevel uint32
}

func (t *Tracer) load(config Config) error {
	o := &object{kernel: btf.NewCache(), maps: map[string]*ebpf.Map{}}
	t.maps = o.maps
	// A program that is run from user space may not call kernel functions, so those come from the base object.
	base, err := loadBase()
	if err != nil {
		return err
	}
	if config.PinDir != "" {
		t.pins = pins(filepath.Join(config.PinDir, pinName(base)))
		if t.foreign, err = t.pins.clearOthers(); err != nil {
			return err
		}
	}
	if err := o.start(base, t.pins); err != nil {
		return err
	}
	programs, err := o.load(commandNames...)
	if err != nil {
		return err
	}
	for i, name := range commandNames {
		t.commands[name] = programs[i]
	}
	if !t.pins.exist() {
		if err := t.freeAllSlots(); err != nil {
			return err
		}
	}

	t.probes = []string{ProbeSyscalls}
	if !slices.Contains(config.Disable, ProbeDirectReads) && o.kernelType("bpf_rdonly_cast", new(*btf.Func)) == nil {
		// If this kernel's verifier refuses the direct object, fall back to the base one.
		if t.programs, err = o.loadDirect(); err == nil {
			t.probes = append(t.probes, ProbeDirectReads)
		} else {
			t.missing[ProbeDirectReads] = refused(err)
		}
	}
	if t.programs == nil {
		o.spec = base
		if t.programs, err = o.load(baseProgramNames...); err != nil {
			return err
		}
	}
	t.loadTiers(o, config)
	if t.batches, err = t.maps[baseMapBatches].Memory(); err != nil {
		return err
	}
	t.table, err = t.maps[baseMapTasks].Memory()
	return err
}

// kernelType looks up a type or function in the kernel's BTF. typ points to a pointer to the kind that is wanted.
func (o *object) kernelType(name string, typ any) error {
	kernel, err := o.kernel.Kernel()
	if err != nil {
		return err
	}
	return kernel.TypeByName(name, typ)
}

func (o *object) use(spec *ebpf.CollectionSpec) {
	o.spec = spec
	spec.Maps[baseMapBatches].MaxEntries = uint32(ebpf.MustPossibleCPU()) * uint32(baseLaneLANE_COUNT)
}

// start makes or inherits the maps, which both objects share, and sets the constants.
func (o *object) start(spec *ebpf.CollectionSpec, pinned pins) (err error) {
	o.use(spec)
	inherit := pinned.exist()
	for name, m := range spec.Maps {
		switch {
		case isConstants(name):
		case inherit:
			o.maps[name], err = ebpf.LoadPinnedMap(pinned.path("maps", name), nil)
		default:
			o.maps[name], err = ebpf.NewMap(m)
		}
		if err != nil {
			return fmt.Errorf("map %s: %w", name, err)
		}
	}
	programs, err := o.load(baseProgOwnPidLevel)
	if err != nil {
		return err
	}
	o.pidLevel, err = programs[0].Run(nil)
	return errors.Join(err, programs[0].Close(), o.setConstants())
}

// loadDirect loads the direct object's version of the base programs.
func (o *object) loadDirect() ([]*ebpf.Program, error) {
	spec, err := loadDirect()
	if err != nil {
		return nil, err
	}
	o.use(spec)
	if err := o.setConstants(); err != nil {
		return nil, err
	}
	return o.load(baseProgramNames...)
}

func (o *object) setConstants() error {
	var specs [2][512]baseCallSpec
	for i, arch := range []string{runtime.GOARCH, compatArch[runtime.GOARCH]} {
		for number, spec := range syscallsByArch[arch] {
			specs[i][number] = spec
		}
	}
	return errors.Join(
		o.spec.Variables[baseVarCallSpecs].Set(&specs),
		o.spec.Variables[baseVarPidLevel].Set(o.pidLevel),
		o.spec.Variables[baseVarPageSize].Set(uint32(os.Getpagesize())))
}

// load loads all of the named programs or none.
func (o *object) load(names ...string) ([]*ebpf.Program, error) {
	spec := *o.spec
	spec.Programs = maps.Clone(spec.Programs)
	maps.DeleteFunc(spec.Programs, func(name string, _ *ebpf.ProgramSpec) bool { return !slices.Contains(names, name) })
	collection, err := ebpf.NewCollectionWithOptions(&spec, ebpf.CollectionOptions{MapReplacements: o.maps, Cache: o.kernel})
	if err != nil {
		return nil, err
	}
	defer collection.Close()
	programs := make([]*ebpf.Program, len(names))
	for i, name := range names {
		programs[i] = collection.DetachProgram(name)
	}
	return programs, nil
}
