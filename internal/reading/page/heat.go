package page

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	maxTaskRows = 256
	// However wide a group of ranks grows, a log may need one row for it and one for its launcher.
	maxHeatRows  = 2 * maxTaskRows
	maxHeatCells = 96 << 10
)

// heat gathers the heat map of ranks over time. Where tasks or ranks are too many, neighbours share a row.
type heat struct {
	headers     []*tracelog.Header // in order of job, step and task
	tasksPerRow int
	rankShift   int
	rows        map[rowKey]*heatRow
	gaps        map[int]*series // by rowKey.tasks; positive where events may be missing
	// These belong to the current log.
	ranksSeen map[int32]bool
	busyUntil map[int32]*int64 // by rank
	lanes     [1024]lane
}

// lane buffers a rank's sums for one bin. That saves most events a lookup in rows and four cache misses.
type lane struct {
	row                        *heatRow
	rank                       int32
	busyUntil                  *int64 // the latest end of the rank's calls so far
	bin                        int
	read, written, time, calls int64
}

// cover returns the part of a call that overlaps no earlier call of the lane's rank, so that an instant counts once.
func (l *lane) cover(e *tracelog.Event) (from, to int64) {
	to = e.Start + int64(max(e.Duration, 0))
	from = min(max(e.Start, *l.busyUntil), to)
	*l.busyUntil = max(*l.busyUntil, to)
	return from, to
}

func (l *lane) flush() {
	if l.calls == 0 {
		return
	}
	l.row.read.add(l.bin, l.read)
	l.row.written.add(l.bin, l.written)
	l.row.time.add(l.bin, l.time)
	l.row.calls.add(l.bin, l.calls)
	l.read, l.written, l.time, l.calls = 0, 0, 0, 0
}

type rowKey struct {
	tasks int   // a log's index, divided by tasksPerRow
	ranks int32 // a rank, shifted by rankShift, or None
}

type heatRow struct {
	read, written, time, calls series
	ranks                      int
	lowRank, highRank          int32
}

func (r *heatRow) merge(other *heatRow) {
	r.read.merge(&other.read)
	r.written.merge(&other.written)
	r.time.merge(&other.time)
	r.calls.merge(&other.calls)
	r.ranks += other.ranks
	r.lowRank, r.highRank = min(r.lowRank, other.lowRank), max(r.highRank, other.highRank)
}

func (h *heat) begin(headers []*tracelog.Header) {
	h.headers, h.rows, h.ranksSeen = headers, map[rowKey]*heatRow{}, map[int32]bool{}
	h.gaps, h.busyUntil = map[int]*series{}, map[int32]*int64{}
	h.tasksPerRow = max(1, (len(headers)+maxTaskRows-1)/maxTaskRows)
	for log := range headers {
		// A task that did no I/O is worth seeing too.
		h.rowAt(rowKey{log / h.tasksPerRow, tracelog.None})
	}
}

func compareSteps(a, b *tracelog.Header) int {
	return analysis.StepOf(a).Compare(analysis.StepOf(b))
}

func (h *heat) rowAt(key rowKey) *heatRow {
	if h.rows[key] == nil {
		h.rows[key] = &heatRow{lowRank: math.MaxInt32, highRank: tracelog.None}
	}
	return h.rows[key]
}

func (h *heat) lane(log int, rank int32) *lane {
	l := &h.lanes[uint32(rank)%uint32(len(h.lanes))]
	if l.row == nil || l.rank != rank {
		h.changeLane(l, log, rank)
	}
	return l
}

func (h *heat) changeLane(l *lane, log int, rank int32) {
	l.flush()
	l.rank, l.row = rank, h.findRow(log, rank)
	if h.tasksPerRow > 1 {
		rank = tracelog.None // The row is a mean over tasks, whatever ranks they hold.
	}
	if h.busyUntil[rank] == nil {
		h.busyUntil[rank] = new(int64)
	}
	l.busyUntil = h.busyUntil[rank]
}

// addGap notes that a log may lack events from one bin to another.
func (h *heat) addGap(log, first, last int) {
	tasks := log / h.tasksPerRow
	if h.gaps[tasks] == nil {
		h.gaps[tasks] = new(series)
	}
	h.gaps[tasks][first]++
	h.gaps[tasks][last+1]--
}

// anyGaps returns the runs of bins in which any log may lack events.
func (h *heat) anyGaps() []run {
	var all series
	for _, gaps := range h.gaps {
		all.merge(gaps)
	}
	return all.runs()
}

func (h *heat) closeLanes() {
	for i := range h.lanes {
		if l := &h.lanes[i]; l.row != nil {
			l.flush()
			l.row = nil
		}
	}
}

// bytes returns what all rows moved in each bin.
func (h *heat) bytes() (read, written []int64) {
	var all heatRow
	for _, row := range h.rows {
		all.merge(row)
	}
	return all.read.sums(bins), all.written.sums(bins)
}

func (h *heat) findRow(log int, rank int32) *heatRow {
	key := rowKey{log / h.tasksPerRow, tracelog.None}
	if rank < 0 || h.tasksPerRow > 1 {
		return h.rows[key]
	}
	for key.ranks = rank >> h.rankShift; h.rows[key] == nil && len(h.rows) >= maxHeatRows; key.ranks >>= 1 {
		h.widenRankGroups()
	}
	row := h.rowAt(key)
	if !h.ranksSeen[rank] {
		h.ranksSeen[rank] = true
		row.ranks++
		row.lowRank, row.highRank = min(row.lowRank, rank), max(row.highRank, rank)
	}
	return row
}

