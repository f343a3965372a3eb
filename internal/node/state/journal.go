package state

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
)

// Journal is an open file of gob values: the [Version], a first entry, and the entries appended since. It is never
// synced, because it only has to outlive a process, and not the machine.
type Journal struct {
	file      *os.File
	encoder   *gob.Encoder
	firstSize int64
}

// StartJournal atomically replaces the file at path with a journal of one entry.
func StartJournal(path string, first any) (*Journal, error) {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file, encoder: gob.NewEncoder(file)}
	if err = errors.Join(j.Append(Version), j.Append(first)); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()), file.Close())
	}
	j.firstSize = j.size()
	return j, nil
}

// Append adds an entry of the same type as the first.
func (j *Journal) Append(entry any) error { return j.encoder.Encode(entry) }

func (j *Journal) size() int64 {
	size, _ := j.file.Seek(0, io.SeekCurrent) // fails only on a pipe
	return size
}

// Excess returns by how many bytes the journal has more than doubled since it was started.
func (j *Journal) Excess() int64 { return j.size() - 2*j.firstSize }

// Close keeps the file. A nil Journal may be closed.
func (j *Journal) Close() {
	if j != nil {
		_ = j.file.Close() // every write has already reported its error
	}
}

// ReadJournal returns the entries, of which there is at least one. It ignores a last one that a kill has cut short.
func ReadJournal[Entry any](path string) (entries []Entry, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder, version := gob.NewDecoder(file), 0
	_ = decoder.Decode(&version) // releases without a version count as 0
	if version != Version {
		return nil, fmt.Errorf("%s holds saved state of version %d, and this release reads only version %d", path, version, Version)
	}
	for {
		var entry Entry
		switch err := decoder.Decode(&entry); {
		case err == nil:
			entries = append(entries, entry)
		case len(entries) > 0 && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return entries, nil
		default:
			return nil, &os.PathError{Op: "decode", Path: path, Err: err}
		}
	}
}

// Save atomically writes one value. It does nothing for an empty path.
func Save(path string, value any) error {
	if path == "" {
		return nil
	}
	j, err := StartJournal(path, value)
	j.Close()
	return err
}

// Load reads what Save wrote.
func Load[Value any](path string) (value Value, err error) {
	values, err := ReadJournal[Value](path)
	if err != nil {
		return value, err
	}
	return values[0], nil
}
