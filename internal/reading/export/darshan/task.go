package darshan

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A task converts one log.
type task struct {
	*job
	log          *analysis.Log
	undercounted bool
	host         string
	ownRank      int64 // for processes that have no rank from a launcher
	mounted      filesystem.Mounts
	excluded     *exclusions
	treatment    treatment
	usages       []*usage
	byKey        map[usageKey]*usage
	last         *usage
	segments     segmentStore
	renames      int64 // renames that are in the totals but have had no event so far
}

type usageKey struct {
	path string
	rank int64
}

func (j *job) addLog(_ int, log *analysis.Log) error {
	totals, err := log.Totals()
	if err != nil {
		return err
	}
	t, err := j.newTask(log, totals)
	if err != nil {
		return err
	}
	defer t.segments.close()
	t.addTotals(totals)
	for e, err := range log.Events() {
		if err == nil {
			err = t.addEvent(e)
		}
		if err != nil {
			return err
		}
	}
	footer := log.Footer()
	if footer != nil {
		j.end = max(j.end, min(footer.End, j.until))
	}
	if t.undercounted {
		j.gaps.undercountedLogs++
	}
	// Dropped events are still in the totals. Their absence is counted when each usage is finished.
	if footer == nil || log.Damage().Any() || footer.Losses != (tracelog.Losses{Events: footer.Losses.Events}) {
		j.gaps.incompleteLogs++
	}
	j.gaps.missingLogs--
	before := j.gaps.missingTransfers
	if err = t.finish(); j.gaps.missingTransfers > before {
		j.gaps.addCauses(log.Header(), footer)
	}
	return err
}

func (j *job) newTask(log *analysis.Log, totals []tracelog.Total) (t *task, err error) {
	h := log.Header()
	t = &task{
		job: j, log: log, host: escape(h.Host), byKey: map[usageKey]*usage{}, mounted: filesystem.NewMounts(h.Mounts),
		undercounted: log.Undercounts(),
	}
	if !j.options.AllFiles {
		t.excluded = newExclusions(totals)
	}
	switch {
	case j.options.AllCalls:
		t.treatment = countAll
	case export.HasFlag(h, "slow=") || export.HasFlag(h, "size="):
		t.treatment = countNone
	}
	// The job has its ranks whatever the filter picks, or a file of one rank could pass for shared by all.
	if j.filters != "" {
		totals, err = log.Reader.Totals()
	}
	lowest := int64(math.MaxInt64)
	for _, total := range totals {
		if rank := int64(total.Rank); rank >= 0 {
			lowest, j.ranks = min(lowest, rank), max(j.ranks, rank+1)
		}
	}
	if t.ownRank = lowest; lowest == math.MaxInt64 {
		t.ownRank = int64(max(h.Task, 0))
		j.ranks = max(j.ranks, t.ownRank+1, int64(h.Tasks))
	}
	return t, err
}

func (t *task) key(f *tracelog.File, rank int32) usageKey {
	key := usageKey{unnamed, t.ownRank}
	if f != nil && f.Path != "" {
		key.path = filesystem.HostPath(f)
	}
	if rank >= 0 {
		key.rank = int64(rank)
	}
	return key
}

// find returns nil for a file that has no record.
func (t *task) find(f *tracelog.File, rank int32) *usage {
	if key := t.key(f, rank); t.last == nil || key != (usageKey{t.last.file.path, t.last.rank}) {
		t.last = t.byKey[key]
	}
	return t.last
}

// use is find, but begins a record for a file that has none.
func (t *task) use(f *tracelog.File, rank int32) *usage {
	u := t.find(f, rank)
	if u == nil {
		key := t.key(f, rank)
		u = &usage{file: t.file(key.path), undercounted: t.undercounted}
		if u.file.mount == nil {
			u.file.mount = t.mountOf(f, t.mounted)
		}
		u.id, u.rank, u.counters[fileAlignment] = u.file.id, key.rank, unknown
		t.ranks = max(t.ranks, key.rank+1)
		t.byKey[key], t.usages = u, append(t.usages, u)
	}
	// Several Files may have this path, and only those of an open file carry the layout.
	if f != nil && f.Layout != nil {
		u.file.layout = f.Layout
	}
	u.counters[fileAlignment] = max(u.counters[fileAlignment], alignment(f))
	return u
}

