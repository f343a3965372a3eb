package analysis

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"regexp"
)

// DarshanMagic follows the version at the start of a Darshan log, in the byte order of the machine that wrote it.
const DarshanMagic = 6567223

var (
	errDarshan = errors.New("iotrace reads only its own logs; use darshan-parser, PyDarshan or Drishti")

	darshanName = regexp.MustCompile(`\.darshan(_partial)?(\.gz|\.bz2)?$`)
	// Logs of version 1 have no magic number.
	darshanVersion1 = regexp.MustCompile(`^1\.[0-9]{1,2}\x00`)
)

// isDarshanLog reports whether a regular file holds a Darshan log. Before version 3, the whole file was compressed.
func isDarshanLog(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	var content io.Reader = buffered
	switch start, _ := buffered.Peek(2); string(start) {
	case "\x1f\x8b":
		if content, err = gzip.NewReader(buffered); err != nil {
			return false
		}
	case "BZ":
		content = bzip2.NewReader(buffered)
	}
	var head [16]byte
	if _, err := io.ReadFull(content, head[:]); err != nil {
		return false
	}
	return binary.LittleEndian.Uint64(head[8:]) == DarshanMagic || binary.BigEndian.Uint64(head[8:]) == DarshanMagic ||
		darshanVersion1.Match(head[:])
}
