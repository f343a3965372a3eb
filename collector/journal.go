package collector

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// checkpoint is what has changed in a task since the one before. Later releases read it: fields are only added.
type checkpoint struct {
	Task   loader.TaskID
	Header *tracelog.Header // only in the first
	Time   int64

	Generation int64 // how many times totals had gone into the log
	Files      []savedFile
	NoFile     []row
	Withheld   int64
	BlindSpots blindSpots
	Reported   *tracelog.Exit
	Outage     outage
	Ending     *ending
	Suspended  bool // nothing was taken from the rings after this
}

type savedFile struct {
	ID     loader.NameID
	File   *tracelog.File // nil if an earlier checkpoint has it
	Stack  *tracelog.Stack
	Place  *place
	Mounts *mountTable
	Rows   []row
}

// journal keeps in a file what only this process knows of a task: names, and the totals that are not in its log yet.
type journal struct {
	path     string // empty for none
	file     *os.File
	encoder  *gob.Encoder
	size     int64
	snapshot int64 // the size that it began with
	dirty    []*file
	changed  bool
	totalsAt time.Time // when totals last went to the writer
}

// writerLag is how long the journal keeps totals that the log should have by now.
const writerLag = 2 * time.Second

func (j *journal) Write(data []byte) (int, error) {
	j.size += int64(len(data))
	return j.file.Write(data)
}

// touch has a file in the next checkpoint.
func (j *journal) touch(f *file) {
	j.changed = true
	if f != nil && !f.dirty {
		if f.dirty = true; j.path != "" {
			j.dirty = append(j.dirty, f)
		}
	}
}

func (j *journal) isOvergrown() bool {
	excess := j.size - 2*j.snapshot
	return excess > 32<<20 || excess > 64<<10 && time.Since(j.totalsAt) > writerLag
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // it is in memory
	}
	*j = journal{}
}

// save writes a checkpoint. After a failure the task is still traced, but cannot be resumed.
func (t *task) save(suspended bool) {
	j := &t.journal
	if j.path == "" {
		return
	}
	c := checkpoint{
		Task: t.id, Time: t.now(), Generation: t.log.Generation, NoFile: t.totals.noFile, Withheld: t.withheld,
		BlindSpots: t.blindSpots, Reported: t.reported, Outage: t.outage, Ending: t.ending, Suspended: suspended,
	}
	var err error
	if j.file == nil || j.isOvergrown() {
		c.Header = &t.header
		err = j.restart(&c, &t.files)
	} else {
		err = j.append(&c)
	}
	if err != nil {
		t.capture.collector.logError("keeping a task's state for the next daemon", errors.Join(err, os.Remove(j.path)))
		j.close()
	}
}

func (j *journal) append(c *checkpoint) error {
	for _, f := range j.dirty {
		saved := savedFile{ID: f.id, Rows: f.rows}
		if !f.saved {
			saved.File, saved.Stack, saved.Place = &f.File, f.stack, f.place
			// A name only refers to its table.
			if f.Path == "" {
				saved.Mounts = f.mounts
			}
		}
		f.dirty, f.saved = false, true
		c.Files = append(c.Files, saved)
	}
	j.dirty, j.changed = nil, false
	return j.encoder.Encode(c)
}

// restart replaces the journal with one checkpoint of everything.
func (j *journal) restart(c *checkpoint, files *fileTable) error {
	next, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	path := j.path
	j.close()
	j.path, j.file, j.encoder = path, next, gob.NewEncoder(j)
	for f := range files.all() {
		f.saved = false
		j.dirty = append(j.dirty, f)
	}
	if err := j.append(c); err != nil {
		return errors.Join(err, os.Remove(next.Name()))
	}
	j.snapshot = j.size
	return os.Rename(next.Name(), path)
}

// readJournal returns the whole checkpoints. A process that is killed may leave a part of one more.
func readJournal(path string) ([]checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var checkpoints []checkpoint
	for decoder := gob.NewDecoder(file); ; {
		var c checkpoint
		switch err := decoder.Decode(&c); {
		case err == nil:
			checkpoints = append(checkpoints, c)
		case len(checkpoints) > 0 && checkpoints[0].Header != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return checkpoints, nil
		default:
			return nil, &os.PathError{Op: "decode", Path: path, Err: err}
		}
	}
}
