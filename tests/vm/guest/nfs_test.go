//go:build linux && guest

package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestNFS(t *testing.T) {
	t.Run("4.2", func(t *testing.T) {
		mount := mountNFS(t, "nfs4")
		t.Run("bytes", func(t *testing.T) { bytesAreExact(t, mount, "nfs4") })
		t.Run("stalled server", func(t *testing.T) { stalledCallIsInFlight(t, mount) })
	})
	t.Run("3", func(t *testing.T) {
		mount := mountNFS(t, "nfs")
		t.Run("bytes", func(t *testing.T) { bytesAreExact(t, mount, "nfs") })
		t.Run("append after a truncation elsewhere", func(t *testing.T) { appendsAtTheTrueEnd(t, mount) })
	})
}

func appendsAtTheTrueEnd(t *testing.T, mount string) {
	file, err := os.OpenFile(mount+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	harness.Check(t, err)
	defer file.Close()
	cmd, logs := harness.Shared(t).Prepare(t, "/", "", workload(t, "write-fd 3 1 9000 + say ready + gate + write-fd 3 1 10")...)
	cmd.ExtraFiles = []*os.File{file}
	gate, err := cmd.StdinPipe()
	harness.Check(t, err)
	process := harness.Start(t, cmd)
	process.AwaitOutput(t, "ready")
	harness.Check(t, os.Truncate(export+"/log", 0))
	_, err = fmt.Fprintln(gate)
	harness.Check(t, err)
	process.Succeed(t)

	onServer, err := os.Stat(export + "/log")
	harness.Check(t, err)
	equal(t, "size on the server", onServer.Size(), 10)
	equal(t, "the second write's offset", logs.Events(t).Under(mount).Op("write")[1].Offset, 0)
}

func bytesAreExact(t *testing.T, mount, fsType string) {
	t.Cleanup(func() { harness.Check(t, errors.Join(os.Remove(mount+"/in"), os.Remove(mount+"/out"))) })
	const count, size = 64, 16384
	// Made behind the client's back, so that none of it is in the client's cache.
	harness.MakeFile(t, export, "in", count*size)
	// Written back later, the file would seem changed, and the client would fetch parts of it twice.
	unix.Sync()
	logs, _ := harness.Shared(t).Trace(t, mount, "",
		workload(t, fmt.Sprintf("read in %d %d + write out %[1]d %[2]d + append out 1 7", count, size))...)

	onServer, err := os.Stat(export + "/out")
	harness.Check(t, err)
	equal(t, "size on the server", onServer.Size(), count*size+7)
	report := logs.CompleteReport(t)
	for _, want := range []harness.FileTotals{
		{Path: mount + "/in", Opens: 1, Reads: count, BytesRead: count * size},
		{Path: mount + "/out", Opens: 2, Writes: count + 1, BytesWritten: onServer.Size()},
	} {
		equal(t, "totals", report.File(want.Path), want)
	}
	events := logs.Events(t).Under(mount)
	for _, e := range events {
		if e.Mount != mount || e.FSType != fsType {
			t.Fatalf("want %s at %s, got %+v", fsType, mount, e)
		}
	}
	for _, op := range []string{"read", "write"} {
		for i, e := range events.Op(op) {
			equal(t, "offset of a "+op, e.Offset, int64(i)*size)
		}
	}
	var fetched int64
	for _, e := range transfers(t, logs, "read", mount+"/in") {
		fetched += e.Storage
	}
	want := fetchedByProc(t, mount+"/in")
	equal(t, "bytes fetched from the server", fetched, want)
	text := logs.Read(t, "report", "--path", mount).Stdout
	equal(t, "the report calls the cache not known, or the reads not cached",
		[]bool{strings.Contains(text, "not known on nfs"), strings.Contains(text, " 0% cached")}, []bool{want == 0, want == count*size})
	if want != 0 {
		equal(t, "bytes that /proc counts", want, count*size)
	}
}

// fetchedByProc returns what the kernel charges for a cold read of a file: on some, nothing.
func fetchedByProc(t *testing.T, path string) (bytes int64) {
	t.Helper()
	file, err := os.Open(path)
	harness.Check(t, err)
	defer file.Close()
	harness.Check(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	const script = `cat "$0" >/dev/null; sed -n 's/^read_bytes://p' /proc/$$/io`
	_, err = fmt.Sscan(harness.Start(t, exec.Command("sh", "-c", script, path)).Succeed(t).Stdout, &bytes)
	harness.Check(t, err)
	return bytes
}

func stalledCallIsInFlight(t *testing.T, mount string) {
	const threshold = 10 * time.Second
	path := mount + "/stalled"
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o644)
	harness.Check(t, err)
	cmd, logs := harness.Shared(t).Prepare(t, "/", "", workload(t, "say ready + gate + write-fd 3 1 4096")...)
	cmd.ExtraFiles = []*os.File{file}
	gate, err := cmd.StdinPipe()
	harness.Check(t, err)
	process := harness.Start(t, cmd)
	// Closing waits for the file's writes, so any command started while this was open would hang in its exec.
	harness.Check(t, file.Close())
	process.AwaitOutput(t, "ready")
	resume := stallServer(t)
	_, err = fmt.Fprintln(gate)
	harness.Check(t, err)

	var hanging []transfer
	harness.Await(t, "the write in flight", func() bool {
		time.Sleep(2 * time.Second)
		hanging = transfers(t, logs, "write", path)
		return len(hanging) > 0
	})
	if e := hanging[0]; process.Ended() || len(hanging) != 1 || !e.InFlight || e.Size != 4096 || e.Bytes != 0 || e.FSType != "nfs4" {
		t.Fatalf("want one write of 4096 bytes in flight on nfs4, got %+v", hanging)
	}
	resume()
	process.Succeed(t)

	events := transfers(t, logs, "write", path)
	if len(events) != 2 || events[1].InFlight || events[1].Bytes != 4096 || events[1].Duration < threshold {
		t.Errorf("want the write in flight, then its end after more than %v; got %+v", threshold, events)
	}
	equal(t, "totals", logs.CompleteReport(t).File(path), harness.FileTotals{Path: path, Writes: 1, BytesWritten: 4096})
}

type transfer struct {
	Op, Path, FSType string
	Size, Bytes      int64
	Storage          int64         `json:"storage_bytes"`
	Duration         time.Duration `json:"dur_ns"`
	InFlight         bool          `json:"in_flight"`
}

func transfers(t *testing.T, logs harness.Logs, op, path string) (found []transfer) {
	t.Helper()
	for line := range strings.Lines(logs.EventsJSON(t)) {
		var e transfer
		harness.Check(t, json.Unmarshal([]byte(line), &e))
		if e.Op == op && e.Path == path {
			found = append(found, e)
		}
	}
	return found
}
