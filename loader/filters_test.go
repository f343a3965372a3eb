package loader

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestFiltersApplyToAnUnfinishedRequest(t *testing.T) {
	request := Event{Event: tracelog.NewEvent(tracelog.OpRead, 1)}
	request.Size = 4096
	for flags, want := range map[string]bool{
		"": true, "class=data": true, "size=4k": true,
		"terse": false, "paused": false, "class=meta": false, "size=5k": false, "slow=1ms": false, "errors": false,
	} {
		parsed, err := ParseOptions(flags)
		if err != nil {
			t.Fatal(err)
		}
		var entry baseTask
		setFilters(&entry, TaskSettings{Options: parsed})
		if got := entry.keeps(&request); got != want {
			t.Errorf("under %q, kept is %v", flags, got)
		}
	}
}
