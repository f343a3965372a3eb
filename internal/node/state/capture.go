package state

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const memberSuffix = ".member"

// Capture is the folder of one capture's saved state. It is empty for a capture that cannot survive a restart, and so
// are all the paths that its methods return.
type Capture string

// NewCapture makes a capture's folder, if the store is persistent.
func (s *Store) NewCapture() (Capture, error) {
	if !s.Persistent() {
		return "", nil
	}
	dir, err := os.MkdirTemp(s.dir(), "")
	return Capture(dir), err
}

// Captures lists the folders that the previous daemon left.
func (s *Store) Captures() (captures []Capture, err error) {
	entries, err := os.ReadDir(s.dir())
	for _, entry := range entries {
		captures = append(captures, Capture(filepath.Join(s.dir(), entry.Name())))
	}
	return captures, err
}

func (c Capture) path(name string) string {
	if c == "" {
		return ""
	}
	return filepath.Join(string(c), name)
}

// Registration returns the path of the capture's registration.
func (c Capture) Registration() string { return c.path("capture") }

// Member returns the path of a task's registration.
func (c Capture) Member(task int) string { return c.path(strconv.Itoa(task) + memberSuffix) }

// Journal returns the path of a task's journal.
func (c Capture) Journal(task int) string { return c.path(strconv.Itoa(task) + ".journal") }

// Progress returns the path of the progress file of the user's logs.
func (c Capture) Progress() string { return c.path("progress") }

// SiteProgress returns the path of the progress file of the site copies.
func (c Capture) SiteProgress() string { return c.path("site-progress") }

// LoadMembers reads the registrations of all of a capture's tasks.
func LoadMembers[Member any](c Capture) (members []Member, err error) {
	entries, err := os.ReadDir(string(c))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), memberSuffix) {
			m, err := Load[Member](c.path(entry.Name()))
			if err != nil {
				return nil, err
			}
			members = append(members, m)
		}
	}
	return members, err
}

// Remove deletes the folder. The registration goes first, so that a half-deleted capture is never resumed.
func (c Capture) Remove() {
	_ = os.Remove(c.Registration())
	_ = os.RemoveAll(string(c))
}
