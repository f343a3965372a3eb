package page

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func many[T any](n int, item T) []T { return slices.Repeat([]T{item}, n) }

// Every part is at its limit at once, which no real job achieves.
func TestTheFullestPageIsUnder5MB(t *testing.T) {
	long := analysis.Name(strings.Repeat("<", 4096))
	p := New()
	p.Begin([]*tracelog.Header{{Job: string(long)}, {Step: string(long)}}, 0, bins*1000)
	files := make([]tracelog.File, maxPlottedFiles)
	for i := range files {
		files[i].Path = fmt.Sprint(long, i)
	}
	for n := range maxPlottedAccesses {
		p.Events(0, []tracelog.Event{event(tracelog.OpCopy, int64(n)*51, 1, int32(n%382), &files[n%len(files)], 1<<50)})
	}
	mark := []tracelog.Event{event(tracelog.OpMark, 0, 0, 0, nil, 0)}
	for n := range 1_000_000 {
		mark[0].Start, mark[0].Text = int64(n)*2, string(long[:100+n%100])
		p.Events(0, mark)
	}
	p.EndLog(0, nil, nil)

	short := long[:100] // Many short rows fill a table's room more closely than a few long ones.
	file := &analysis.File{Path: short}
	summary := &analysis.Summary{
		Filters:     many(100, long),
		Steps:       many(1000, &analysis.Step{StepID: analysis.StepID{Job: long}, JobName: long, Command: many(2, long), Balance: &analysis.Balance{Slowest: long}}),
		Tasks:       many(10_000, &analysis.Task{Label: long, Log: short}),
		Ranks:       many(10_000, &analysis.Rank{Host: long}),
		Phases:      many(1000, &analysis.Phase{Name: long}),
		Operations:  many(1000, &analysis.Operation{Op: string(long)}),
		Mounts:      many(1000, &analysis.Mount{Point: short}),
		Folders:     many(1000, &analysis.Folder{Path: short}),
		Files:       many(mostCandidates, file),
		FileCount:   1_000_000,
		SharedFiles: many(1000, file),
		Families:    many(1000, &analysis.Family{Pattern: short}),
		Slowest:     many(1000, &analysis.SlowCall{Path: short}),
		Failures:    many(200, &analysis.Failure{Errno: string(long), Paths: many(10, analysis.FailedPath{Path: short})}),
		CallSites:   many(1000, &analysis.CallSite{Stack: many(2, long)}),
		Findings:    many(1000, analysis.Finding{ID: string(long), Path: long, Rank: long, Message: long, Advice: long, CallSite: long}),
	}
	summary.Problems = many(5000, analysis.Problem{Log: long, Message: long})
	summary.BlindSpots = many(5000, analysis.BlindSpot{ID: long, Message: long})
	summary.BlindSpots = append(summary.BlindSpots, many(5000, analysis.BlindSpot{ID: long, Message: long, Minor: true})...)
	summary.Warnings = many(5000, long)
	summary.Killed = many(100, analysis.Killed{Label: long, Program: long, Signal: string(long), Rank: new(int32)})
	var page bytes.Buffer
	if err := p.Write(&page, summary); err != nil {
		t.Fatal(err)
	}
	if t.Logf("%d bytes", page.Len()); page.Len() >= 5_000_000 {
		t.Errorf("the page has %d bytes", page.Len())
	}
	equal(t, "lists that say that they were cut", strings.Count(page.String(), "Cut to "), 15+6)
	equal(t, "the count of files is given", strings.Contains(page.String(), " of 1,000,000: "), true)
}
