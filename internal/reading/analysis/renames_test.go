package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// story turns steps such as "write /a 10" and "rename /a /b" into events, a millisecond apart. Each write is to a new
// file. A step that starts with "+" is the second task's.
func story(steps string) (tasks [2][]tracelog.Event) {
	ops := map[string]tracelog.Op{"rename": tracelog.OpRename, "swap": tracelog.OpRename, "link": tracelog.OpLink, "unlink": tracelog.OpUnlink}
	for i, step := range strings.Split(steps, "; ") {
		task, now := &tasks[0], time.Duration(i+1)*ms
		if rest, other := strings.CutPrefix(step, "+"); other {
			task, step = &tasks[1], rest
		}
		words := strings.Fields(step)
		if words[0] == "write" {
			open, write := at(now, 0, tracelog.OpOpen, words[1], -1, -1), at(now+100, 10, tracelog.OpWrite, words[1], 0, 0)
			_, _ = fmt.Sscan(words[2], &write.Bytes)
			open.File.ID, open.File.FSType = tracelog.FileID{Inode: uint64(i + 1), Generation: 1}, "ext4"
			write.File = open.File
			*task = append(*task, open, write)
			continue
		}
		e := at(now, 10, ops[words[0]], words[1], -1, -1)
		if len(words) > 2 {
			e.File2 = &tracelog.File{Path: words[2]}
		}
		if words[0] == "swap" {
			e.Arg = renameExchange
		}
		*task = append(*task, e)
	}
	return tasks
}

func TestFilesHaveTheirLastNames(t *testing.T) {
	for steps, want := range map[string]string{
		"write /t 9; +rename /t /out":                                                          "/out 9",
		"write /d/f 9; rename /d /e; rename /e /g":                                             "/g/f 9",
		"rename /d /e; write /d/f 9":                                                           "/d/f 9",
		"write /a 9; write /b 8; swap /a /b":                                                   "/b 9, /a 8",
		"write /a 9; rename /a /b; rename /b /a":                                               "/a 9",
		"write /t 9; unlink /t; write /t 8; rename /t /out":                                    "/t 9, /out 8",
		"write /t 9; rename /t /out; write /t 8; rename /t /out; rename /out /kept":            "/out 9, /kept 8",
		"write /log 9; rename /log /log.1; write /log 8; rename /log.1 /log.2; rename /log /x": "/log.2 9, /x 8",
		"write /t 9; link /t /out; unlink /t":                                                  "/out 9",
		"write /t 9; link /t /a; rename /a /b; unlink /t":                                      "/b 9",
		"write /t 9; link /t /lock; unlink /lock; unlink /t":                                   "/t 9",
	} {
		t.Run(steps, func(t *testing.T) {
			tasks := story(steps)
			var got []string
			for _, f := range summarize(t, ByBytes, 0, writeTasks(t, tasks[:]...)).Files {
				if f.BytesWritten > 0 {
					got = append(got, fmt.Sprint(f.Path, " ", f.BytesWritten))
				}
			}
			equal(t, want, strings.Join(got, ", "))
		})
	}
}

func TestManyFilesOfOneNameShareARow(t *testing.T) {
	tasks := story(strings.Repeat("write /lock 1; unlink /lock; ", mostNamesakes) + "write /lock 1")
	s := summarize(t, ByBytes, 0, writeTasks(t, tasks[0]))
	equal(t, []int{1, mostNamesakes + 1, mostNamesakes + 1}, []int{len(s.Files), s.Files[0].Namesakes, int(s.Files[0].BytesWritten)})
}
