package options

import (
	"path"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseAccepts(t *testing.T) {
	for _, c := range []struct {
		layers []string
		want   Options
	}{
		{nil, Options{Level: Typical}},
		{[]string{"", "(null)", " , "}, Options{}},
		{[]string{"terse"}, Options{Level: Terse}},
		{[]string{"terse,level=TERSE"}, Options{Level: Terse}},
		{[]string{"LEVEL=Verbose DIR=/Out,"}, Options{Level: Verbose, Dir: "/Out"}},
		{[]string{" level = terse ,, name= a "}, Options{Level: Terse, Name: "a"}},
		{[]string{`dir="a, b"/'c"d',name=x=y`}, Options{Dir: `a, b/c"d`, Name: "x=y"}},
		{[]string{"dir=terse verbose"}, Options{Level: Verbose, Dir: "terse"}},
		{[]string{"terse,dir=site", "name=n,dir=mine", "typical"}, Options{Dir: "mine", Name: "n"}},
		{[]string{"terse", "(null)"}, Options{Level: Terse}},
	} {
		if got, err := Parse(c.layers...); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", c.layers, got, err, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"levvl=terse":                      `unknown flag "levvl"; the nearest is "level"`,
		"verbos":                           `the nearest is "verbose"`,
		"dri=x":                            `the nearest is "dir"`,
		"level=tpyical":                    `the nearest is "typical"`,
		"terse,verbose":                    `"level=verbose" contradicts "level=terse"`,
		"dir=a dir=b":                      "contradicts",
		"terse=1":                          "takes no value",
		"dir":                              "dir needs a value",
		"dir=,terse":                       "dir needs a value",
		"dir= level=terse":                 "dir needs a value",
		"dir=my logs":                      "put the whole value in quotes",
		"=x":                               "no flag before",
		`dir="a`:                           "never closed",
		"dir=a\x00":                        "NUL",
		"'a\nb'":                           `"a\nb"`,
		"dir=%q":                           `"%q" is not one of`,
		"dir=a%/j":                         `"%" is not one of`,
		"name=%11t":                        "more than 10",
		"name=%99999999999999999999t":      "more than 10",
		"name=../x":                        `holds a "/"`,
		"dir=~/logs":                       "$HOME",
		"name=" + strings.Repeat("n", 252): "fit in a file name",
		strings.Repeat(" ", MaxText+1):     "the limit is 8192",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("Parse(%q) = %v; want one line with %s", excerpt(text), err, want)
		}
	}
}

func TestListsAndSwitches(t *testing.T) {
	for text, want := range map[string]string{
		"rank=0-3,8 9,dir=d":      "level=typical,rank=0-3,8,9,dir=d",
		"path=a,b/c,ERRORS,terse": `level=terse,path=a,b/c,errors`,
		"path=a,'errors'":         `level=typical,path=a,"errors"`,
		"path=a,errors,b/c":       "",
		"path=a,pth=b":            "",
		"errors=yes":              "",
	} {
		got := ""
		if o, err := Parse(text); err == nil {
			got = o.String()
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func TestLogPath(t *testing.T) {
	plain := Identity{Job: "42", Step: "0", Task: 3, Host: "n1", User: "u", JobName: "sim"}
	array := Identity{Job: "45", ArrayJob: "42", ArrayTask: "7", Step: "batch", Host: "n1", JobName: "../a\nb"}
	for _, c := range []struct {
		flags     string
		id        Identity
		dir, file string
	}{
		{"", plain, "iotrace-42", "0/iotrace-3@n1.iot"},
		{"dir=/s/%u/%x.%6j,name=%4t-%2s-%9N%%", plain, "/s/u/sim.000042", "0/0003-00-n1%.iot"},
		{"dir=../%A_%a", plain, "../42_4294967294", "0/iotrace-3@n1.iot"},
		{"dir=%A_%3a/%x,name=%8s", array, "42_007/.._a_b", "batch/batch.iot"},
		{"dir=%x/.%u/%u%u", Identity{User: ".", Step: ".."}, "_/__/__", "__/iotrace-0@.iot"},
	} {
		o, err := Parse(c.flags)
		if dir, file := o.LogPath(c.id); err != nil || dir != c.dir || file != c.file {
			t.Errorf("%q gives %q, %q, %v; want %q, %q", c.flags, dir, file, err, c.dir, c.file)
		}
	}
}

var awkward = rapid.StringOfN(rapid.RuneFrom([]rune("./%j~ ,='\"\né")), 1, 12, -1)

func TestIdentityCannotLeaveTheFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := awkward.Draw(t, "value")
		dir, file := Options{Dir: "%x/%j%u", Name: "%N"}.LogPath(Identity{Job: s, Step: s, Host: s, User: s, JobName: s})
		whole := dir + "/" + file
		if path.Clean("/"+whole) != "/"+whole || strings.Count(whole, "/") != 3 {
			t.Fatalf("log path %q", whole)
		}
	})
}

func TestLiteralFolderSurvivesCanonicalText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		folder := awkward.Draw(t, "folder")
		o, err := Parse(Options{Dir: LiteralPattern(folder)}.String())
		if dir, _ := o.LogPath(Identity{}); err != nil || path.Clean(dir) != path.Clean(folder) {
			t.Fatalf("got %q, %v", dir, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"terse", `dir="a b",name='%4t"'`, "level = verbose,", "dir=\xff=", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o, err := Parse(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the refusal is not one plain line: %q", err)
			}
			return
		}
		if again, err := Parse(o.String()); err != nil || !reflect.DeepEqual(again, o) {
			t.Fatalf("%#v reads back from %q as %#v, %v", o, o.String(), again, err)
		}
	})
}
