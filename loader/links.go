package loader

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// linkTimeout limits the wait for the kernel to free a link.
const linkTimeout = 10 * time.Second

// attach attaches the programs, and pins them if there is a folder for that. If it fails, nothing stays attached or
// pinned. The caller holds mu.
func (t *Tracer) attach() error {
	// The kernel frees an unpinned link only after a delay, and a program must not be attached twice. So reuse such a
	// link if it is to one of our programs, and otherwise wait until it is gone.
	lingering := map[ebpf.ProgramID]link.Link{}
	defer func() {
		for _, l := range lingering {
			_ = l.Close()
		}
	}()
	for id, program := range t.lingering {
		if l, err := link.NewFromID(id); err == nil && t.inherited[program] == nil {
			lingering[program] = l
			continue
		} else if err == nil {
			_ = l.Close()
		}
		if err := awaitLinkGone(id); err != nil {
			return err
		}
	}
	for _, program := range t.programs {
		l, err := attachOrReuse(program, lingering)
		if err != nil {
			return errors.Join(fmt.Errorf("attaching %s: %w", program, err), t.detach())
		}
		t.links = append(t.links, l)
	}
	clear(t.lingering)
	if t.pins == "" {
		return nil
	}
	if err := t.pins.fill(t.maps, t.links, t.probes); err != nil {
		return errors.Join(err, t.detach())
	}
	return nil
}

func attachOrReuse(program *ebpf.Program, lingering map[ebpf.ProgramID]link.Link) (link.Link, error) {
	if len(lingering) > 0 {
		info, err := program.Info()
		if err != nil {
			return nil, err
		}
		if id, _ := info.ID(); lingering[id] != nil {
			defer delete(lingering, id)
			return lingering[id], nil
		}
	}
	for deadline := time.Now().Add(linkTimeout); ; time.Sleep(time.Millisecond) {
		// A link loses its id just before it is detached.
		l, err := link.AttachTracing(link.TracingOptions{Program: program})
		if !errors.Is(err, unix.EEXIST) || time.Now().After(deadline) {
			return l, err
		}
	}
}

// awaitLinkGone waits until the kernel has freed a link. It polls the list of link ids, because a dying link stays in
// that list after it can no longer be opened.
func awaitLinkGone(id link.ID) error {
	for deadline := time.Now().Add(linkTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		attr := struct{ after, next, flags uint32 }{after: uint32(id) - 1}
		_, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_GET_NEXT_ID, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
		if errno != 0 || attr.next != uint32(id) {
			return nil
		}
	}
	return fmt.Errorf("BPF link %d, of an earlier capture, is still attached: another process may hold it", id)
}

// detach undoes attach. The caller holds mu.
func (t *Tracer) detach() (err error) {
	if t.pins != "" {
		err = t.pins.clear()
		for _, l := range t.links {
			if info, err := l.Info(); err == nil {
				t.lingering[info.ID] = info.Program
			}
		}
	}
	t.inheritedProbes = nil
	return errors.Join(err, t.closeLinks())
}

// closeLinks closes the links in the reverse of the order in which they were attached.
func (t *Tracer) closeLinks() error {
	links := t.links
	t.links = nil
	slices.Reverse(links)
	return each(links, link.Link.Close)
}
