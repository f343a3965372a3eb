package analysis

import (
	"bytes"
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Older logs have a figure for every file system, and FUSE's subtype only in their list of mounts.
func TestStorageIsKnownByTheTypeOfFileSystem(t *testing.T) {
	var log bytes.Buffer
	w, err := tracelog.NewWriter(&log, &tracelog.Header{Tasks: 1, Mounts: []tracelog.Mount{{Point: "/daos", FSType: "fuse.daos"}}})
	must(t, err)
	for i, f := range []tracelog.File{{Mount: "/lustre", FSType: "lustre"}, {Mount: "/daos", FSType: "fuse"}, {Mount: "/local", FSType: "xfs"},
		{Mount: "/home", FSType: "nfs", Flags: tracelog.StorageUncounted}} {
		e := did(tracelog.OpRead, f.Mount+"/file", 1, int64(400-100*i))
		e.File.Mount, e.File.FSType, e.File.Flags, e.Storage = f.Mount, f.FSType, f.Flags, 0
		must(t, w.Write(&e))
	}
	must(t, w.Write(new(failed(tracelog.OpOpen, "/daos/missing"))))
	must(t, w.Close(&tracelog.Footer{}))
	path := t.TempDir() + "/a.iot"
	must(t, os.WriteFile(path, log.Bytes(), 0o600))

	s := summarize(t, ByBytes, 0, path)
	equal(t, []Name{"lustre", "fuse.daos", "xfs", "nfs"}, Map(s.Mounts, func(m *Mount) Name { return m.FSType }))
	equal(t, []bool{false, false, true, false}, Map(s.Mounts, func(m *Mount) bool { return m.Storage.Known() }))
	equal(t, false, s.Total.Storage.Known())
}
