package writer

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestOnlyALayoutThatCanGrowIsReadAgain(t *testing.T) {
	endingAt := func(end int64) *tracelog.Layout {
		return &tracelog.Layout{Components: []tracelog.Component{{End: end}}}
	}
	// What the file system answers to each file's first and second lookup.
	answers := map[string][]*tracelog.Layout{
		"plain":      {endingAt(tracelog.None)},
		"grown":      {endingAt(10), endingAt(20)},
		"removed":    {endingAt(30), nil},
		"unreadable": {nil},
	}
	l := layouts{byFile: map[tracelog.FileID]*lookup{}, read: func(path string, _ tracelog.FileID) (layout *tracelog.Layout) {
		if len(answers[path]) == 0 {
			t.Errorf("one lookup too many of %s", path)
			return nil
		}
		layout, answers[path] = answers[path][0], answers[path][1:]
		return layout
	}}
	var lookups []*lookup
	for inode, path := range []string{"plain", "grown", "removed", "unreadable"} {
		file := &tracelog.File{Path: path, ID: tracelog.FileID{Inode: uint64(inode)}}
		l.find(file) // for another task
		lookups = append(lookups, l.find(file))
	}
	for range 2 { // a footer for each task
		want := []tracelog.Layout{*endingAt(tracelog.None), *endingAt(20), *endingAt(30)}
		if diff := cmp.Diff(want, l.results(lookups)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
