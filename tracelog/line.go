package tracelog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
)

// line is the content of one line of a text or jsonl log.
type line struct {
	kind   frameKind // says which of the rest is set; zero for a record that a later release added
	event  Event
	total  *Total
	header *Header
	footer *Footer
}

// lineDecoder decodes lines of either format. It is not safe for concurrent use.
type lineDecoder struct {
	known *fileSet
	files map[File]*File // a cache in front of known, which takes a lock
}

func newLineDecoder(known *fileSet) *lineDecoder {
	return &lineDecoder{known: known, files: map[File]*File{}}
}

// decode gives ErrNewerFormat only for a log's first line. In any other line, an unknown version is damage.
func (d *lineDecoder) decode(text []byte, first bool) (l line, err error) {
	if text = bytes.TrimRight(text, "\r\n"); syntax.IsRecord(text) {
		return d.record(text, first)
	}
	l.kind = kindChunk
	l.event, err = d.event(text)
	return l, err
}

func (d *lineDecoder) record(text []byte, first bool) (l line, err error) {
	record := syntax.Record{Header: &l.header, Total: &l.total, Footer: &l.footer}
	// A header or footer goes through its binary encoding, which holds it to the same limits as in a binary log.
	switch err = record.Parse(text); {
	case record.Version > FormatVersion && first:
		err = newerFormat(record.Version)
	case err != nil:
	case record.Version != FormatVersion:
		err = fmt.Errorf("a line of version %d", record.Version)
	case l.header != nil && first:
		l.kind = kindHeader
		l.header, err = decodeHeader(encodeHeader(l.header))
	case l.footer != nil:
		l.kind = kindFooter
		l.footer, _, err = decodeFooter(encodeFooter(new(Header), l.footer))
		if err == nil {
			for _, path := range l.footer.Paths() {
				err = cmp.Or(err, unquote(path))
			}
		}
	case l.total != nil:
		l.kind = kindTotals
		if f := l.total.File; f != nil {
			err = errors.Join(unquote(&f.Path), unquote(&f.HostPath))
			l.total.File = d.known.intern(*f)
		}
	}
	return l, err
}

func unquote(path *string) (err error) {
	if strings.HasPrefix(*path, `"`) {
		*path, err = strconv.Unquote(*path)
	}
	return err
}

// file returns the one address of all files equal to f, or nil if f is empty.
func (d *lineDecoder) file(f File) *File {
	if f == (File{}) {
		return nil
	}
	known := d.files[f]
	if known == nil {
		known = d.known.intern(f)
		d.files[f] = known
	}
	return known
}
