package daemon

import (
	"io"
	"log/slog"
	"log/syslog"
	"slices"
	"sync/atomic"

	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/options"
)

type notice struct {
	severity options.Severity
	line     string
}

// notifier delivers notices to the daemon's log and to syslog. Those can block, so it has its own goroutine and queue.
type notifier struct {
	config.Notices
	logger  *slog.Logger
	log     io.Writer // the daemon's, or nil
	syslog  *syslog.Writer
	queue   chan notice
	dropped atomic.Int64
	done    chan struct{}
}

func startNotifier(c config.Notices, logger *slog.Logger, log io.Writer) *notifier {
	n := &notifier{Notices: c, logger: logger, log: log, queue: make(chan notice, 4096), done: make(chan struct{})}
	go n.deliver()
	return n
}

func (n *notifier) goesTo(d config.Destination) bool { return slices.Contains(n.To, d) }

func (n *notifier) tell(severity options.Severity, line string) {
	select {
	case n.queue <- notice{severity, line}:
	default:
		n.dropped.Add(1)
	}
}

func (n *notifier) deliver() {
	defer close(n.done)
	for next := <-n.queue; next.line != ""; next = <-n.queue {
		if n.goesTo(config.ToDaemon) && n.log != nil {
			_, _ = io.WriteString(n.log, next.line+"\n") // the logger would quote the whole line as one value
		}
		if n.goesTo(config.ToSyslog) {
			if err := n.toSyslog(next); err != nil {
				n.logger.Error("sending a notice to syslog", "error", err)
			}
		}
		if dropped := n.dropped.Swap(0); dropped > 0 {
			n.logger.Error("notices came too fast, and are only in their tasks' logs", "count", dropped)
		}
	}
}

func (n *notifier) toSyslog(next notice) (err error) {
	if n.syslog == nil {
		if n.syslog, err = syslog.New(syslog.LOG_DAEMON, "iotrace"); err != nil {
			return err
		}
	}
	switch next.severity {
	case options.Error:
		return n.syslog.Err(next.line)
	case options.Warning:
		return n.syslog.Warning(next.line)
	default:
		return n.syslog.Info(next.line)
	}
}

// close leaves the channel open, because a writer that was given up may still cause a notice.
func (n *notifier) close() {
	n.queue <- notice{}
	<-n.done
	if n.syslog != nil {
		_ = n.syslog.Close()
	}
}
