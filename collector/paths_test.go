package collector

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestWalkedPaths(t *testing.T) {
	for _, c := range []struct {
		name        loader.Name
		path, mount string
	}{
		{loader.Name{}, "/", "/"},
		{loader.Name{Text: []byte("c\x00b\x00a\x00"), BelowMount: 3}, "/a/b/c", "/"},
		{loader.Name{Text: []byte("c\x00b\x00a\x00"), BelowMount: 1}, "/a/b/c", "/a/b"},
		{loader.Name{Text: []byte("a\x00")}, "/a", "/a"},
		{loader.Name{Text: []byte("c\x00b\x00"), BelowMount: 2, Cut: true}, ".../b/c", ""},
		{loader.Name{Internal: true, Kind: tracelog.KindPipe, FileID: tracelog.FileID{Inode: 7}}, "pipe:[7]", ""},
	} {
		f := walkedFile(&c.name)
		if f.Path != c.path || f.Mount != c.mount || (f.Flags&tracelog.PathCut != 0) != c.name.Cut {
			t.Errorf("%q gave %+v, want %s on %s", c.name.Text, f, c.path, c.mount)
		}
	}
}

func TestJoin(t *testing.T) {
	for _, c := range [][3]string{
		{"/", "/a//b/./c/", "/a/b/c"},
		{"/", "/", "/"},
		{"/w/x", ".", "/w/x"},
		{"/w/x", "../y", "/w/y"},
		{"/w/x", "./../../../y", "/y"},
		{"/w/x", "link/../y", "/w/x/link/../y"},
		{ellipsis, "../y", ".../../y"},
	} {
		if got := join(c[0], c[1]); got != c[2] {
			t.Errorf("join(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
