package page

import (
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

func TestTitlesAreEnglish(t *testing.T) {
	for id, want := range map[string]string{
		"one-rank-io": "One rank does the I/O", "small-reads": "Small reads", "slow-mpi-io": "Slow MPI I/O", "": "",
	} {
		equal(t, id, findingTitle(id), want)
	}
}

func TestTriflesAreNotAlarms(t *testing.T) {
	s := &analysis.Summary{Complete: true, Wall: time.Second, Findings: []analysis.Finding{
		{ID: "small-writes", Stake: time.Second / 2, CallSite: "dump at out.c:7"}, {ID: "small-reads", Minor: true}}}
	s.BlindSpots = []analysis.BlindSpot{{Message: "a library's faults", Minor: true}}
	var page strings.Builder
	if err := New().Write(&page, s); err != nil {
		t.Fatal(err)
	}
	rest := page.String()
	for _, want := range []string{`id="completeness" class="good"`, "<article>", "50% of wall time", "dump at out.c:7",
		`<article class="minor">`, "Small reads (minor)", `id="minor-spots"`, "faults"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%s does not come next", want)
		}
	}
}
