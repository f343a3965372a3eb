//go:build linux

package soak

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// holdings are what an idle daemon must give back.
type holdings struct {
	Captures, Descriptors, Goroutines, Links, StateFiles int
	MapEntries                                           []string
}

var mapID = regexp.MustCompile(`map_id:\s+(\d+)`)

func measure(t *testing.T, lab *cluster.Cluster) (h holdings, heap int) {
	t.Helper()
	// The daemon sees no process outside the cluster, so it is asked from inside.
	const ask = `import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); s.sendall(b"op=status\0\0")
print(s.makefile().read().replace("\0", "\n"))`
	status := lab.Admin(t, "python3", "-c", ask, lab.Socket)
	number := func(key string) int {
		found := regexp.MustCompile(key + `=(\d+)`).FindStringSubmatch(status)
		if found == nil {
			t.Fatalf("no %s in %q", key, status)
		}
		n, _ := strconv.Atoi(found[1])
		return n
	}
	state, _ := os.ReadDir(lab.Socket + ".state")
	h = holdings{Captures: number("captures"), Goroutines: number("goroutines"), StateFiles: len(state)}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", lab.DaemonPID()))
	for _, path := range descriptors {
		info, _ := os.ReadFile(path)
		switch found := mapID.FindSubmatch(info); {
		case regexp.MustCompile(`link_id:`).Match(info):
			h.Links++
		case found != nil:
			id, _ := strconv.Atoi(string(found[1]))
			h.MapEntries = append(h.MapEntries, entriesOf(ebpf.MapID(id))...)
		}
		// Programs of an earlier daemon are kept for their statistics, once.
		if !regexp.MustCompile(`prog_type:`).Match(info) {
			h.Descriptors++
		}
	}
	return h, number("heap_bytes")
}

func entriesOf(id ebpf.MapID) (entries []string) {
	m, err := ebpf.NewMapFromID(id)
	if err != nil {
		return nil
	}
	defer m.Close()
	if m.Type() != ebpf.Hash && m.Type() != ebpf.ArrayOfMaps {
		return nil
	}
	for key, _ := m.NextKeyBytes(nil); key != nil; key, _ = m.NextKeyBytes(key) {
		// The last slot among the rings is no job's. The loader replaces its ring to wait for running programs, and keeps it.
		forBarrier := m.Type() == ebpf.ArrayOfMaps && binary.NativeEndian.Uint32(key) == m.MaxEntries()-1
		if value, _ := m.LookupBytes(key); value != nil && !forBarrier {
			entries = append(entries, fmt.Sprintf("%v: %x = %x", m, key, value))
		}
	}
	return entries
}

// settle waits until the daemon holds no more than it did.
func settle(t *testing.T, lab *cluster.Cluster, before holdings) (heap int) {
	t.Helper()
	for deadline := time.Now().Add(harness.Timeout); ; time.Sleep(200 * time.Millisecond) {
		now, heap := measure(t, lab)
		if now.Descriptors <= before.Descriptors && now.Goroutines <= before.Goroutines && now.Captures+len(now.MapEntries)+now.Links+now.StateFiles == 0 {
			t.Logf("idle: %+v, heap %.1f MiB", now, float64(heap)/(1<<20))
			return heap
		} else if time.Now().After(deadline) {
			t.Fatalf("the daemon began with %+v, and is left with %+v\n%s", before, now, lab.DaemonLog())
		}
	}
}
