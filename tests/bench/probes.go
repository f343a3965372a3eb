//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// attachProbe attaches the programs of probe.bpf.c whose names have a prefix.
func (b *bench) attachProbe(prefix string) (collection *ebpf.Collection, detach func()) {
	spec, err := ebpf.LoadCollectionSpec(b.probes)
	harness.Check(b.t, err)
	maps.DeleteFunc(spec.Programs, func(name string, _ *ebpf.ProgramSpec) bool { return !strings.HasPrefix(name, prefix) })
	collection, err = ebpf.NewCollection(spec)
	harness.Check(b.t, err)
	var links []link.Link
	for _, program := range collection.Programs {
		l, err := link.AttachTracing(link.TracingOptions{Program: program})
		harness.Check(b.t, err)
		links = append(links, l)
	}
	return collection, func() {
		for _, l := range links {
			harness.Check(b.t, l.Close())
		}
		collection.Close()
	}
}

// startGated starts a command that waits, before its exec, until release is called.
func (b *bench) startGated(argv []string) (p *harness.Process, pid int, release func()) {
	cmd := command(slices.Concat([]string{"sh", "-c", `read -r _; exec "$@"`, "sh"}, argv)...)
	gate, err := cmd.StdinPipe()
	harness.Check(b.t, err)
	p = harness.Start(b.t, cmd)
	return p, cmd.Process.Pid, func() {
		_, err := io.WriteString(gate, "\n")
		harness.Check(b.t, err)
	}
}

func (b *bench) bareProbe(w workload, argv []string, witnesses int) timing {
	probe, detach := b.attachProbe("bare_")
	defer detach()
	reader, err := ringbuf.NewReader(probe.Maps["ring"])
	harness.Check(b.t, err)
	defer reader.Close()
	seen := make(chan int)
	go func() { seen <- countRecords(reader, w.witness.number) }()

	p, pid, release := b.startGated(argv)
	harness.Check(b.t, probe.Maps["calls"].Put(uint32(pid), [2]uint64{}))
	start := time.Now()
	release()
	took := b.await(p, start)
	harness.Check(b.t, reader.Flush())
	b.requireSeen("the bare probe", w, <-seen, witnesses)
	return took
}

// countRecords polls a ring until it is flushed.
func countRecords(reader *ringbuf.Reader, syscall uint64) (count int) {
	const numberAt = 24
	var record ringbuf.Record
	for {
		reader.SetDeadline(time.Now().Add(50 * time.Millisecond))
		err := reader.ReadInto(&record)
		for ; err == nil; err = reader.ReadInto(&record) {
			if binary.NativeEndian.Uint64(record.RawSample[numberAt:]) == syscall {
				count++
			}
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return count
		}
	}
}
