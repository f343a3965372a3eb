package findings

import (
	"cmp"
	"math"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	maxStreams = 1 << 16 // followed at once
	maxMarked  = 1 << 18 // the most files whose open flags, or whose other lookup errors, are remembered
	tableBits  = 12

	// Linux's numbers, whichever system reads the log.
	oAppend   = 0x400
	oDsync    = 0x1000 // part of O_SYNC
	rwfSync   = 0x2 | 0x4
	rwfAppend = 0x10
	enoent    = 2
	enotdir   = 20
)

// pattern is what events show of reads or writes, beyond their totals.
type pattern struct {
	calls, bytes int64
	small        tracelog.Counts
	jumps        int64
	misaligned   int64
	unit         int64 // what they are misaligned to
	synchronous  int64
	repeated     int64 // bytes; a lower bound
	copies       int64 // which are not in calls, and have no pattern
	program      traits
}

func (p *pattern) add(other *pattern) {
	p.calls += other.calls
	p.bytes += other.bytes
	p.small.Add(other.small)
	p.jumps += other.jumps
	p.misaligned += other.misaligned
	p.unit = max(p.unit, other.unit)
	p.synchronous += other.synchronous
	p.repeated += other.repeated
	p.copies += other.copies
	p.program |= other.program
}

type streamKey struct {
	file  *tracelog.File
	rank  int32
	write bool
}

// stream is one rank's reads, or its writes, of one file.
type stream struct {
	streamKey
	pattern
	salt               uint64
	placed             int64 // bytes whose offsets are known
	low, high          int64
	start, end, stride int64 // of the last access
	tid                int32
	openFlags          uint16
	run                extent // written, and not yet in the write map
}

// watch collects access patterns from the events of one log at a time.
type watch struct {
	log    int32
	header *tracelog.Header
	writes writeMap // of all logs so far

	streams   map[streamKey]*stream
	openFlags map[*tracelog.File]uint16
	programs  programs
	sites     sites
	seen      eventStats
	made      uint64

	// These are direct-mapped caches, in which a collision replaces the older entry: of streams, of earlier reads, and
	// of the offsets at which accesses ended. Each stream salts its hashes, so the last two need no clearing between
	// logs.
	recent [1 << tableBits]*stream
	reads  [1 << tableBits]uint64
	ends   [1 << tableBits]struct {
		tag  uint64
		call int64
	}
}

type patternKey struct {
	usageKey
	write bool
}

// eventStats holds what the events of one log showed.
type eventStats struct {
	opens       int64
	transfers   [2]int64 // reads, writes
	paused      bool
	sites       map[usageKey]*[works]vote[*site]
	patterns    map[patternKey]*pattern
	otherErrors map[usageKey]int64 // lookups that failed though the name may exist
}

func (w *watch) add(e *tracelog.Event) {
	if e.Flags&tracelog.InFlight != 0 {
		return
	}
	if e.Stack != nil {
		w.addSite(e)
	}
	switch {
	case e.Op == tracelog.OpRead || e.Op == tracelog.OpWrite:
		if e.File != nil && e.Errno == 0 {
			w.access(e)
		}
	case e.Op == tracelog.OpMark:
		w.seen.paused = w.seen.paused || e.Arg == tracelog.MarkPause
	case e.Op == tracelog.OpCopy:
		for way, file := range [...]*tracelog.File{e.File, e.File2} {
			if w.seen.transfers[way]++; file != nil {
				w.stream(streamKey{file, e.Rank, way == 1}, e.PID).copies++
			}
		}
	case e.Errno == 0:
		if w.programs.add(e); e.Op == tracelog.OpOpen {
			w.open(e)
		}
	case isLookup(e.Op) && e.Errno != enoent && e.Errno != enotdir && e.File != nil:
		if key := (usageKey{e.File.Path, e.Rank}); len(w.seen.otherErrors) < maxMarked || w.seen.otherErrors[key] > 0 {
			w.seen.otherErrors[key]++
		}
	}
}

func (w *watch) addSite(e *tracelog.Event) {
	if e.Op == tracelog.OpCopy {
		read, write := e.SplitCopy()
		w.addSite(&read)
		w.addSite(&write)
		return
	}
	if e.File == nil || !e.Op.Kind().IsIO() {
		return
	}
	key, kind := usageKey{e.File.Path, e.Rank}, workOf(e.Op)
	if isLookup(e.Op) && (e.Errno == enoent || e.Errno == enotdir) {
		kind = missing
	}
	votes := w.seen.sites[key]
	if votes == nil {
		if len(w.seen.sites) >= maxStreams {
			return
		}
		votes = new([works]vote[*site])
		w.seen.sites[key] = votes
	}
	votes[kind].add(vote[*site]{w.sites.of(e.Stack), int64(max(e.Duration, 1))})
}

func (w *watch) open(e *tracelog.Event) {
	w.seen.opens++
	if e.File == nil || e.Arg <= 0 || e.Arg&3 == 0 {
		return
	}
	old := w.openFlags[e.File]
	// Once a file has been open for appending, any later write may be an append.
	flags := uint16(e.Arg&(oAppend|oDsync)) | old&oAppend
	if flags == old {
		return
	}
	if old == 0 && len(w.openFlags) >= maxMarked {
		w.seen.opens-- // its flags cannot be remembered, so treat the open as having no event
		return
	}
	w.openFlags[e.File] = flags
	if s := w.streams[streamKey{e.File, e.Rank, true}]; s != nil {
		s.openFlags = flags
	}
}

