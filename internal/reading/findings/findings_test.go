package findings

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func probing(format string) func(*task, int) {
	return func(k *task, i int) { k.do(tracelog.OpOpen, fmt.Sprintf(format, i)).Errno = enoent }
}

func TestCountThresholds(t *testing.T) {
	for _, c := range []struct {
		id    string
		least int
		each  func(k *task, i int)
	}{
		{"small-reads", 1000, func(k *task, i int) { k.read(i*4096, 4096) }},
		{"small-writes", 1000, func(k *task, i int) { k.write(i, 1) }},
		{"random-access", 501, func(k *task, i int) { k.read((i+9)*(i+9)*4096, 4096) }},
		{"misaligned-access", 500, func(k *task, i int) { k.write(1+i*4096, 4096) }},
		{"repeated-reads", 501, func(k *task, _ int) { k.read(0, 100) }},
		{"repeated-reads", 17, func(k *task, _ int) { k.read(0, mib) }},
		{"fsync-per-write", 100, func(k *task, i int) { k.write(i, 1); k.do(tracelog.OpSync, "/s/f") }},
		{"open-close-churn", 500, func(k *task, _ int) { k.do(tracelog.OpOpen, "/s/f"); k.read(0, 10) }},
		{"metadata-storm", 1000, func(k *task, _ int) { k.do(tracelog.OpStat, "/s/f") }},
		{"metadata-storm", 1000, func(k *task, _ int) { k.do(tracelog.OpOpen, "/s/f").Errno = 13 }},
		{"failed-lookups", 500, probing("/s/%d")},
		{"python-import-storm", 500, probing("/s/%d/__init__.py")},
		{"library-search-storm", 500, probing("/s/%d/libm.so.6")},
		{"many-small-files", 1000, func(k *task, i int) {
			name := "/s/" + strconv.Itoa(i)
			k.do(tracelog.OpOpen, name)
			k.move(tracelog.OpRead, name, 0, 64<<10-1)
		}},
	} {
		expect(t, "below "+c.id, repeat(t, c.least-1, c.each))
		expect(t, "at "+c.id, repeat(t, c.least, c.each), c.id)
	}
}

func TestSizesAndShares(t *testing.T) {
	expect(t, "just over small", repeat(t, 2000, func(k *task, i int) { k.read(i*4097, 4097) }))
	expect(t, "backwards", repeat(t, 2000, func(k *task, i int) { k.read((2000-i)*mib, 8192) }))
	expect(t, "large and random", repeat(t, 2000, func(k *task, i int) { k.read(i*i*mib, mib) }))
	expect(t, "64 threads", repeat(t, 6400, func(k *task, i int) { k.read(i%64*(i%64)*mib+i/64*8192, 8192).TID = int32(i % 64) }))
	expect(t, "reading back", repeat(t, 600, func(k *task, _ int) { k.write(0, mib); k.read(0, mib) }))
	expect(t, "under a tenth", repeat(t, 10001, func(k *task, i int) {
		if i < 1000 {
			k.read(i, 1)
		} else {
			k.move(tracelog.OpRead, "/s/big", i*mib, mib)
		}
	}))
	expect(t, "a little in each task", judgeJob(t, 100, func(k *task, _ int) {
		for i := range 199 {
			probing("/s/%d")(k, i)
		}
	}))
}

func TestMissingEventsMakeNoPattern(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	expect(t, "a sample of a sequence", repeat(t, 100000, func(k *task, i int) {
		k.hidden = func(int, *tracelog.Event) bool { return random.IntN(50) != 0 }
		k.read(i*8192, 8192)
	}))
}

func TestRankedByStake(t *testing.T) {
	expect(t, "two causes", repeat(t, 2000, func(k *task, i int) {
		k.read(i, 1)
		k.move(tracelog.OpWrite, "/s/out", i, 1).Duration = time.Millisecond
	}), "small-writes", "small-reads")
}

func TestOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(k *task, number int)
		want    bool
	}{
		"across nodes":    {func(k *task, n int) { k.id.Device = uint32(n) }, true},
		"node-local":      {func(k *task, n int) { k.fsType, k.id.Generation = "xfs", uint32(n) }, false},
		"node-local FUSE": {func(k *task, _ int) { k.fsType, k.id.Generation = "fuse.bindfs", 1 }, false},
		"shared FUSE":     {func(k *task, n int) { k.fsType, k.id.Inode = "fuse.daos", uint64(n) }, true},
		"recreated":       {func(k *task, n int) { k.id.Inode = uint64(n) }, false},
		"different steps": {func(k *task, n int) { k.step = strconv.Itoa(n) }, false},
		"append":          {func(k *task, _ int) { k.do(tracelog.OpOpen, "/s/f").Arg = 1 | oAppend }, false},
		"open not seen": {func(k *task, _ int) {
			k.do(tracelog.OpOpen, "/s/f").Arg = 1 | oAppend
			k.hidden = func(i int, _ *tracelog.Event) bool { return i == 0 }
		}, false},
	} {
		found := judgeJob(t, 2, func(k *task, n int) { c.prepare(k, n); k.write(0, 100) })
		if (len(found) == 1) != c.want || c.want && found[0].Path != "/s/f" {
			t.Errorf("%s: %+v", name, found)
		}
	}
	expect(t, "uncertain", judgeJob(t, 2, func(k *task, _ int) { k.write(0, 100).Flags = tracelog.OffsetUncertain }))
}

func TestOverlapAgreesWithAByteMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var writers [300]uint8
		found := judgeJob(t, 3, func(k *task, n int) {
			for range 5 {
				start, length := random.IntN(250), 1+random.IntN(40)
				k.write(start, length)
				for i := range length {
					writers[start+i] |= 1 << n
				}
			}
		})
		var want, got float64
		for _, w := range writers {
			if w&(w-1) != 0 {
				want++
			}
		}
		if len(found) > 0 {
			got = found[0].Evidence["bytes"]
		}
		if got != want {
			t.Fatalf("%v bytes overlap, not %v", want, got)
		}
	}
}

func TestFullWriteMapStillFindsOverlap(t *testing.T) {
	m := writeMap{hasRanks: map[int32]bool{}}
	for log := range int32(2) {
		m.hasRanks[log] = false
		for i := range int64(maxExtents) {
			m.add(extent{1, i * 8192, i*8192 + 1, writer{log, tracelog.None}})
		}
	}
	kept := len(m.extents)
	if byPath, _ := m.overlaps(); kept >= maxExtents || kept == 0 || byPath[0] != int64(kept/2) {
		t.Errorf("%d extents kept, of which %d overlap", kept, byPath[0])
	}
}

func TestBalance(t *testing.T) {
	writing := func(cut bool, bytes ...int) []analysis.Finding {
		return judgeJob(t, len(bytes), func(k *task, n int) { k.cut = cut && n > 0; k.write(n<<30, bytes[n]) })
	}
	expect(t, "alone", writing(false, 8*mib, 0, 0), "one-rank-io")
	expect(t, "too little", writing(false, 8*mib-1, 0, 0))
	expect(t, "the others' logs are cut", writing(true, 8*mib, 0, 0))
	expect(t, "four times", writing(false, 16*mib, 4*mib, 4*mib), "straggler")
	expect(t, "under four times", writing(false, 16*mib-1, 4*mib, 4*mib))
	expect(t, "aggregators", writing(false, 16*mib, mib, 16*mib, mib))
	waiting := func(d time.Duration) []analysis.Finding {
		return judgeJob(t, 4, func(k *task, n int) { k.do(tracelog.OpLock, "/s/f").Duration += d * time.Duration(n/3) })
	}
	expect(t, "waiting", waiting(500*time.Millisecond), "straggler")
	expect(t, "waiting less", waiting(499*time.Millisecond), "lock-waits")
	slower := func(d time.Duration) []analysis.Finding {
		return judgeJob(t, 4, func(k *task, n int) { k.do(tracelog.OpLock, "/s/f").Duration = time.Second + d*time.Duration(n/3) })
	}
	expect(t, "twice as slow", slower(time.Second), "straggler")
	expect(t, "under twice as slow", slower(999*time.Millisecond), "lock-waits")
}

func TestPlaces(t *testing.T) {
	for format, want := range map[string]string{
		"/s/out.%d.h5": "/s/out.*.h5", "/s/run/%d/out": "/s/run/*", "/s/set/%[1]x/%[1]x": "/s/set",
	} {
		var p places
		p.add("/etc/other", false, &figures{count: 1})
		for i := range 3 * maxPlaces {
			p.add(fmt.Sprintf(format, i), false, &figures{count: 1})
		}
		if got := dominant(p.list(), byCount); got != place(want) || len(p.byFamily) > maxPlaces {
			t.Errorf("%s: %q from %d places", format, got, len(p.byFamily))
		}
	}
}
