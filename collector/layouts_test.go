package collector

import (
	"maps"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestLayoutLookupsAreBounded(t *testing.T) {
	var budget layoutBudget
	var id tracelog.FileID
	got := map[int64]int{}
	for _, moved := range []int64{1<<20 - 1, 1 << 20, 64 << 20, 1 << 30, 1 << 40} {
		for range 1000 {
			id.Inode++
			if granted, _ := budget.grant(id, moved); granted {
				got[moved]++
			}
		}
	}
	if want := map[int64]int{1 << 20: 32, 64 << 20: 32, 1 << 30: 32}; !maps.Equal(got, want) {
		t.Errorf("lookups by the bytes moved: want %v, got %v", want, got)
	}
	if granted, _ := budget.grant(tracelog.FileID{Inode: 1001}, 1<<20); !granted {
		t.Error("a second task does not get the layout that the first had looked up")
	}
}
