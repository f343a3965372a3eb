// Package top is the client side of `iotrace top`: it asks the daemon for tables, and shows them.
package top

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/node/activity"
)

const minInterval = 100 * time.Millisecond

// Options are those of the command.
type Options struct {
	activity.View
	Socket     string
	Interval   time.Duration
	Once, JSON bool
}

// Run shows tables until the user quits. Without a terminal, it prints one table after another.
func Run(o Options, in *os.File, out io.Writer) error {
	if err := o.Check(); err != nil {
		return err
	}
	if o.Interval < minInterval || o.Interval > activity.MaxInterval {
		return fmt.Errorf("--interval must be from 100ms to 1m, not %v", o.Interval)
	}
	t, err := activity.Fetch(o.Socket, o.View, false)
	if err != nil {
		return err
	}
	if file, ok := out.(*os.File); ok && !o.Once && !o.JSON && os.Getenv("TERM") != "dumb" &&
		term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(file.Fd())) {
		return (&screen{Options: o, in: in, out: file, table: table{t}}).run()
	}
	for {
		time.Sleep(o.Interval)
		if t, err = activity.Fetch(o.Socket, o.View, false); err != nil {
			return err
		}
		if o.JSON {
			_, err = out.Write(table{t}.json(time.Now()))
		} else {
			_, err = out.Write(table{t}.text())
		}
		if err != nil || o.Once {
			return err
		}
	}
}

const (
	// These switch to the alternate screen with the cursor and line wrapping off, and back again.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	help        = "q quit | view: j job, t task, f file | sort: s next, b r w o m a n"
	ctrlC       = 3
	ctrlD       = 4
	ctrlZ       = 26
)

var (
	groupingKeys = map[byte]string{'j': "job", 't': "task", 'f': "file"}
	orderKeys    = map[byte]string{'b': "bandwidth", 'r': "read", 'w': "write", 'o': "ops", 'm': "meta", 'a': "flight", 'n': "name"}
)

type screen struct {
	Options
	in, out *os.File
	saved   *term.State
	table   table
	problem error // why the last request failed; top keeps running, since the daemon may be restarting
}

func (s *screen) enter() (err error) {
	if s.saved, err = term.MakeRaw(int(s.in.Fd())); err == nil {
		_, err = s.out.WriteString(enterScreen)
	}
	return err
}

func (s *screen) leave() error {
	if s.saved == nil {
		return nil
	}
	_, err := s.out.WriteString(leaveScreen)
	return errors.Join(err, term.Restore(int(s.in.Fd()), s.saved))
}

// suspend gives the terminal back while the process is stopped.
func (s *screen) suspend() error {
	// The signal goes to the calling thread, so that the process has stopped before Tgkill returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return errors.Join(s.leave(), syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGTSTP), s.enter())
}

func readKeys(in io.Reader) <-chan byte {
	keys := make(chan byte)
	go func() {
		defer close(keys)
		for buffer := make([]byte, 64); ; {
			n, err := in.Read(buffer)
			if err != nil {
				return
			}
			// Ignore escape sequences, such as those of the arrow keys.
			typed, _, _ := strings.Cut(string(buffer[:n]), "\x1b")
			for _, key := range []byte(typed) {
				keys <- key
			}
		}
	}()
	return keys
}

type answer struct {
	table *activity.Table
	err   error
}

func (s *screen) run() (err error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	defer func() { err = errors.Join(err, s.leave()) }()
	if err := s.enter(); err != nil {
		return err
	}
	ticker := time.NewTicker(s.Interval)
	defer ticker.Stop()
	// Requests run in a goroutine, so that keys work while the daemon is slow. A new view reuses the daemon's snapshots.
	keys, answers := readKeys(s.in), make(chan answer, 1)
	for asking, due, asked := false, false, s.View; err == nil; {
		if !asking && (due || asked != s.View) {
			go func(view activity.View, again bool) {
				t, err := activity.Fetch(s.Socket, view, again)
				answers <- answer{t, err}
			}(s.View, !due)
			asking, due, asked = true, false, s.View
		}
		if err := s.draw(); err != nil {
			return err
		}
		select {
		case <-ticker.C:
			due = true
		case a := <-answers:
			if asking, s.problem = false, a.err; a.err == nil {
				s.table = table{a.table}
			}
		case received := <-signals:
			if received != syscall.SIGWINCH {
				return nil
			}
		case key, open := <-keys:
			switch {
			case !open || key == 'q' || key == ctrlC || key == ctrlD:
				return nil
			case key == ctrlZ:
				err = s.suspend()
			case key == 's':
				s.Sort = activity.Orders[(slices.Index(activity.Orders, s.Sort)+1)%len(activity.Orders)]
			case groupingKeys[key] != "":
				s.By = groupingKeys[key]
			case orderKeys[key] != "":
				s.Sort = orderKeys[key]
			}
		}
	}
	return err
}

func (s *screen) draw() error {
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	const title, heading, frame = 0, 2, 4 // two line numbers, and the count of lines that are not rows
	t, shown := s.table, max(height-frame, 0)
	lines := append([]string{fmt.Sprintf("iotrace top: by %s, sorted by %s, every %v", t.By, t.Sort, s.Interval), help}, t.lines(width, shown)...)
	lines = append(lines, t.note(shown))
	if s.problem != nil {
		lines[title] = "iotrace top: not current: " + eventfmt.Printable(s.problem.Error())
	}
	var b strings.Builder
	for i := range height {
		fmt.Fprintf(&b, "\x1b[%dH\x1b[K", i+1)
		if i == heading {
			b.WriteString("\x1b[7m" + runewidth.FillRight(runewidth.Truncate(lines[i], width, ""), width) + "\x1b[m")
		} else if i < len(lines) {
			b.WriteString(runewidth.Truncate(lines[i], width, ""))
		}
	}
	_, err = s.out.WriteString(b.String())
	return err
}