func (w *watch) access(e *tracelog.Event) {
	s := w.stream(streamKey{e.File, e.Rank, e.Op == tracelog.OpWrite}, e.PID)
	w.seen.transfers[workOf(e.Op)]++
	bytes := max(e.Bytes, 0)
	s.calls++
	s.bytes += bytes
	if bytes <= smallSize && e.Flags&tracelog.ResultUnknown == 0 {
		s.small.Calls++
		s.small.Bytes += bytes
		s.small.Time += e.Duration
	}
	var callFlags int64
	if e.Call == tracelog.CallPwritev2 {
		callFlags = max(e.Arg, 0)
	}
	if s.openFlags&oDsync != 0 || callFlags&rwfSync != 0 {
		s.synchronous++
	}
	start, end := e.Offset, e.Offset+bytes
	if start < 0 || end <= start || e.Flags&tracelog.OffsetUncertain != 0 || s.openFlags&oAppend != 0 || callFlags&rwfAppend != 0 {
		return
	}
	// Small consecutive records of an odd size, such as tar's, do not count: the page cache merges them.
	if unit := alignment(e.File, start, bytes); start%unit != 0 && bytes >= unit && (bytes%unit == 0 || bytes >= smallFileSize || start != s.end) {
		s.misaligned, s.unit = s.misaligned+1, max(s.unit, unit)
	}
	if w.jumps(s, e.TID, start, end) {
		s.jumps++
	}
	s.placed += bytes
	s.low, s.high = min(s.low, start), max(s.high, end)
	s.start, s.end, s.stride, s.tid = start, end, start-s.start, e.TID
	if s.write {
		w.wrote(s, start, end)
		return
	}
	tag := spread(s.salt + uint64(start) + uint64(bytes)<<40)
	if slot := &w.reads[tag>>(64-tableBits)]; *slot == tag {
		s.repeated += bytes
	} else {
		*slot = tag
	}
}

// alignment returns the stripe size for a request that could fill a stripe, and else the block size.
func alignment(f *tracelog.File, offset, bytes int64) int64 {
	if stripe := f.Alignment(offset); 0 < stripe && stripe <= bytes {
		return stripe
	}
	return cmp.Or(int64(f.BlockSize), usualBlockSize)
}

// spread is a cheap hash, good in its top bits only. No two values have the same.
func spread(value uint64) uint64 { return value * 0x9e3779b97f4a7c15 }

// jumps reports whether an access is neither near the last, nor at a steady stride, nor the next of one of several
// sequences that take turns.
func (w *watch) jumps(s *stream, tid int32, start, end int64) bool {
	const nearby, turns = 4, 16
	salt := s.salt + uint64(tid)<<44
	here, next := spread(salt+uint64(start)), spread(salt+uint64(end))
	last := w.ends[here>>(64-tableBits)]
	slot := &w.ends[next>>(64-tableBits)]
	slot.tag, slot.call = next, s.calls
	if last.tag == here && (tid != s.tid || s.calls-last.call <= turns) {
		return false
	}
	distance := max(start-s.end, s.end-start)
	return s.placed > 0 && distance > nearby*(end-start) && start-s.start != s.stride
}

func (w *watch) wrote(s *stream, start, end int64) {
	if s.run.end != 0 && s.run.start <= end && start <= s.run.end {
		s.run.start, s.run.end = min(s.run.start, start), max(s.run.end, end)
		return
	}
	if s.run.end == 0 {
		if s.rank == tracelog.None && w.header.Tasks == 1 || !isStored(s.file) {
			return
		}
		s.run = extent{file: fileKey(w.header, s.file), writer: writer{w.log, s.rank}}
	}
	w.writes.add(s.run)
	s.run.start, s.run.end = start, end
}

func (w *watch) stream(key streamKey, pid int32) *stream {
	hash := key.file.ID.Inode*2 + uint64(key.rank)*0x9e3779b1
	if key.write {
		hash++
	}
	slot := &w.recent[hash%(1<<tableBits)]
	if s := *slot; s != nil && s.streamKey == key {
		return s
	}
	s := w.streams[key]
	if s == nil {
		if len(w.streams) >= maxStreams {
			w.forgetQuietStreams()
		}
		w.made++
		s = &stream{streamKey: key, salt: mix(w.made), low: math.MaxInt64}
		s.program = w.programs[pid]
		if key.write {
			s.openFlags = w.openFlags[key.file]
		}
		w.streams[key] = s
	}
	*slot = s
	return s
}

// forgetQuietStreams drops the streams with the fewest calls, which are then judged by their totals alone.
func (w *watch) forgetQuietStreams() {
	for least := int64(busyCalls); len(w.streams) > maxStreams/2; least *= 4 {
		for key, s := range w.streams {
			if s.calls+s.copies < least {
				w.writes.add(s.run)
				delete(w.streams, key)
			}
		}
	}
	clear(w.recent[:])
}

// end returns what the log's events showed, and resets the watch for the next log.
func (w *watch) end() *eventStats {
	seen := w.seen
	seen.patterns = make(map[patternKey]*pattern, len(w.streams))
	for _, s := range w.streams {
		w.writes.add(s.run)
		if !s.write && s.placed > 0 {
			s.repeated = max(s.repeated, s.placed-(s.high-s.low))
		}
		key := patternKey{usageKey{s.file.Path, s.rank}, s.write}
		if known := seen.patterns[key]; known != nil {
			known.add(&s.pattern)
		} else {
			seen.patterns[key] = &s.pattern
		}
	}
	w.reset()
	return &seen
}

func (w *watch) reset() {
	w.streams, w.openFlags, w.programs = map[streamKey]*stream{}, map[*tracelog.File]uint16{}, programs{}
	w.seen = eventStats{otherErrors: map[usageKey]int64{}, sites: map[usageKey]*[works]vote[*site]{}}
	clear(w.recent[:])
}
