package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestShownOnlyForLongWorkOnATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			terminal bool
			takes    time.Duration
			want     string
		}{
			"long":  {true, 1100 * time.Millisecond, "\r\x1b[Kreading: 25%\r\x1b[K"},
			"short": {true, 900 * time.Millisecond, ""},
			"piped": {false, time.Minute, ""},
		} {
			var out strings.Builder
			begin := Start
			if c.terminal {
				begin = start
			}
			m := begin(&out, "reading", 8)
			m.Add(2)
			time.Sleep(c.takes)
			m.Done()
			m.Done()
			if out.String() != c.want {
				t.Errorf("%s: got %q, want %q", name, out.String(), c.want)
			}
		}
	})
}
