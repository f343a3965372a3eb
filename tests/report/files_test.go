//go:build linux

package report

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestAFileIsFollowedThroughItsNames(t *testing.T) {
	for name, script := range map[string]string{
		"renamed when closed": "$W write tmp 10 100 + rename tmp out",
		"by another process":  "$W write tmp 10 100; mv tmp out",
		"twice":               "$W write a 10 100; mv a b; mv b out",
		"with its folder":     "mkdir t; $W write t/f 10 100; mv t u; mv u/f out",
		"link and unlink":     "$W write tmp 10 100; ln tmp out; rm tmp",
		"through a link":      "ln -s . here; $W write tmp 10 100; mv here/tmp here/out",
		"name used again":     "$W write tmp 10 100 + rename tmp out + write tmp 1 7 + rename tmp other",
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			logs, _ := j.trace("", script)
			r := j.report(logs, "--path", j.dir+"/out")
			j.equal("the bytes of the file, and of its writer", []int64{j.file(r, "out").BytesWritten, r.Tasks[0].BytesWritten}, []int64{1000, 1000})
			j.equal("rows", len(r.Files), 1)
			j.equal("bytes in the whole report", j.file(j.report(logs), "out").BytesWritten, int64(1000))
			events := harness.ParseEvents(t, logs.Read(t, "cat", "--format", "jsonl", "--path", j.dir+"/out").Stdout)
			j.equal("bytes in cat", events.Op("write").Bytes(), int64(1000))
		})
	}
}

func TestARenameIsFollowedWithoutItsEvent(t *testing.T) {
	const once = "$W write tmp 10 100 + rename tmp out"
	for _, flags := range []string{"terse", "terse,format=text", "class=data", "paused", "skip=.", "last=3"} {
		for script, want := range map[string]int64{
			once:                   1000,
			once + "; $I ctl dump": 1000,
			once + "; " + once:     2000,
			"mkdir t; $W write t/f 10 100 + rename t u + rename u/f out": 1000,
		} {
			t.Run(flags+" "+script, func(t *testing.T) {
				j := newJob(t)
				logs, _ := j.trace(flags, script)
				r := j.report(logs, "--path", j.dir+"/out")
				j.equal("bytes, and the blind spot", []any{r.Total.BytesWritten, r.hasBlindSpot("renames")}, []any{want, false})
			})
		}
	}
}

func TestRenamesThatTotalsCannotTellApartAreABlindSpot(t *testing.T) {
	j := newJob(t)
	logs, _ := j.trace("terse", "$W write tmp 10 100 + rename tmp out + write tmp 1 7 + rename tmp other")
	j.says(logs, "blind spot: some renames", "--path", j.dir+"/out")
}

func TestFilesOfOneNameStayApart(t *testing.T) {
	j := newJob(t)
	logs, _ := j.trace("", "$W write f 1 30 + unlink f + write f 1 20 + write new 1 10 + rename new f")
	var written []int64
	for _, f := range j.report(logs, "--path", j.dir+"/f").Files {
		written = append(written, f.BytesWritten)
	}
	j.equal("the bytes of each", written, []int64{30, 20, 10})
}

func TestHardLinksAreOneFile(t *testing.T) {
	j := newJob(t)
	j.prepare("$W write a 1 100; ln a b")
	logs, _ := j.trace("", "$W read a 1 100 + read b 1 100")
	f := j.file(j.report(logs), "b")
	j.equal("its bytes and other names", []any{f.BytesRead, f.OtherPaths}, []any{int64(200), []string{j.dir + "/a"}})
}

// farFolder returns a folder on another file system than the job's.
func farFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "iot")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	return dir
}

func TestFilesBehindASymbolicLink(t *testing.T) {
	var steps []string
	for i := range 100 {
		steps = append(steps, fmt.Sprintf("write link/%d 1 10 + stat link/%[1]d + unlink link/%[1]d", i))
	}
	use := "$W " + strings.Join(steps, " + ")
	for name, c := range map[string]struct{ before, script string }{
		"made before":           {"ln -s $FAR link", use},
		"a chain":               {"ln -s $FAR hop; ln -s hop link", use},
		"made and removed":      {"", "ln -s $FAR link; " + use + " + unlink link"},
		"removed by the job":    {"ln -s $FAR link", use + " + unlink link"},
		"its target is removed": {"mkdir $FAR/sub; ln -s $FAR/sub link", use + "; rmdir $FAR/sub"},
	} {
		for _, level := range []string{"typical", "terse"} {
			t.Run(name+"/"+level, func(t *testing.T) {
				j := newJob(t)
				far := farFolder(t)
				j.prepare("FAR=" + far + "; " + c.before)
				logs, _ := j.trace(level, "FAR="+far+"; "+c.script)
				var files, stats int64
				for _, f := range j.report(logs).Files {
					if strings.HasPrefix(f.Path, j.dir+"/link/") || f.BytesWritten > 0 && (!harness.Within(f.Path, far) || f.Mount != "/dev/shm") {
						t.Fatalf("this is not where the file was: %+v", f)
					} else if f.BytesWritten > 0 {
						files, stats = files+1, stats+f.Stats
					}
				}
				j.equal("files and their stats", []int64{files, stats}, []int64{100, 100})
			})
		}
	}
}

func TestFoldersAddUpTheirSubfolders(t *testing.T) {
	j := newJob(t)
	j.prepare("mkdir -p t/a t/b/c")
	logs, _ := j.trace("", "$W write t/a/f 1 1000 + write t/b/c/g 1 500")
	trees := map[string][2]int64{}
	for _, f := range j.report(logs).Folders {
		if name, below := strings.CutPrefix(f.Path, j.dir+"/"); below {
			trees[name] = [2]int64{f.Tree.Files, f.Tree.BytesWritten}
		}
	}
	j.equal("files and bytes", trees, map[string][2]int64{"t": {2, 1500}, "t/a": {1, 1000}, "t/b": {1, 500}, "t/b/c": {1, 500}})
}
