// Package control is the protocol of the daemon's socket, which docs/protocol.md describes.
package control

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// DefaultSocket is where the daemon listens unless told otherwise.
const DefaultSocket = "/run/iotrace/control.sock"

// MaxMessage is the maximum size of a message in bytes.
const MaxMessage = 256 << 10

// Prefix starts the path with which a traced program controls its own trace, as in access(Prefix+"pause", F_OK).
const Prefix = "/dev/null/iotrace/"

// MaxMark is the maximum length of a mark's text in bytes.
const MaxMark = 256

// ErrTooLong means that a message exceeds its limit.
var ErrTooLong = errors.New("the message is too long")

func tooLong(limit int) error { return fmt.Errorf("%w: the limit is %d bytes", ErrTooLong, limit) }

// Message is a request or a reply: the values of each key, in order.
type Message map[string][]string

// Get returns the first value of key, or "".
func (m Message) Get(key string) string {
	if values := m[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Add appends values to key.
func (m Message) Add(key string, values ...string) Message {
	m[key] = append(m[key], values...)
	return m
}

// Number returns the value of key, which must be a decimal number of at most 32 bits.
func (m Message) Number(key string) (int, error) { return ParseNumber(key, m.Get(key)) }

// ParseNumber is Number for one of the values of a key that repeats.
func ParseNumber(key, value string) (int, error) {
	n, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("the field %s must be a number, not %.40q", key, value)
	}
	return int(n), nil
}

// Write sends m.
func Write(w io.Writer, m Message) error {
	var b []byte
	for key, values := range m {
		for _, value := range values {
			if strings.ContainsRune(value, 0) {
				return fmt.Errorf("the field %s holds a NUL byte", key)
			}
			b = append(append(append(append(b, key...), '='), value...), 0)
		}
	}
	if len(b) >= MaxMessage {
		return tooLong(MaxMessage)
	}
	_, err := w.Write(append(b, 0))
	return err
}

// Read receives one message, and may read past its end.
func Read(r io.Reader) (Message, error) { return ReadAtMost(r, MaxMessage) }

// ReadAtMost is Read with a lower limit in bytes.
func ReadAtMost(r io.Reader, limit int) (Message, error) {
	limited := &io.LimitedReader{R: r, N: int64(limit)}
	fields := bufio.NewReader(limited)
	m := Message{}
	for {
		field, err := fields.ReadString(0)
		switch {
		case errors.Is(err, io.EOF) && limited.N == 0:
			return nil, tooLong(limit)
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		case len(field) == 1:
			return m, nil
		}
		key, value, ok := strings.Cut(field[:len(field)-1], "=")
		if !ok {
			return nil, fmt.Errorf("the field %.40q has no '='", key)
		}
		m.Add(key, value)
	}
}
