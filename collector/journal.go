package collector

import (
	"errors"
	"os"

	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A journal is compacted once it has this much excess and the log has stored all earlier totals, which compaction
// drops. At maxExcess it is compacted even without that. If the daemon is then killed, the footer counts what is missing.
const (
	minExcess = 64 << 10
	maxExcess = 32 << 20
)

// journalEntry is what has changed in a task since the entry before. It is saved state: see package state.
type journalEntry struct {
	Task       loader.TaskID
	Header     *tracelog.Header // only in the first entry
	Time       int64
	Generation int64 // how many times totals had gone into the log
	Files      []savedFile
	NoFile     []row
	State      taskState
	Outline    tracelog.Outline // what the earlier entries lack
	Suspended  bool             // nothing was read from the rings after this entry
}

type savedFile struct {
	ID     loader.NameID
	File   *tracelog.File // nil if an earlier entry has it
	Stack  *Stack
	Place  *place
	Mounts *mountTable
	Rows   []row
}

// journal saves what only this process knows of a task: its names, and the totals that are not in its log yet.
type journal struct {
	path    string // empty if the task has no journal, or no longer has one
	file    *state.Journal
	dirty   []*file
	changed bool
	// How many of the outline's items are saved.
	renames, endings int
}

// touch includes a file, which may be nil, in the next entry.
func (j *journal) touch(f *file) {
	j.changed = true
	if f != nil && !f.dirty {
		if f.dirty = true; j.path != "" {
			j.dirty = append(j.dirty, f)
		}
	}
}

// save completes an entry and writes it. After an error the journal is removed.
func (j *journal) save(entry *journalEntry, header *tracelog.Header, files *fileTable, log *taskLog) (err error) {
	whole := entry.Outline
	defer func() { j.renames, j.endings = len(whole.Renames), len(whole.Endings) }()
	switch {
	case j.path == "":
		return nil
	case j.file != nil && !j.needsCompaction(log):
		entry.Files, entry.Outline = j.takeDirty(), tracelog.Outline{Renames: whole.Renames[j.renames:], Endings: whole.Endings[j.endings:]}
		err = j.file.Append(entry)
	default:
		j.dirty = nil
		for f := range files.all() {
			f.saved, j.dirty = false, append(j.dirty, f)
		}
		entry.Header, entry.Files = header, j.takeDirty()
		j.file.Close()
		j.file, err = state.StartJournal(j.path, entry)
	}
	if err != nil {
		err = errors.Join(err, os.Remove(j.path))
		j.close()
	}
	return err
}

func (j *journal) needsCompaction(log *taskLog) bool {
	excess := j.file.Excess()
	return excess > maxExcess || excess > minExcess && log.totalsAreStored()
}

func (j *journal) takeDirty() (files []savedFile) {
	for _, f := range j.dirty {
		saved := savedFile{ID: f.id, Rows: f.rows}
		if !f.saved {
			saved.File, saved.Stack, saved.Place = &f.File, f.stack, f.place
			// A named file only points to a mount table. The table is saved under its own id.
			if f.Path == "" {
				saved.Mounts = f.mounts
			}
		}
		f.dirty, f.saved = false, true
		files = append(files, saved)
	}
	j.dirty, j.changed = nil, false
	return files
}

func (j *journal) close() {
	j.file.Close()
	*j = journal{}
}

// replay restores a task's names, and its totals from the given generation on. The log already has the earlier ones.
func replay(entries []journalEntry, generation int64, files *fileTable, totals *totals) {
	type key struct {
		generation int64
		name       loader.NameID
	}
	rows := map[key][]row{}
	for _, entry := range entries {
		rows[key{entry.Generation, 0}] = entry.NoFile
		for _, saved := range entry.Files {
			if f := files.get(saved.ID); saved.File != nil {
				f.describe(*saved.File)
				f.stack, f.place, f.mounts = saved.Stack, saved.Place, saved.Mounts
			}
			rows[key{entry.Generation, saved.ID}] = saved.Rows
		}
	}
	for k, list := range rows {
		for _, r := range list {
			if k.generation >= generation {
				totals.add(files.get(k.name), r.Op, r.Rank, r.Counts)
			}
		}
	}
}
