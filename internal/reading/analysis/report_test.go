package analysis

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const ms = time.Millisecond

func at(start, took time.Duration, op tracelog.Op, path string, offset, bytes int64) tracelog.Event {
	e := did(op, path, 0, bytes)
	e.Start, e.Duration, e.Offset = int64(start), took, offset
	return e
}

func oneSecond() *tracelog.Footer { return &tracelog.Footer{End: int64(time.Second)} }

func TestOverlapPhasesAndFilters(t *testing.T) {
	dir, mark := t.TempDir(), at(500*ms, 0, tracelog.OpMark, "", -1, -1)
	mark.Arg, mark.Text = tracelog.MarkText, "save"
	writeLog(t, dir+"/a.iot", "0", 0, oneSecond(),
		at(0, 300*ms, tracelog.OpRead, "/a/in", 0, 10), at(100*ms, 300*ms, tracelog.OpRead, "/a/in", 10, 10), mark,
		at(600*ms, 100*ms, tracelog.OpWrite, "/b/out", 0, 7), at(650*ms, 900*ms, tracelog.OpSync, "/b/out", -1, -1))
	s := summarize(t, ByBytes, 0, dir)
	equal(t, Busy{Wall: time.Second, Read: 400 * ms, Write: 100 * ms, Sync: 300 * ms, Share: 0.8}, s.Busy)
	equal(t, []string{" 20", "save 7"}, Map(s.Phases, func(p *Phase) string { return fmt.Sprint(p.Name, " ", p.Bytes()) }))
	equal(t, "sync", s.Slowest[0].Op)
	equal(t, 3, s.MissingLogs)

	s, err := Analyze(Query{Paths: []string{dir}, Filter: Filter{Since: &Moment{int64(550 * ms), true}}})
	must(t, err)
	equal(t, []any{int64(7), Name("save"), 450 * ms, []Name{"--since 550ms"}}, []any{s.Total.Bytes(), s.Phases[0].Name, s.Busy.Wall, s.Filters})
	s, err = Analyze(Query{Paths: []string{dir}, Filter: Filter{Folders: []string{"/a"}, Tasks: []options.Range{{}}}})
	must(t, err)
	equal(t, []any{int64(20), 0.4, 0}, []any{s.Total.Bytes(), s.Busy.Share, s.MissingLogs})
	s, err = Analyze(Query{Paths: []string{dir}, Threshold: 70})
	must(t, err)
	equal(t, []Name{"/a/in"}, Map(s.Files, pathOf))
}

func TestTotalsAloneGiveACappedEstimate(t *testing.T) {
	h := &tracelog.Header{Tasks: 4, Flags: "level=terse,rank=0", Mounts: []tracelog.Mount{{Point: "/"}, {Point: "/s", FSType: "nfs"}}}
	log := bytes.NewBuffer(tracelog.AppendTotals(tracelog.AppendHeader(nil, h), 1, []tracelog.Total{
		{File: &tracelog.File{Path: "/s/x/y"}, Op: tracelog.OpStat, Rank: -1, Counts: tracelog.Counts{Calls: 9, Errors: 9, Time: 4 * time.Second}}}))
	path := t.TempDir() + "/a.iot"
	must(t, os.WriteFile(path, tracelog.AppendFooter(log.Bytes(), 2, h, oneSecond()), 0o600))
	s := summarize(t, ByBytes, 0, path)
	equal(t, Busy{Wall: time.Second, Meta: time.Second, Share: 1, Estimated: true}, s.Busy)
	equal(t, []any{Name("/s"), 0, []FailedPath{{"/s/x/y", 9}}}, []any{s.Mounts[0].Point, s.MissingLogs, s.Failures[0].Paths})
}

func TestPatternsSharingAndBalance(t *testing.T) {
	dir := t.TempDir()
	for task := range 2 {
		var events []tracelog.Event
		for i, offset := range []int64{0, 100, 300, 500, 700, 50} {
			events = append(events, at(time.Duration(i)*ms, time.Duration(1+2*task)*ms, tracelog.OpWrite, fmt.Sprint("/run7/out.", task), offset, 100))
		}
		writeLog(t, fmt.Sprint(dir, "/", task, ".iot"), "0", task, oneSecond(), append(events, at(10*ms, 0, tracelog.OpRead, "/in", 0, 101))...)
	}
	s := summarize(t, ByBytes, 0, dir)
	w := s.Files[0].Profile.Write
	equal(t, []int64{2, 2, 2, 6, 2}, []int64{w.Sequential, w.Strided, w.Random, w.Sizes[0], s.Profile.Read.Sizes[1]})
	equal(t, Spread{Min: 6e6, Mean: 12e6, Max: 18e6, CV: 0.5}, s.Steps[0].Balance.Time)
	equal(t, "iotrace-1@n1", s.Steps[0].Balance.Slowest)
	equal(t, &Sharing{Ranks: 2, Hosts: 1}, s.SharedFiles[0].Shared)
	equal(t, []Name{"/run7/out.*"}, Map(s.Families, func(f *Family) Name { return f.Pattern }))
}

func TestPercentilesAreWithinSevenPercent(t *testing.T) {
	for unit := time.Duration(1); unit < time.Hour; unit *= 3 {
		var h histogram
		for i := range 100 {
			h.add(time.Duration(100-i) * unit)
		}
		l := h.latency()
		for want, got := range map[time.Duration]time.Duration{50 * unit: l.P50, 90 * unit: l.P90, 99 * unit: l.P99, 100 * unit: l.Max} {
			if (got - want).Abs() > want*7/100 {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}
