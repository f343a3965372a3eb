// Package progress shows on a terminal how far long work has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	quietFor  = time.Second
	interval  = 200 * time.Millisecond
	eraseLine = "\r\x1b[K"
)

// Meter counts work done. It is safe for concurrent use.
type Meter struct {
	count atomic.Int64
	stop  func()
}

// Start shows "what: N%" from a second on, if stderr is a terminal; it may be nil. With a total of 0 it shows the count.
func Start(stderr io.Writer, what string, total int) *Meter {
	if !isTerminal(stderr) {
		return &Meter{stop: func() {}}
	}
	return start(stderr, what, total)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
}

func start(w io.Writer, what string, total int) *Meter {
	m, done := new(Meter), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := quietFor; ; wait = interval {
			select {
			case <-done:
				if wait != quietFor {
					_, _ = io.WriteString(w, eraseLine)
				}
				return
			case <-time.After(wait):
				_, _ = fmt.Fprintf(w, "%s%s: %s", eraseLine, what, m.figure(int64(total)))
			}
		}
	})
	m.stop = sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
	return m
}

func (m *Meter) figure(total int64) string {
	if total <= 0 {
		return fmt.Sprint(m.count.Load())
	}
	return fmt.Sprintf("%d%%", min(100*m.count.Load()/total, 100))
}

// Add counts n more.
func (m *Meter) Add(n int) { m.count.Add(int64(n)) }

// Done erases the line. It may be called again.
func (m *Meter) Done() { m.stop() }
