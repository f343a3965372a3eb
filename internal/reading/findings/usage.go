package findings

import (
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

type usageKey struct {
	path string
	rank int32
}

// usage is all that one rank of one log did to one path.
type usage struct {
	usageKey
	hash          uint64 // of the path
	isFolder      bool
	reads, writes transfers
	syncs         tracelog.Counts
	metadata      tracelog.Counts // calls that go to a metadata server, except those in missed
	missed        tracelog.Counts // lookups that found nothing
	opens, stats  int64           // successful
	lists, faults int64
	closeTime     time.Duration
	time          time.Duration
}

type transfers struct {
	tracelog.Counts // without failed calls
	seen            pattern
}

func isLookup(op tracelog.Op) bool {
	return op == tracelog.OpOpen || op == tracelog.OpStat || op == tracelog.OpAccess || op == tracelog.OpExec
}

func (u *usage) add(t *tracelog.Total) {
	u.isFolder = u.isFolder || t.File.Kind == tracelog.KindDirectory
	if t.Op.Kind().IsIO() {
		u.time += t.Time
	}
	good := t.Counts
	good.Calls, good.Errors = t.Calls-t.Errors, 0
	if isLookup(t.Op) && t.Errors > 0 {
		missed := part(t.Counts, t.Errors)
		u.missed.Add(missed)
		good.Time -= missed.Time
	}
	switch t.Op {
	case tracelog.OpRead:
		u.reads.Add(good)
	case tracelog.OpWrite:
		u.writes.Add(good)
	case tracelog.OpSync:
		u.syncs.Add(good)
	case tracelog.OpFault:
		u.faults += t.Calls
	case tracelog.OpClose:
		u.closeTime += t.Time
	case tracelog.OpSeek, tracelog.OpLock, tracelog.OpAdvise, tracelog.OpMmap: // these do not count towards a metadata storm
	case tracelog.OpOpen:
		u.opens += good.Calls
		u.metadata.Add(good)
	case tracelog.OpStat:
		u.stats += good.Calls
		u.metadata.Add(good)
	case tracelog.OpAccess, tracelog.OpIoctl: // the ioctls that fail are mostly isatty's
		u.metadata.Add(good)
	case tracelog.OpReaddir:
		u.lists += t.Calls
		u.metadata.Add(t.Counts)
	default:
		if t.Op.Kind() == tracelog.OpKindMeta {
			u.metadata.Add(t.Counts)
		}
	}
}

// part scales c down to that number of calls.
func part(c tracelog.Counts, calls int64) tracelog.Counts {
	share := ratio(calls, c.Calls)
	return tracelog.Counts{Calls: calls, Bytes: int64(float64(c.Bytes)*share + 0.5), Time: time.Duration(float64(c.Time) * share)}
}

func (u *usage) dataCalls() int64 { return u.reads.Calls + u.writes.Calls }
func (u *usage) bytes() int64     { return u.reads.Bytes + u.writes.Bytes }

// isStartUp reports whether the usage is no more than the usual reading of libraries and system files by that many
// program starts.
func (u *usage) isStartUp(starts int64) bool {
	const opensEach, callsEach = 4, 16
	return u.writes.Calls == 0 && u.opens <= opensEach*starts &&
		u.reads.Calls+u.metadata.Calls+u.missed.Calls <= callsEach*starts &&
		(isSystem(u.path) || isLibrary(u.path) || isPythonCode(u.path))
}

// usages groups totals by path and rank. It sorts one word for each row, a hash above the row's index, because a map of
// a million usages would be too big. The yielded usage is reused.
func usages(totals []tracelog.Total, seen *eventStats) iter.Seq[*usage] {
	return func(yield func(*usage) bool) {
		rowMask := uint64(1)<<bits.Len(uint(len(totals))) - 1
		order := make([]uint64, 0, len(totals))
		var last *tracelog.File
		var hash uint64
		var stored bool
		for i := range totals {
			if f := totals[i].File; f != last {
				if last, stored = f, isStored(f); stored {
					hash = hashName(f.Path)
				}
			}
			if stored {
				order = append(order, mix(hash+uint64(totals[i].Rank))&^rowMask|uint64(i))
			}
		}
		slices.Sort(order)
		var u usage
		for len(order) > 0 {
			first := &totals[order[0]&rowMask]
			u = usage{usageKey: usageKey{first.File.Path, first.Rank}, hash: hashName(first.File.Path)}
			for ; len(order) > 0; order = order[1:] {
				t := &totals[order[0]&rowMask]
				if t.Rank != u.rank || t.File.Path != u.path {
					break
				}
				u.add(t)
			}
			u.addEventStats(seen)
			if !yield(&u) {
				return
			}
		}
	}
}

func (u *usage) addEventStats(seen *eventStats) {
	for i, t := range [...]*transfers{&u.reads, &u.writes} {
		if t.Calls == 0 {
			continue
		}
		if p := seen.patterns[patternKey{u.usageKey, i == 1}]; p != nil {
			t.seen = *p
		}
	}
	if u.missed.Calls > 0 {
		others := part(u.missed, min(seen.otherErrors[u.usageKey], u.missed.Calls))
		u.metadata.Add(others)
		u.missed.Calls -= others.Calls
		u.missed.Time -= others.Time
	}
}

// facts describe a log as a whole.
type facts struct {
	starts    int64 // of programs; at least 1
	opens     int64
	hasRanks  bool
	hasPython bool
	// hasUnnamedTraffic says that bytes were moved in a file whose name is not known in full.
	hasUnnamedTraffic bool
}

func survey(totals []tracelog.Total) facts {
	var f facts
	for i := range totals {
		t := &totals[i]
		f.hasRanks = f.hasRanks || t.Rank != tracelog.None
		if t.Op.Class() == tracelog.ClassData && t.Bytes > 0 && !hasWholeName(t.File) {
			f.hasUnnamedTraffic = true
		}
		switch t.Op {
		case tracelog.OpExec:
			f.starts += t.Calls - t.Errors
		case tracelog.OpOpen:
			f.opens += t.Calls - t.Errors
			f.hasPython = f.hasPython || t.File != nil && isPythonCode(t.File.Path)
		}
	}
	f.starts = max(f.starts, 1)
	return f
}
