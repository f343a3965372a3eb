//go:build linux

package steering

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// site gives the start of the frame for the line of a source that ends with a comment.
func site(t *testing.T, function, source, comment string) string {
	text, err := os.ReadFile(source)
	harness.Check(t, err)
	before, _, found := strings.Cut(string(text), "// "+comment+"\n")
	equal(t, "the comment is in the source", found, true)
	return fmt.Sprintf("%s at %s:%d in ", function, source, strings.Count(before, "\n")+1)
}

// stacksOf builds and traces the program, and returns the distinct stacks of its writes to each file.
func stacksOf(t *testing.T, options, flags string) (j job, stacks map[string][]string) {
	j = newJob(t)
	data := harness.Root(t) + "/tests/steering/testdata"
	j.shell(fmt.Sprintf(`cc %[1]s -fPIC -shared -o libsites.so '%[2]s/library.c'; cc %[1]s -o sites '%[2]s/sites.c' -L. -lsites -Wl,-rpath,"$PWD"`, options, data))
	logs, result := j.run(flags, "./sites")
	equal(t, "exit status", result.Status.ExitStatus(), 0)
	j.expectWritten(logs, "direct", 20000, 20000)
	stacks = map[string][]string{}
	for _, l := range j.cat(logs, "--op", "write") {
		name := strings.TrimPrefix(l.Path, j.dir+"/")
		if known, seen := stacks[name]; seen && strings.Join(known, "\n") != strings.Join(l.Stack, "\n") {
			t.Fatalf("one call site has the stacks %q and %q", known, l.Stack)
		}
		stacks[name] = l.Stack
	}
	return j, stacks
}

func TestCallSites(t *testing.T) {
	data := harness.Root(t) + "/tests/steering/testdata"
	program, library := data+"/sites.c", data+"/library.c"
	for options, flags := range map[string]string{
		"-g -O2 -fomit-frame-pointer":    "stack=3",
		"-g -O0 -fno-omit-frame-pointer": "stack=3,format=text",
	} {
		t.Run(options, func(t *testing.T) {
			j, stacks := stacksOf(t, options, flags)
			for name, want := range map[string][]string{
				"direct": {
					site(t, "save", program, "direct") + j.dir + "/sites+0x",
					site(t, "checkpoint", program, "to save"), site(t, "main", program, "to checkpoint"),
				},
				"buffered": {site(t, "log_line", library, "from the library") + j.dir + "/libsites.so+0x", site(t, "main", program, "to the library"), ""},
			} {
				got := stacks[name]
				for i := range want {
					if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
						t.Fatalf("%s: want frames that start with %q, got %q", name, want, got)
					}
				}
			}
		})
	}
}

func TestStrippedProgramGivesModuleAndOffset(t *testing.T) {
	j, stacks := stacksOf(t, "-O2 -s", "stack=1")
	if got := stacks["direct"]; len(got) != 1 || !regexp.MustCompile(`^`+j.dir+`/sites\+0x[0-9a-f]+$`).MatchString(got[0]) {
		t.Errorf("got %q", got)
	}
}

func TestNoCallSitesUnlessAsked(t *testing.T) {
	_, stacks := stacksOf(t, "-g", "")
	equal(t, "stacks", stacks, map[string][]string{"direct": nil, "buffered": nil})
}
