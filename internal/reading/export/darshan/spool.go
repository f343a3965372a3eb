package darshan

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zlib"
)

const spoolBuffer = 1 << 20

// A spool holds appended bytes, in a nameless temporary file once they outgrow its buffer. It keeps its first error.
type spool struct {
	file    *os.File
	flushed int64
	tail    []byte
	err     error
}

func (s *spool) size() int64 { return s.flushed + int64(len(s.tail)) }

// add returns where data went.
func (s *spool) add(data []byte) int64 {
	at := s.size()
	if s.tail = append(s.tail, data...); len(s.tail) >= spoolBuffer {
		s.flush()
	}
	return at
}

func (s *spool) Write(data []byte) (int, error) {
	s.add(data)
	return len(data), s.err
}

func (s *spool) flush() {
	if s.err == nil {
		if err := s.store(); err != nil {
			s.err = fmt.Errorf("cannot use a temporary file (TMPDIR chooses the folder): %w", err)
		}
	}
	s.flushed, s.tail = s.size(), s.tail[:0]
}

func (s *spool) store() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "iotrace-darshan-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(s.tail, s.flushed)
	return err
}

func (s *spool) ReadAt(data []byte, at int64) (int, error) {
	if at < s.flushed && at+int64(len(data)) > s.flushed {
		s.flush()
	}
	switch {
	case s.err != nil:
		return 0, s.err
	case at < s.flushed:
		return s.file.ReadAt(data, at)
	}
	return bytes.NewReader(s.tail).ReadAt(data, at-s.flushed)
}

func (s *spool) reader() io.Reader { return io.NewSectionReader(s, 0, s.size()) }

// close does nothing if the file is nil.
func (s *spool) close() { s.file.Close() }

// A region is one compressed part of a Darshan log. A region without data takes no space.
type region struct {
	spool
	deflater *zlib.Writer
}

// put compresses and appends data. Any error is returned later, by finish.
func (r *region) put(data []byte) {
	if r.deflater == nil {
		r.deflater, r.err = zlib.NewWriterLevel(&r.spool, zlib.BestSpeed)
	}
	if r.err == nil {
		_, r.err = r.deflater.Write(data)
	}
}

func (r *region) finish() error {
	if r.err != nil || r.deflater == nil {
		return r.err
	}
	return r.deflater.Close()
}