func (h *heat) widenRankGroups() {
	h.closeLanes()
	wider := map[rowKey]*heatRow{}
	for key, row := range h.rows {
		key.ranks >>= 1
		if wider[key] == nil {
			wider[key] = row
		} else {
			wider[key].merge(row)
		}
	}
	h.rows = wider
	h.rankShift++
}

func (h *heat) endLog() {
	clear(h.ranksSeen)
	clear(h.busyUntil)
	h.closeLanes()
}

// heatData has, for each measure, the cells row by row. A cell is the mean of the row's tasks or ranks, as the upper
// half of a float32. A cell of Calls is negative if it has no events and some may be missing.
type heatData struct {
	Labels    []string `json:"labels"`
	Grouped   bool     `json:"grouped"`
	Launchers bool     `json:"launchers"` // some task has a row beside those of its ranks
	Columns   int      `json:"columns"`
	Read      []byte   `json:"read"`
	Written   []byte   `json:"written"`
	Time      []byte   `json:"time"`
	Calls     []byte   `json:"calls"`
}

func (h *heat) data() heatData {
	h.joinLoneRanks()
	keys := slices.SortedFunc(maps.Keys(h.rows), func(a, b rowKey) int {
		return cmp.Or(compareSteps(h.headers[a.tasks*h.tasksPerRow], h.headers[b.tasks*h.tasksPerRow]),
			cmp.Compare(h.rows[a].highRank, h.rows[b].highRank), cmp.Compare(a.tasks, b.tasks))
	})
	d := heatData{Columns: bins}
	for d.Columns*len(keys) > maxHeatCells {
		d.Columns /= 2
	}
	for _, key := range keys {
		row := h.rows[key]
		label, members := h.describe(key)
		d.Labels, d.Grouped = append(d.Labels, label), d.Grouped || members > 1
		d.Launchers = d.Launchers || key.ranks != tracelog.None && h.rows[rowKey{key.tasks, tracelog.None}] != nil
		times, calls := row.time.sums(d.Columns), row.calls.sums(d.Columns)
		d.Read = appendMeans(d.Read, row.read.sums(d.Columns), members)
		d.Written = appendMeans(d.Written, row.written.sums(d.Columns), members)
		d.Time = appendMeans(d.Time, times, members)
		d.Calls = appendMeans(d.Calls, calls, members)
		for column, gaps := range cmp.Or(h.gaps[key.tasks], new(series)).sums(d.Columns) {
			if gaps > 0 && calls[column] == 0 && times[column] <= 0 {
				binary.LittleEndian.PutUint16(d.Calls[len(d.Calls)-2*(d.Columns-column):], uint16(math.Float32bits(-1)>>16))
			}
		}
	}
	return d
}

// joinLoneRanks gives one row to a task that holds one rank, as under srun.
func (h *heat) joinLoneRanks() {
	ranks := map[int]int{}
	for key, row := range h.rows {
		ranks[key.tasks] += row.ranks
	}
	for key, row := range h.rows {
		own := rowKey{key.tasks, tracelog.None}
		if key != own && ranks[key.tasks] == 1 && h.rows[own] != nil {
			row.merge(h.rows[own])
			delete(h.rows, own)
		}
	}
}

func (h *heat) describe(key rowKey) (label string, members int) {
	from := key.tasks * h.tasksPerRow
	members = min(h.tasksPerRow, len(h.headers)-from)
	first, last, row := h.headers[from], h.headers[from+members-1], h.rows[key]
	switch {
	case row.ranks > 1:
		return fmt.Sprintf("%sranks %d–%d", h.stepOf(first), row.lowRank, row.highRank), row.ranks
	case row.ranks == 1:
		return fmt.Sprintf("%srank %d", h.stepOf(first), row.lowRank), 1
	case members == 1:
		return fmt.Sprintf("%stask %d", h.stepOf(first), first.Task), 1
	case compareSteps(first, last) == 0:
		return fmt.Sprintf("%stasks %d–%d", h.stepOf(first), first.Task, last.Task), members
	}
	return fmt.Sprintf("%stask %d – %stask %d", h.stepOf(first), first.Task, h.stepOf(last), last.Task), members
}

// stepOf returns the prefix of a row's label: just enough of the step's name to tell it from the other steps.
func (h *heat) stepOf(header *tracelog.Header) string {
	switch first, last := h.headers[0], h.headers[len(h.headers)-1]; {
	case first.Job != last.Job || first.Attempt != last.Attempt:
		return text(analysis.StepOf(header).Title(), 40) + " "
	case first.Step != last.Step:
		return "step " + text(header.Step, 40) + " "
	}
	return ""
}

func appendMeans(cells []byte, sums []int64, members int) []byte {
	for _, sum := range sums {
		bits := math.Float32bits(float32(max(sum, 0)) / float32(members))
		cells = binary.LittleEndian.AppendUint16(cells, uint16((bits+1<<15)>>16))
	}
	return cells
}
