package findings

import (
	"fmt"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestAdviceFitsTheProgram(t *testing.T) {
	for name, c := range map[string]struct {
		loads, says []string
	}{
		"C":           {[]string{"libc.so.6"}, []string{"setvbuf", "!MPI", "!buffering=", "!FORTRAN"}},
		"C with BLAS": {[]string{"libopenblas.so.0", "libc.so.6", "libgfortran.so.5"}, []string{"setvbuf", "!FORTRAN"}},
		"C with MPI":  {[]string{"libmpi.so.40", "libc.so.6"}, []string{"MPI-IO"}},
		"Fortran":     {[]string{"libgfortran.so.5", "libc.so.6"}, []string{"GFORTRAN_FORMATTED_BUFFER_SIZE", "!setvbuf", "!MPI", "!buffering="}},
		"NumPy":       {[]string{"libc.so.6", "os.pyc", "libgfortran.so.5"}, []string{"buffering=", "!FORTRAN", "!setvbuf"}},
		"static":      {nil, []string{"larger", "!setvbuf", "!MPI"}},
	} {
		says(t, expect(t, name, judgeTask(t, func(k *task) {
			if k.load(c.loads...); c.loads != nil {
				k.do(tracelog.OpOpen, "/s/wrapper.py").PID = 99
			}
			for i := range 1000 {
				k.write(i, 1)
			}
		}), "small-writes")[0], c.says...)
	}
}

func TestAdviceFitsTheOperationThatTookTheTime(t *testing.T) {
	for slow, want := range map[tracelog.Op][]string{tracelog.OpRmdir: {"Remove less", "!results of stat"}, tracelog.OpStat: {"results of stat", "!Remove"}} {
		says(t, expect(t, slow.String(), repeat(t, 1000, func(k *task, i int) {
			for _, op := range []tracelog.Op{tracelog.OpMkdir, tracelog.OpStat, tracelog.OpRmdir} {
				if e := k.do(op, fmt.Sprint("/s/tree/", i)); op == slow {
					e.Duration = ms
				}
			}
		}), "metadata-storm")[0], want...)
	}
}

func TestChunkStoresAreNotToldToPack(t *testing.T) {
	for metadata, format := range map[string]string{"/s/a/zarr.json": "/s/a/c/%d/%d", "/s/a/.zarray": "/s/a/%d.%d", "/s/a/attributes.json": "/s/a/%d/%d"} {
		for size, id := range map[int]string{2000: "many-small-files", 200000: costlyFolder} {
			says(t, expect(t, metadata, judgeTask(t, func(k *task) {
				k.whole(tracelog.OpRead, metadata, 500, 0)
				for i := range 1600 {
					k.whole(tracelog.OpRead, fmt.Sprintf(format, i/40, i%40), size, ms)
				}
			}), id)[0], "larger chunks", "shards", "!tar", "!Pack")
		}
	}
}

func TestTheCallSiteIsTheProgramsOwn(t *testing.T) {
	type frames = []tracelog.StackFrame
	save := tracelog.StackFrame{Module: "/s/app", Function: "save", File: "app.c", Line: 8}
	for want, stack := range map[string]frames{
		"save at app.c:8":      {{Module: "/sw/lib/libhdf5.so.310", Function: "flush"}, {Module: "/usr/lib/libz.so.1"}, save},
		"put in /s/libmine.so": {{Module: "/s/libmine.so", Function: "put"}, save},
		"main at static.c:3":   {{Module: "/s/app", Function: "write"}, {Module: "/s/app", Function: "main", File: "static.c", Line: 3}},
		"":                     {{Module: "/usr/bin/python3.11"}, {Module: "/usr/lib/libc.so.6"}},
	} {
		often, seldom := &tracelog.Stack{Frames: stack}, &tracelog.Stack{Frames: frames{{Module: "/s/app", Function: "header"}}}
		f := expect(t, want, repeat(t, 1000, func(k *task, i int) {
			if e := k.write(i, 1); i%4 == 0 {
				e.Stack = seldom
			} else {
				e.Stack = often
			}
		}), "small-writes")[0]
		if says(t, f, want); string(f.CallSite) != want {
			t.Errorf("want the call site %q: %+v", want, f)
		}
	}
}

func TestRemovingADatabasesJournalCallsForFewerCommits(t *testing.T) {
	says(t, expect(t, "journal", repeat(t, 100, func(k *task, _ int) {
		k.do(tracelog.OpUnlink, "/s/a.db-journal").Duration = 20 * ms
	}), slowRemoval)[0], "one transaction", "!Remove less")
}
