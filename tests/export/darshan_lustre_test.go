//go:build linux

package export

import (
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestDarshanHasTheLayoutOfALustreFile(t *testing.T) {
	const mib = 1 << 20
	dir := harness.TempDir(t)
	file, err := os.Create(dir + "/0.iot")
	harness.Check(t, err)
	defer file.Close()
	w, err := tracelog.NewWriter(file, &tracelog.Header{Job: "42", Step: "0", Tasks: 1, Host: "node", Clock: tracelog.Clock{Wall: darshanEpoch}})
	harness.Check(t, err)
	target := &tracelog.File{Path: "/scratch/out", Mount: "/scratch", FSType: "lustre", ID: tracelog.FileID{Inode: 7}, BlockSize: 4096}
	for _, offset := range []int64{0, 2 * mib, 4*mib + 4096} {
		e := tracelog.NewEvent(tracelog.OpWrite, darshanEpoch+offset)
		e.File, e.Offset, e.Size, e.Bytes, e.Duration = target, offset, 2*mib, 2*mib, 1000
		harness.Check(t, w.Write(&e))
	}
	harness.Check(t, w.Close(&tracelog.Footer{End: darshanEpoch + 1e9, Layouts: []tracelog.Layout{{File: target.ID, Components: []tracelog.Component{
		{End: 2 * mib, StripeSize: mib, Targets: []uint32{5}, Pattern: 1, Flags: 0x10},
		{Start: 2 * mib, End: tracelog.None, StripeSize: 2 * mib, Targets: []uint32{3, 9}, Pattern: 1, Flags: 0x10, Pool: "ssd"},
	}}}}))

	log, text, _ := exportDarshan(t, harness.Logs(dir))
	sameInDarshan(t, "layouts", log.layouts, map[darshanKey]lustreRecord{{target.Path, 0}: {
		Components: []lustreComponent{
			{Size: mib, Count: 1, Flags: 0x10, End: 2 * mib},
			{Size: 2 * mib, Count: 2, Flags: 0x10, Start: 2 * mib, End: -1, Pool: [16]byte{'s', 's', 'd'}},
		},
		Targets: []int64{5, 3, 9},
	}})
	log.expect(t, target.Path, 0, "FILE_ALIGNMENT=2097152 FILE_NOT_ALIGNED=1")
	darshanSays(t, text, "stripe_ext: 2097152 - EOF, stripe_size: 2097152, stripe_count: 2, OSTs: 3 9\n", " [9] [3]\n")
}
