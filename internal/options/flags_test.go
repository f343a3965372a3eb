package options

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestFlagsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Options{
		"size=4k": {Size: 4096}, "SIZE=4K,": {Size: 4096}, " size = 4KiB ": {Size: 4096}, "max=1.5g": {Max: 3 << 29},
		"slow=1.5s": {Slow: 1500 * time.Millisecond}, "Slow=10MS": {Slow: 10 * time.Millisecond},
		"class=data, Meta,rank=0-3, 8,errors": {Classes: tracelog.ClassData | tracelog.ClassMeta, Ranks: []Range{{0, 3}, {8, 8}}, Errors: true},
		"class=data,all":                      {Classes: allClasses},
		"path=/a,/b c/d stderr":               {Paths: []string{"/a", "/b", "c/d"}, Stderr: true},
		"format=JSONL report=concise last=5":  {Format: JSONL, Report: ConciseReport, Last: 5},
		"report=verbose,verbose":              {Report: VerboseReport, Level: Verbose},
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestRefusalsNameTheFlagAndTheNearest(t *testing.T) {
	for text, want := range map[string]string{
		"path=/a,errros":   `unknown flag "errros"; the nearest is "errors"`,
		"rank=0,stderrr":   `the nearest is "stderr"`,
		"class=data,metta": `class: unknown value "metta"; the nearest is "meta"`,
		"format=json":      `the nearest is "jsonl"`,
		"rank=3-1":         "rising range",
		"slow=10":          "with a unit",
		"size=big":         `size: "big" is not a valid size`,
		"max=0":            "not a valid size",
		"last=-1":          "from 0 to 100000",
		"errors=no":        "errors takes no value",
		"terse,last=9":     "last=9 contradicts level=terse",
		"stack=2,terse":    "stack=2 contradicts level=terse",
		"path=/a,skip=/a/": `path="/a" contradicts skip=`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestDefaultsContradictNothing(t *testing.T) {
	if o, err := Parse("stack=4,last=10", "terse"); err != nil || o.Level != Terse {
		t.Fatalf("got %+v, %v", o, err)
	} else if _, err := Parse(o.String()); err != nil {
		t.Errorf("the canonical text %q is refused: %v", o, err)
	}
}

func TestEveryValueSurvivesItsCanonicalText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		folders := func(start string) []string {
			list := rapid.SliceOfN(rapid.StringMatching(start+`[a-z0-9/ ,='"]{0,8}`), 0, 3).Draw(t, "folders")
			return append([]string(nil), list...)
		}
		first := rapid.IntRange(0, 99).Draw(t, "rank")
		o := Options{
			Classes: tracelog.Class(rapid.IntRange(0, int(allClasses)).Draw(t, "classes")),
			Ranks:   []Range{{first, first + rapid.IntRange(0, 9).Draw(t, "more")}, {200, 200}},
			Paths:   folders("/k"), Skips: folders("1"),
			Slow: time.Duration(rapid.Int64Min(0).Draw(t, "slow")), Size: rapid.Int64Range(0, maxSize).Draw(t, "size"),
			Max: rapid.Int64Range(0, maxSize).Draw(t, "max"), Last: rapid.IntRange(0, MaxLast).Draw(t, "last"),
			Stack: rapid.IntRange(0, MaxStack).Draw(t, "stack"), Errors: rapid.Bool().Draw(t, "errors"),
			Paused: rapid.Bool().Draw(t, "paused"), Format: Format(rapid.IntRange(0, 2).Draw(t, "format")),
		}
		if again, err := Parse(o.String()); err != nil || !reflect.DeepEqual(again, o) {
			t.Fatalf("%q reads back as %+v, %v", o, again, err)
		}
	})
}
