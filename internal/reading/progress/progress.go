// Package progress shows on a terminal how far long work has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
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

// Start shows "what: N%" once the work has taken a second, if stderr is a terminal. stderr may be nil.
func Start(stderr io.Writer, what string, total int) *Meter {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return &Meter{stop: func() {}}
	}
	return start(stderr, what, total)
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
				_, _ = fmt.Fprintf(w, "%s%s: %d%%", eraseLine, what, min(100*m.count.Load()/int64(max(total, 1)), 100))
			}
		}
	})
	m.stop = sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
	return m
}

// Add counts n more.
func (m *Meter) Add(n int) { m.count.Add(int64(n)) }

// Done erases the line. It may be called again.
func (m *Meter) Done() { m.stop() }
