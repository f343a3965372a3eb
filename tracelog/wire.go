package tracelog

import (
	"encoding/binary"
	"errors"
)

// errMalformed means that a frame's bytes break the format. Readers count such a frame as damage and go on.
var errMalformed = errors.New("malformed frame")

func appendField[T string | []byte](dst []byte, id int, value T) []byte {
	return appendBytes(binary.AppendUvarint(dst, uint64(id)), value)
}

func appendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// scanner reads values from data. Past the end it returns zeros and sets failed, so that callers need check only once.
type scanner struct {
	data   []byte
	at     int
	failed bool
}

func (s *scanner) left() int { return len(s.data) - s.at }

func (s *scanner) byte() byte {
	if s.at >= len(s.data) {
		s.failed = true
		return 0
	}
	s.at++
	return s.data[s.at-1]
}

func (s *scanner) uint() uint64 {
	var value uint64
	for shift := uint(0); shift < 64 && s.at < len(s.data); shift += 7 {
		b := s.data[s.at]
		s.at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
	s.failed = true
	return 0
}

func (s *scanner) int() int64 {
	zigzag := s.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (s *scanner) bytes() []byte {
	length := s.uint()
	if length > uint64(s.left()) {
		s.failed = true
		return nil
	}
	s.at += int(length)
	return s.data[s.at-int(length) : s.at]
}

func (s *scanner) string() string { return string(s.bytes()) }

// eachField visits the fields in data, and reports whether data and all that visit read of it were well formed.
func eachField(data []byte, visit func(id uint64, value *scanner)) bool {
	fields := scanner{data: data}
	var value scanner
	for fields.left() > 0 {
		id := fields.uint()
		value = scanner{data: fields.bytes()}
		if fields.failed {
			return false
		}
		if visit(id, &value); value.failed {
			return false
		}
	}
	return true
}
