package loader

import (
	"errors"
	"runtime"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// The names of probes in [Tracer.Probes].
const (
	// ProbeSyscalls is the base: the system call, scheduler and cgroup tracepoints.
	ProbeSyscalls = "syscalls"
	// ProbeDirectReads is a cheaper way to read kernel memory. It changes no result.
	ProbeDirectReads = "direct-reads"
	// ProbeURing sees io_uring's requests.
	ProbeURing = "io_uring"
	// ProbeFentryFaults sees every page fault on a mapped file, with its time.
	ProbeFentryFaults = "fentry-faults"
	// ProbeFilemap sees the page faults that the page cache serves.
	ProbeFilemap = "filemap"
	// ProbeFaultTimes gives the faults of ProbeFilemap their time, and what they fetched from storage.
	ProbeFaultTimes = "fault-times"
	// ProbeFentryAIO sees libaio's requests complete.
	ProbeFentryAIO = "fentry-aio"
	// ProbeExecCloses sees the files that an exec closes, through a tracepoint.
	ProbeExecCloses = "exec-closes"
	// ProbeFentryExecCloses sees the same on kernels without that tracepoint.
	ProbeFentryExecCloses = "fentry-exec-closes"
)

// tier is an optional probe. Its programs are loaded on their own, so that the others still work if the kernel refuses
// them.
type tier struct {
	name     string
	programs []string // in the order to attach them
	unless   string   // an earlier, better tier that makes this one unnecessary
	needs    string   // an earlier tier that this one adds to
	prepare  func(*object) error
}

var tiers = []tier{
	{name: ProbeURing, programs: []string{baseProgOnUringComplete, baseProgOnUringHandover, baseProgOnUringSubmit}, prepare: chooseURingHooks},
	{name: ProbeFentryFaults, programs: []string{baseProgOnFaultExit, baseProgOnFaultEntry}},
	{name: ProbeFilemap, programs: []string{baseProgOnCacheFault, baseProgOnFaultAround}, unless: ProbeFentryFaults},
	{name: ProbeFaultTimes, programs: faultTimePrograms(), needs: ProbeFilemap},
	{name: ProbeFentryAIO, programs: []string{baseProgOnAioComplete}},
	{name: ProbeExecCloses, programs: []string{baseProgOnPrepareExec}},
	{name: ProbeFentryExecCloses, programs: []string{baseProgOnBeginExec}, unless: ProbeExecCloses},
}

// faultTimePrograms leaves out the tracepoint at the start of a fault where the architecture has none.
func faultTimePrograms() []string {
	programs := []string{baseProgOnPagesMapped, baseProgOnSwitch}
	if runtime.GOARCH == "amd64" {
		programs = append(programs, baseProgOnUserFault)
	}
	return programs
}

// OptionalProbes returns the names that [Config.Disable] accepts.
func OptionalProbes() []string {
	names := []string{ProbeDirectReads}
	for _, tier := range tiers {
		names = append(names, tier.name)
	}
	return names
}

func (t *Tracer) loadTiers(o *object, config Config) {
	for _, tier := range tiers {
		if slices.Contains(config.Disable, tier.name) || slices.Contains(t.probes, tier.unless) ||
			tier.needs != "" && !slices.Contains(t.probes, tier.needs) {
			continue
		}
		programs, err := tier.load(o)
		if err != nil {
			t.missing[tier.name] = refused(err)
			continue
		}
		t.programs = append(t.programs, programs...)
		t.probes = append(t.probes, tier.name)
	}
}

func (tier tier) load(o *object) ([]*ebpf.Program, error) {
	if tier.prepare != nil {
		if err := tier.prepare(o); err != nil {
			return nil, err
		}
	}
	programs, err := o.load(tier.programs...)
	if err != nil {
		return nil, err
	}
	// Some kernels, such as 6.1 on arm64, load an fentry program and then cannot attach it.
	if o.spec.Programs[tier.programs[0]].AttachType == ebpf.AttachTraceRawTp {
		return programs, nil
	}
	l, err := link.AttachTracing(link.TracingOptions{Program: programs[0]})
	if err != nil {
		return nil, errors.Join(err, each(programs, (*ebpf.Program).Close))
	}
	return programs, l.Close()
}

// chooseURingHooks picks io_uring's tracepoints by their prototypes. The kernel's version would not do, since
// distributions backport io_uring.
func chooseURingHooks(o *object) error {
	for _, name := range []string{"io_uring_submit_req", "io_uring_submit_sqe"} {
		if o.takesRequest(name) && o.takesRequest("io_uring_queue_async_work") {
			o.spec.Programs[baseProgOnUringSubmit].AttachTo = name
			return nil
		}
	}
	if errors.Is(o.kernelType("io_ring_ctx", new(*btf.Struct)), btf.ErrNotFound) {
		return refusal{ErrNoURing, ebpf.ErrNotSupported}
	}
	return refusal{ErrOldURing, ebpf.ErrNotSupported}
}

// takesRequest reports whether a tracepoint's first argument is an io_uring request.
func (o *object) takesRequest(tracepoint string) bool {
	var hook *btf.Typedef
	if o.kernelType("btf_trace_"+tracepoint, &hook) != nil {
		return false
	}
	pointee := func(t btf.Type) btf.Type {
		if pointer, ok := btf.As[*btf.Pointer](t); ok {
			return pointer.Target
		}
		return &btf.Void{}
	}
	// The first parameter is the tracepoint's private data.
	prototype, ok := pointee(hook).(*btf.FuncProto)
	return ok && len(prototype.Params) > 1 && pointee(prototype.Params[1].Type).TypeName() == "io_kiocb"
}
