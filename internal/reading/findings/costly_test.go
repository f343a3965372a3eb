package findings

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const ms = time.Millisecond

// says checks that the message or the advice has each text, or lacks it if the text starts with "!".
func says(t *testing.T, f analysis.Finding, texts ...string) {
	t.Helper()
	for _, text := range texts {
		wanted, lacks := strings.CutPrefix(text, "!")
		if strings.Contains(string(f.Message+" "+f.Advice), wanted) == lacks {
			t.Errorf("want %q: %+v", text, f)
		}
	}
}

func at(t *testing.T, f analysis.Finding, path analysis.Name, stake time.Duration) {
	t.Helper()
	if f.Path != path || (f.Stake-stake).Abs() > stake/50 {
		t.Errorf("want %v at stake on %s: %+v", stake, path, f)
	}
}

func (k *task) readSet(files int, size func(i int) int, each time.Duration) {
	for i := range files {
		k.whole(tracelog.OpRead, fmt.Sprintf("/s/set/class%d/%d.jpg", i%10, i*7919%files), size(i), each)
	}
}

func ofSize(bytes int) func(int) int { return func(int) int { return bytes } }

func (k *task) importModules(each time.Duration) {
	for i := range 1176 {
		name := fmt.Sprintf("/env/lib/python3.12/site-packages/p%d/m%d", i%50, i)
		k.do(tracelog.OpStat, name+"/__init__.py").Errno = enoent
		k.do(tracelog.OpStat, name+".py").Errno = enoent
		k.do(tracelog.OpStat, "/env/lib")
		k.whole(tracelog.OpRead, name+".pyc", 50000, each)
	}
}

func TestWhatTakesTheTimeIsNamed(t *testing.T) {
	for op, want := range map[tracelog.Op]struct{ id, advice string }{
		tracelog.OpLock: {lockWaits, "Hold the lock"}, tracelog.OpUnlink: {slowRemoval, "Remove less"},
		tracelog.OpSync: {slowSyncs, "Sync once"}, tracelog.OpFault: {slowFaults, "madvise"},
		tracelog.OpOpen: {slowMetadata, "Open fewer"}, tracelog.OpStat: {slowMetadata, "results of stat"},
		tracelog.OpReaddir: {slowMetadata, "List each folder"}, tracelog.OpRename: {slowMetadata, "renames"},
	} {
		run := func(wall time.Duration) []analysis.Finding {
			return repeat(t, 10, func(k *task, i int) {
				k.wall = wall
				k.do(op, fmt.Sprintf("/s/run/%d/x", i)).Duration = 100 * ms
				k.do(op, "/s/other")
			})
		}
		f := expect(t, op.String(), run(4*time.Second), want.id)[0]
		at(t, f, "/s/run", time.Second)
		says(t, f, want.advice, "25% of the wall time", "10 calls")
		expect(t, op.String()+" in a long job", run(11*time.Second))
	}
	expect(t, "one hiccup", judgeTask(t, func(k *task) { k.do(tracelog.OpOpen, "/s/f").Duration = 190 * ms }))
	expect(t, "sync(2)", judgeTask(t, func(k *task) {
		e := k.do(tracelog.OpSync, "")
		e.File, e.Duration = nil, time.Second
	}), slowSyncs)
	expect(t, "cold libraries", repeat(t, 20, func(k *task, i int) {
		k.whole(tracelog.OpRead, fmt.Sprintf("/sw/lib/lib%d.so", i), 832, 100*ms)
	}), slowStartUp)
}

func TestALargeWriterIsOnlyToldItsRate(t *testing.T) {
	write := func(each time.Duration) []analysis.Finding {
		return judgeTask(t, func(k *task) {
			for i := range 100 {
				k.write(i*4*mib, 4*mib).Duration = each
			}
			k.do(tracelog.OpSync, "/s/f").Duration = 100 * each
		})
	}
	expect(t, "briefly", write(4*ms))
	says(t, expect(t, "for long", write(10*ms), costlyFolder)[0], "200.0 MiB/s", "only less data", "!buffer", "!Sync", "!MPI")
}

func TestInputAndOutputAreNamedApart(t *testing.T) {
	found := expect(t, "two trees", judgeTask(t, func(k *task) {
		k.readSet(300, ofSize(200000), 10*ms)
		k.whole(tracelog.OpWrite, "/s/out/model", 1<<30, 2*time.Second)
	}), costlyFolder, costlyFolder)
	at(t, found[0], "/s/set", 3*time.Second)
	at(t, found[1], "/s/out/model", 2*time.Second)
}

func TestADataSetGivesOneFindingWithItsOwnFigures(t *testing.T) {
	mixed := func(i int) int { return 20000 + i%3/2*180000 }
	for name, c := range map[string]struct {
		files, epochs int
		size          func(int) int
		id            string
		mean          float64
	}{
		"small":             {2000, 1, ofSize(20000), "many-small-files", 20000},
		"modest":            {1500, 1, ofSize(110000), costlyFolder, 110000},
		"modest, reread":    {1500, 5, ofSize(110000), "repeated-reads", 0},
		"mixed":             {3000, 1, mixed, "many-small-files", 80000},
		"mixed, and reread": {3000, 5, mixed, "many-small-files", 80000},
	} {
		found := expect(t, name, judgeTask(t, func(k *task) {
			k.importModules(50 * time.Microsecond)
			for range c.epochs {
				k.readSet(c.files, c.size, ms)
			}
		}), c.id, "python-import-storm")
		if f := found[0]; f.Path != "/s/set" || f.Evidence["files"] != float64(c.files) || f.Evidence["mean_bytes"] != c.mean || f.Minor || !found[1].Minor {
			t.Errorf("%s: %+v", name, found)
		}
		says(t, found[0], "shards")
	}
}

func TestTriflesOfStartUpComeLast(t *testing.T) {
	run := func(eachModule time.Duration) []analysis.Finding {
		return judgeTask(t, func(k *task) {
			k.wall = 10 * time.Second
			k.importModules(eachModule)
			k.readSet(1500, ofSize(110000), ms/10)
		})
	}
	if found := expect(t, "quick imports", run(ms/2), costlyFolder, "python-import-storm"); !found[0].Minor {
		t.Errorf("1.5%% of the wall time is a trifle: %+v", found[0])
	}
	expect(t, "slow imports", run(5*ms), "python-import-storm", costlyFolder)
}

func TestTheSlowPlaceIsNamed(t *testing.T) {
	f := expect(t, "two places", repeat(t, 5000, func(k *task, i int) {
		if k.move(tracelog.OpWrite, "/fast/f", i, 1); i < 1000 {
			k.move(tracelog.OpWrite, "/slow/f", i, 1).Duration = ms
		}
	}), "small-writes")[0]
	at(t, f, "/slow/f", time.Second)
	says(t, f, "1000 small writes", "17% of those in the job")
}

func TestACostlyFileKeepsItsNameAmongMany(t *testing.T) {
	at(t, expect(t, "a lock", repeat(t, 3*maxPlaces, func(k *task, i int) {
		if k.do(tracelog.OpClose, fmt.Sprintf("/s/%d/x", i)); i == 2*maxPlaces {
			k.do(tracelog.OpLock, "/s/a/b/lock").Duration = time.Second
		}
	}), lockWaits)[0], "/s/a/b/lock", time.Second)
}
