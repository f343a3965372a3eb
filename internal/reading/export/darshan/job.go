package darshan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A job gathers the logs into Darshan's regions. Of finished logs, only file names and heat maps stay in memory.
type job struct {
	lead       *tracelog.Header // of the step with the most tasks, which names the job
	start, end int64            // nanoseconds since the Unix epoch
	until      int64            // the end of the chosen time
	filters    string
	ranks      int64
	files      map[uint64]*file
	mounts     map[string]*mount
	mountTable []*mount
	heatmaps   map[int64]*heatmap
	gaps       gaps
	options    export.Keep
	leftOut    leftOut

	records                                      spool // each record is followed by the offset of its file's previous record
	description, names, posix, lustre, dxt, heat region
}

type file struct {
	id         uint64
	path       string
	mount      *mount
	layout     *tracelog.Layout // or nil
	lastRecord int64            // in job.records
}

const noRecord = -1

func newJob(logs *export.Logs) *job {
	headers := logs.Headers()
	j := &job{options: logs.Keep, ranks: 1, files: map[uint64]*file{}, mounts: map[string]*mount{}, heatmaps: map[int64]*heatmap{}}
	j.lead = &tracelog.Header{UID: tracelog.None}
	for _, h := range headers {
		j.start = analysis.Earliest(j.start, max(h.Clock.Wall, 0))
		if h.Tasks > j.lead.Tasks || h.Tasks == j.lead.Tasks && (j.lead.Step == "batch" || j.lead.Step == "") {
			j.lead = h
		}
	}
	first, last := logs.Window()
	j.start, j.until, j.filters = max(j.start, first), last, logs.Filters
	j.end = j.start
	j.gaps.addLogs(logs)
	return j
}

func (j *job) regions() []*region {
	return []*region{&j.description, &j.names, &j.posix, &j.lustre, &j.dxt, &j.heat}
}

func (j *job) close() {
	j.records.close()
	for _, r := range j.regions() {
		r.close()
	}
}

// spanOf places an event in the job, and extends the job to hold it.
func (j *job) spanOf(e *tracelog.Event) span {
	const longest = 1 << 61 // keeps a damaged log's times from overflowing
	if j.start == 0 {       // every log's header is damaged
		j.start = min(max(e.Start, 1), longest)
	}
	// A timestamp of 0 would mean "never".
	start := min(max(e.Start-j.start, 1), longest)
	s := span{start, start + min(max(int64(e.Duration), 0), longest)}
	j.end = max(j.end, j.start+s.end)
	return s
}

func (j *job) file(path string) *file {
	for id := recordID(path); ; id++ { // names can collide in this hash, so take the next free id
		if j.files[id] == nil {
			j.files[id] = &file{id: id, path: path, lastRecord: noRecord}
		}
		if j.files[id].path == path {
			return j.files[id]
		}
	}
}

func (j *job) keep(f *file, r *record) {
	var buffer [recordSize + 8]byte
	f.lastRecord = j.records.add(appendInts(r.append(buffer[:0]), f.lastRecord))
	if f.mount != nil {
		f.mount.bytes += r.bytes()
	}
}

// recordsOf returns one record for each rank that used a file, or one for all if every rank did.
func (j *job) recordsOf(f *file) ([]*record, error) {
	byRank := map[int64]*record{}
	buffer := make([]byte, recordSize+8)
	for at := f.lastRecord; at != noRecord; at = intAt(buffer[recordSize:], 0) {
		if _, err := j.records.ReadAt(buffer, at); err != nil {
			return nil, err
		}
		r := decodeRecord(buffer)
		if later := byRank[r.rank]; later != nil {
			r.merge(later)
		}
		byRank[r.rank] = r
	}
	records := slices.SortedFunc(maps.Values(byRank), func(a, b *record) int { return cmp.Compare(a.rank, b.rank) })
	if j.ranks > 1 && int64(len(records)) == j.ranks {
		return []*record{share(records)}, nil
	}
	return records, nil
}

func (j *job) finish() error {
	buffer := make([]byte, 0, recordSize)
	for _, f := range slices.SortedFunc(maps.Values(j.files), func(a, b *file) int { return cmp.Compare(a.path, b.path) }) {
		records, err := j.recordsOf(f)
		if err != nil {
			return err
		}
		j.putName(f.id, escape(f.path))
		for _, r := range records {
			j.posix.put(r.append(buffer))
			if f.layout != nil {
				j.lustre.put(appendLayout(nil, r, f.layout))
			}
		}
	}
	j.putHeatmaps()
	j.putDescription()
	for _, r := range j.regions() {
		if err := r.finish(); err != nil {
			return err
		}
	}
	return nil
}
