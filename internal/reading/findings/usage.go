package findings

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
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
	lists         int64
	costs         costs // a judge takes out what it has blamed
	traits        traits
	// askedFileSystem says that the rank called statfs on the path, as MPI-IO does before it opens a file.
	askedFileSystem bool
	ofSystem        bool // the file is a library, a module or the like, and not the job's data
	explained       bool // its metadata calls have been blamed together with its data
	isRoutine       bool // and its use is no more than programs need to start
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
	u.askedFileSystem = u.askedFileSystem || t.Op == tracelog.OpStatfs
	good := t.Counts
	good.Calls, good.Errors = t.Calls-t.Errors, 0
	if isLookup(t.Op) && t.Errors > 0 {
		missed := part(t.Counts, t.Errors)
		u.missed.Add(missed)
		good.Time -= missed.Time
	}
	if t.Op.Kind().IsIO() {
		u.costs[workOf(t.Op)].add(cost{calls: good.Calls, bytes: good.Bytes, time: good.Time})
	}
	switch t.Op {
	case tracelog.OpRead:
		u.reads.Add(good)
	case tracelog.OpWrite:
		u.writes.Add(good)
	case tracelog.OpSync:
		u.syncs.Add(good)
	case tracelog.OpClose, tracelog.OpSeek, tracelog.OpLock, tracelog.OpAdvise, tracelog.OpMmap: // these do not count towards a metadata storm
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

// classify is called once the usage has all its totals.
func (u *usage) classify(f *facts) {
	const (
		opensEach, callsEach = 4, 16 // for each program started
		muchData             = 16 << 20
		syncsEach, hugeSize  = 2, 64 << 20
	)
	u.traits = f.traitsOf(u)
	u.ofSystem = u.writes.Bytes < largeSize && u.reads.Bytes/max(u.opens, 1) < muchData && analysis.IsStartUpPath(u.path)
	u.isRoutine = u.ofSystem && u.writes.Calls == 0 && u.opens <= opensEach*f.starts &&
		u.reads.Calls+u.metadata.Calls+u.missed.Calls <= callsEach*f.starts
	// A rank of MPI-IO may sync what an aggregator wrote for it.
	wroteMuch := u.writes.Bytes >= u.syncs.Calls*largeSize || u.writes.Calls == 0 && u.traits.has(mpi) && !u.isFolder
	if n := u.syncs.Calls; n > 0 && (n <= syncsEach*max(u.opens, 1) && wroteMuch || u.writes.Bytes/n >= hugeSize) {
		u.costs[flushing], u.costs[syncing] = u.costs[syncing], cost{}
	}
}

// usages groups totals by path and rank. It sorts one word for each row, a hash above the row's index, because a map of
// a million usages would be too big. The yielded usage is reused.
func usages(totals []tracelog.Total, seen *eventStats, f *facts) iter.Seq[*usage] {
	return func(yield func(*usage) bool) {
		rowMask := uint64(1)<<bits.Len(uint(len(totals))) - 1
		order := make([]uint64, 0, len(totals))
		var last *tracelog.File
		var hash uint64
		var stored bool
		for i := range totals {
			if file := totals[i].File; file != last {
				if last, stored = file, isStored(file); stored {
					hash = hashName(file.Path)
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
			u.classify(f)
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
		u.costs[checking].add(cost{calls: others.Calls, time: others.Time})
	}
	u.costs[missing] = cost{calls: u.missed.Calls, time: u.missed.Time}
	if votes := seen.sites[u.usageKey]; votes != nil {
		for w := range votes {
			u.costs[w].site = votes[w]
		}
	}
}

// facts describe a log as a whole.
type facts struct {
	starts    int64 // of programs; at least 1
	opens     int64
	hasRanks  bool
	usesMPIIO bool
	loaded    traits   // by any of its programs
	stores    stores   // of the job so far
	pythons   []string // the folders of Python's libraries, such as /usr/lib/python
	syncs     cost     // of whole machines, which name no file
	// hasUnnamedTraffic says that bytes were moved in a file whose name is not known in full.
	hasUnnamedTraffic bool
}

func survey(totals []tracelog.Total, known stores) *facts {
	f := &facts{stores: known}
	for i := range totals {
		t := &totals[i]
		f.hasRanks = f.hasRanks || t.Rank != tracelog.None
		if t.Op.Class() == tracelog.ClassData && t.Bytes > 0 && !hasWholeName(t.File) {
			f.hasUnnamedTraffic = true
		}
		switch {
		case t.Op == tracelog.OpExec:
			f.starts += t.Calls - t.Errors
		case t.Op == tracelog.OpSync && t.File == nil:
			f.syncs.add(cost{calls: t.Calls, time: t.Time})
		case t.Op == tracelog.OpOpen:
			f.opens += t.Calls - t.Errors
			if t.File != nil {
				f.noteOpen(t.File.Path, t.Calls > t.Errors)
			}
		}
	}
	f.starts = max(f.starts, 1)
	return f
}

const pythonFolder = "/lib/python"

func (f *facts) noteOpen(name string, succeeded bool) {
	const mostPythons = 8
	if f.usesMPIIO = f.usesMPIIO || showsMPIIO(name); !succeeded {
		return
	}
	f.stores.note(name)
	loaded := loadedWith(name)
	if f.loaded |= loaded; loaded != python || len(f.pythons) == mostPythons {
		return
	}
	if at := strings.Index(name, pythonFolder); at >= 0 && !slices.Contains(f.pythons, name[:at+len(pythonFolder)]) {
		f.pythons = append(f.pythons, name[:at+len(pythonFolder)])
	}
}

// leadsToModules reports whether a name is among Python's libraries, or is a folder above them. Packages that look up
// their own source files check each of these many times.
func (f *facts) leadsToModules(name string) bool {
	return slices.ContainsFunc(f.pythons, func(folder string) bool { return strings.HasPrefix(name, folder) || options.Within(folder, name) })
}
