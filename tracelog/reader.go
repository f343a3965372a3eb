package tracelog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
)

var (
	// ErrNotLog means that the input holds no intact frame of a log.
	ErrNotLog = errors.New("not an iotrace log")
	// ErrNewerFormat means that only a later release can read the log.
	ErrNewerFormat = errors.New("the log's format is too new")
)

func newerFormat(version int) error {
	return fmt.Errorf("%w: it is version %d, and this program reads up to %d; upgrade iotrace", ErrNewerFormat, version, FormatVersion)
}

// Reader reads a log as it was when opened. It is safe for concurrent use.
//
// Within one Reader, equal Files have the same address, in events and in totals. Callers must not change them.
type Reader struct {
	source io.ReaderAt
	name   string // the path, for error messages; empty after NewReader
	lines  bool   // the log is text or jsonl, and its frames are blocks of lines
	frames []frame
	header *Header
	footer *Footer
	files  fileSet
	closed atomic.Bool

	mutex  sync.Mutex
	damage Damage // what was found while indexing
	excess int64  // how much of spareWeight the frames have used
}

// Open opens the log at path, in any format: binary, text or jsonl. It keeps only an index in memory, and events are
// decoded as they are read.
//
// The Reader holds no descriptor between reads, so any number may be open at once. The file must keep its name until
// reading is done.
func Open(path string) (*Reader, error) {
	file, info, err := openAndStat(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := &Reader{source: file}
	if info.Mode().IsRegular() {
		err = r.index(info.Size())
	} else {
		err = fmt.Errorf("%w: it is not a regular file", ErrNotLog)
	}
	if r.source, r.name = newLogFile(path, info), path; err != nil {
		return nil, r.named(err)
	}
	return r, nil
}

// NewReader is [Open] for a log in the first size bytes of source.
func NewReader(source io.ReaderAt, size int64) (*Reader, error) {
	r := &Reader{source: source}
	if err := r.index(size); err != nil {
		return nil, err
	}
	return r, nil
}

// index finds out the log's format, where its frames lie, and its header and footer.
func (r *Reader) index(size int64) error {
	if size <= 0 {
		return fmt.Errorf("%w: it is empty", ErrNotLog)
	}
	head := make([]byte, min(size, leadSize))
	err := r.readAt(head, 0)
	if r.lines = syntax.StartsLog(head); err == nil && r.lines {
		err = r.indexLines(size)
	} else if err == nil {
		err = r.indexFrames(size)
	}
	if errors.Is(err, ErrNotLog) && (r.lines || strings.HasPrefix(leadMagic, string(head[:min(len(head), len(leadMagic))]))) {
		return fmt.Errorf("%w: it starts like one, but is cut or damaged within its header", err)
	}
	if r.damage.Unfinished = r.footer == nil; r.footer != nil {
		r.files.layouts = usableLayouts(r.footer.Layouts)
	}
	if r.header == nil {
		r.header, r.damage.HeaderLost = &Header{Task: None, UID: None}, true
	}
	return err
}

// readMetadata decodes the header and the footer of a binary log.
func (r *Reader) readMetadata() error {
	if f := &r.frames[0]; f.kind == kindHeader {
		raw, err := r.readFrame(f)
		if err == nil {
			r.header, err = decodeHeader(raw)
		}
		if err := r.noteDamage(f, err); err != nil {
			return err
		}
	}
	if f := &r.frames[len(r.frames)-1]; f.kind == kindFooter {
		var header []byte
		raw, err := r.readFrame(f)
		if err == nil {
			r.footer, header, err = decodeFooter(raw)
		}
		if r.header == nil && len(header) > 0 {
			r.header, err = decodeHeader(header)
		}
		return r.noteDamage(f, err)
	}
	return nil
}

// Header returns the log's header. If damage has destroyed it, Task and UID are None and the rest is empty.
func (r *Reader) Header() *Header { return r.header }

// Footer returns the log's footer, or nil if the log is unfinished.
func (r *Reader) Footer() *Footer { return r.footer }

// Events yields the log's events in order of their start, and those that start together in the order written. Each
// call begins anew. The Event is reused: copy it to keep it.
//
// An error means that the file could not be read, and ends the sequence. Damaged frames are not errors: Events skips
// them, and Damage reports them.
func (r *Reader) Events() iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		for entry, err := range Merge(r) {
			if !yield(entry.Event, err) {
				return
			}
		}
	}
}

// Close makes later reads fail. It does not close the source given to NewReader.
func (r *Reader) Close() error {
	r.closed.Store(true)
	return nil
}

func (r *Reader) readFrame(f *frame) ([]byte, error) {
	if !r.admit(f)(int(f.rawSize)) {
		return nil, errMalformed
	}
	body, err := r.readBody(f)
	if err != nil {
		return nil, err
	}
	return f.expand(body)
}

func (r *Reader) readBody(f *frame) ([]byte, error) {
	body := make([]byte, f.bodySize)
	return body, r.readAt(body, f.bodyAt)
}

func (r *Reader) openChunk(f *frame) (*chunkDecoder, error) {
	if r.lines {
		chunk, _, err := r.readBlock(f)
		return chunk.decoder(), err
	}
	raw, err := r.readFrame(f)
	if err != nil {
		return nil, err
	}
	return newChunkDecoder(raw, f.count, &r.files, r.admit(f))
}

func (r *Reader) readTotals(f *frame) ([]Total, error) {
	if r.lines {
		_, totals, err := r.readBlock(f)
		return totals, err
	}
	raw, err := r.readFrame(f)
	if err != nil {
		return nil, err
	}
	return decodeTotals(raw, f.count, &r.files, r.admit(f))
}

func (r *Reader) readAt(buffer []byte, offset int64) error {
	if r.closed.Load() {
		return r.named(fs.ErrClosed)
	}
	n, err := r.source.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the log shrank while it was read: %w", io.ErrUnexpectedEOF)
	}
	return r.named(err)
}

func (r *Reader) named(err error) error {
	if _, hasPath := errors.AsType[*fs.PathError](err); hasPath || r.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", r.name, err)
}
