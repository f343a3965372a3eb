//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// event is what a trace must say about one call, in the keys of `iotrace cat --format jsonl`.
type event struct {
	Op     string `json:"op"`
	Call   string `json:"call"`
	Path   string `json:"path,omitempty"`
	Path2  string `json:"path2,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Size   *int64 `json:"size,omitempty"`
	Bytes  *int64 `json:"bytes,omitempty"`
	Errno  string `json:"errno,omitempty"`

	Offset2 *int64 `json:"offset2,omitempty"`
	TID     int    `json:"tid,omitempty"`

	mayLack bool
}

var expected []*event

// expect announces the next call. The event's done or returns then holds the kernel's answer against it.
func expect(op, call, path string) *event {
	e := &event{Op: op, Call: call, Path: path}
	expected = append(expected, e)
	return e
}

func (e *event) to(path string) *event         { e.Path2 = path; return e }
func (e *event) at(offset int64) *event        { e.Offset = &offset; return e }
func (e *event) size(size int64) *event        { e.Size = &size; return e }
func (e *event) moves(bytes int64) *event      { e.Bytes = &bytes; return e }
func (e *event) fails(errno unix.Errno) *event { e.Errno = unix.ErrnoName(errno); return e }

// whole is a transfer that moves all that it asks for.
func (e *event) whole(offset, size int64) *event { return e.at(offset).size(size).moves(size) }

// landsAt is the offset in the target of a copy.
func (e *event) landsAt(offset int64) *event { e.Offset2 = &offset; return e }

// optional is a call that a kernel may lack. Its refusal is an event all the same.
func (e *event) optional() *event { e.mayLack = true; return e }

func (e *event) done(err error) {
	if e.mayLack && errors.Is(err, unix.ENOSYS) {
		e.fails(unix.ENOSYS).Bytes = nil
	}
	var errno unix.Errno
	if errors.As(err, &errno) != (e.Errno != "") || unix.ErrnoName(errno) != e.Errno {
		fail("%s on %q: got %v, want %q", e.Call, e.Path, err, e.Errno)
	}
}

func (e *event) returns(result int, err error) int {
	e.done(err)
	if e.Bytes != nil && int64(result) != *e.Bytes {
		fail("%s on %q moved %d bytes, not %d", e.Call, e.Path, result, *e.Bytes)
	}
	return result
}

// lists is returns for a directory, whose size in bytes only the kernel knows.
func (e *event) lists(result int, err error) { e.moves(int64(result)).done(err) }

// printEvents writes a line at a time, so that processes can share a pipe.
func printEvents(events []*event) {
	out := json.NewEncoder(os.Stdout)
	for _, e := range events {
		check(out.Encode(e))
	}
}
