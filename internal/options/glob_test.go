package options

import (
	"strings"
	"testing"
)

func TestMatchedPart(t *testing.T) {
	const none = "none"
	for _, c := range [][3]string{
		{"/data", "/data/a/b", "/data"},
		{"/data/", "/data", "/data"},
		{"/data", "/database", none},
		{"/", "/a", ""},
		{"/", "pipe:[7]", none},
		{"pipe:*", "pipe:[7]", "pipe:[7]"},
		{"*.pyc", "/usr/lib/a.pyc", "/usr/lib/a.pyc"},
		{"*.pyc", "/usr/lib/a.pyc.1", none},
		{"*.zarr", "/data/x.zarr/0/1", "/data/x.zarr"},
		{"/data/*.h5", "/data/a.h5", "/data/a.h5"},
		{"/data/*.h5", "/data/sub/a.h5", none},
		{"/data/*.h5", "/old/data/a.h5", none},
		{"/data/*", "/data", none},
		{"/data/run?", "/data/run1/out/f", "/data/run1"},
		{"/data/**/*.h5", "/data/a.h5", "/data/a.h5"},
		{"/data/**/*.h5", "/data/x/y/a.h5", "/data/x/y/a.h5"},
		{"/data/**", "/data/x/y", "/data"},
		{"/**/a/b/**/c", "/a/a/b/a/b/d/c/e", "/a/a/b/a/b/d/c"},
		{"*/ckpt/*", "/home/u/ckpt/1/f", "/home/u/ckpt/1"},
		{"/d/f[0-3]", "/d/f2", "/d/f2"},
		{"/d/f[!0-3]", "/d/f2", none},
		{"/d/f[!0-3]", "/d/f4", "/d/f4"},
		{"/d/run[1]", "/d/run[1]/f", "/d/run[1]"},
		{"/d/run[1]/*.h5", "/d/run[1]/a.h5", "/d/run[1]/a.h5"},
		{"/d/a[", "/d/a[", "/d/a["},
		{"/d/a[", "/d/a", none},
		{`/d/a\b`, `/d/a\b`, `/d/a\b`},
		{"*", "", none},
		{strings.Repeat("/**/a", 100) + "/b", strings.Repeat("/a", 500), none},
	} {
		got, matches := MatchedPart(c[0], c[1])
		if !matches {
			got = none
		}
		if got != c[2] || MatchPath(c[0], c[1]) != matches {
			t.Errorf("%q matches %q of %q, want %q", c[0], got, c[1], c[2])
		}
	}
}

func TestAnchorPattern(t *testing.T) {
	for pattern, want := range map[string]string{
		"data": "/w/data", "data/*.h5": "/w/data/*.h5", "./*.h5": "/w/*.h5", "../x/": "/x", "/a//b*": "/a/b*",
		"*.pyc": "*.pyc", "run?/": "run?", "**/out": "**/out", "*/out/*": "*/out/*",
	} {
		if got := AnchorPattern("/w", pattern); got != want {
			t.Errorf("%q becomes %q, want %q", pattern, got, want)
		}
	}
}
