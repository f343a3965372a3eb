package daemon

import (
	"log/slog"
	"sync"
	"time"
)

// lineBudget counts the lines that each user has caused in the node's logs in the current minute.
type lineBudget struct {
	mu    sync.Mutex
	since time.Time
	spent map[int]int
}

func (b *lineBudget) spend(uid int, now time.Time) (spent int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Sub(b.since) >= time.Minute {
		b.since, b.spent = now, map[int]int{}
	}
	b.spent[uid]++
	return b.spent[uid]
}

// mayLog takes one line from a user's budget, and says in the log when that runs out.
func (d *Daemon) mayLog(uid int) bool {
	if uid == 0 {
		return true
	}
	spent, most := d.limits.lines.spend(uid, time.Now()), d.limits.LogLines
	if spent == most+1 {
		d.logger.Warn("leaving out this user's lines for up to a minute", "uid", uid, "limits.log_lines", most)
	}
	return spent <= most
}

// logFor returns the logger for one line that a user has caused.
func (d *Daemon) logFor(uid int) *slog.Logger {
	if d.mayLog(uid) {
		return d.logger
	}
	return slog.New(slog.DiscardHandler)
}

// excerpt shortens a user's text for the daemon's log.
func excerpt(text string) string {
	const most = 300
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