func (t *task) addTotals(totals []tracelog.Total) {
	totals = slices.DeleteFunc(totals, func(total tracelog.Total) bool {
		why := t.excluded.reason(total.File, total.Rank)
		t.leftOut.add(&total, why)
		return why != included
	})
	// As in Darshan, a file gets a record only if a call that Darshan counts succeeded on it.
	for _, total := range totals {
		if _, counted := counterOf[total.Op]; counted && total.Calls > total.Errors {
			t.use(total.File, total.Rank)
		}
	}
	for i := range totals {
		total := &totals[i]
		if u := t.find(total.File, total.Rank); u != nil {
			u.addTotal(total)
		}
		if total.Op == tracelog.OpRename {
			t.renames += total.Calls - total.Errors
		}
		t.gaps.addTotal(total)
	}
}

func (t *task) addEvent(e *tracelog.Event) error {
	s := t.spanOf(e)
	if e.Flags&tracelog.InFlight != 0 {
		return nil
	}
	first, second := analysis.PickedFiles(e)
	if e.Op.Kind() != tracelog.OpKindCopy {
		return t.addCall(e, s, first)
	}
	read, write := e.SplitCopy()
	return cmp.Or(t.addCall(&read, t.spanOf(&read), first), t.addCall(&write, t.spanOf(&write), second))
}

// addCall adds an event, or one side of a copy.
func (t *task) addCall(e *tracelog.Event, s span, picked bool) error {
	if !picked || t.excluded.reason(e.File, e.Rank) != included {
		return nil
	}
	kind, timed := timerOf(e.Op)
	if isTransfer(e.Op) {
		return t.addTransfer(e, kind, s)
	}
	if u := t.find(e.File, e.Rank); u != nil && timed {
		u.discountOverlap(kind, s)
		if e.Errno == 0 {
			t.addOther(u, e, s)
		}
	}
	return nil
}

func (t *task) addOther(u *usage, e *tracelog.Event, s span) {
	switch {
	case e.Op == tracelog.OpOpen:
		u.lastByte = [directions]int64{}
		u.stamp(stampOpen, seconds(s.start), seconds(s.end))
	case e.Op == tracelog.OpClose:
		u.stamp(stampClose, seconds(s.start), seconds(s.end))
	case e.Call == tracelog.CallFdatasync && u.counters[fsyncs] > 0:
		u.counters[fsyncs]--
		u.counters[fdatasyncs]++
	case e.Op == tracelog.OpRename:
		if t.renames--; t.excluded.reason(e.File2, e.Rank) != included {
			return
		}
		// The file has its last name on both sides, so one record is both the source and the target.
		target, source := t.use(e.File2, e.Rank), u.id
		if former := t.log.FormerName(e.File); former != "" {
			source = recordID(former)
		}
		target.counters[renameTargets]++
		target.counters[renamedFrom] = cmp.Or(target.counters[renamedFrom], int64(source))
	}
}

func (t *task) addTransfer(e *tracelog.Event, direction int, s span) error {
	if e.Errno != 0 {
		return nil
	}
	u, length := t.use(e.File, e.Rank), max(e.Bytes, 0)
	u.discountOverlap(direction, s)
	offset := e.Offset
	if e.File.IsStream() {
		offset = tracelog.None
	}
	u.addTransfer(direction, offset, length, s)
	if length > 0 {
		t.heatmapOf(u.rank).add(direction, length, s)
	}
	t.segments.add(&u.tracks[direction], segment{e.Offset, length, s})
	if u.tracks[reading].count+u.tracks[writing].count == maxSegments {
		return t.putSegments(u)
	}
	return t.segments.err
}

func (t *task) finish() error {
	for _, u := range t.usages {
		// Calls that overlap and have no events can add up to more time than there was.
		for kind := 0; kind < timerKinds && t.log.Footer() != nil; kind++ {
			u.times[timeSpent+kind] = min(u.times[timeSpent+kind], seconds(t.end-t.start))
		}
		t.gaps.addUsage(u, t.treatment)
		u.finish(t.treatment)
		if t.renames > 0 {
			u.counters[renameTargets] = unknown
		}
		t.keep(u.file, &u.record)
		if err := t.putSegments(u); err != nil {
			return err
		}
	}
	return cmp.Or(t.records.err, t.dxt.err)
}
