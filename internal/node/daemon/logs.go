package daemon

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	// writerTimeout keeps the last reply within the 30 s that the protocol promises.
	writerTimeout = 25 * time.Second
	// handoverTimeout bounds how long one slow file system delays a restart for all jobs: once as the old daemon stops,
	// and once as the new one starts.
	handoverTimeout = 5 * time.Second
)

// logs is the writers of a capture: one for the logs that were asked for, and one for the site's copies.
type logs struct {
	plan          *plan
	siteOptions   options.Options
	logger        *slog.Logger
	prints        bool // on the tasks' own output
	printsNotices bool

	user *writer.Process
	site *writer.Process // nil unless the plan is copied
}

func (d *Daemon) newLogs(p *plan) logs {
	canPrint, notices := !p.forSite && p.attachedTo == 0, d.notifier.goesTo(config.ToStderr)
	return logs{
		plan: p, siteOptions: d.siteOptions(), logger: d.logger, prints: canPrint && (p.options.Stdout || p.options.Stderr || notices),
		printsNotices: canPrint && notices && !p.options.Stderr, // with that flag they are printed anyway, as events
	}
}

// start starts the writers, and takes over the user's progress file. The capture goes on if only the site's fails.
func (l *logs) start(root *os.File, progress state.Progress, saved state.Capture) (err error) {
	p := l.plan
	config := writer.Config{User: p.writesAs, WorkDir: p.header.WorkDir, Flags: p.header.Flags, PrintsNotices: l.printsNotices}
	if l.user, err = writer.Start(config, root, progress); err == nil && p.copied {
		l.checkSite(l.startSite(saved))
		p.copied = l.site != nil
	}
	return err
}

func (l *logs) startSite(saved state.Capture) error {
	root, err := machineRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	progress, err := state.LockProgress(saved.SiteProgress(), handoverTimeout)
	if err == nil {
		l.site, err = writer.Start(writer.Config{User: siteUser(), WorkDir: "/", Flags: l.siteOptions.String()}, root, progress)
	}
	return err
}

func (l *logs) checkSite(err error) {
	if err != nil {
		l.logger.Error("writing the site's logs", "job", l.plan.header.Job, "step", l.plan.header.Step, "error", err)
	}
}

// anchored returns the items of path= or skip= with the relative ones starting from the job's working directory.
func (l *logs) anchored(patterns []string) (anchored []string) {
	for _, pattern := range patterns {
		// A ".." is kept, because the component before it may be a link.
		if cleaned := options.AnchorPattern(l.plan.header.WorkDir, pattern); !filepath.IsAbs(cleaned) || !strings.Contains(pattern, "..") {
			anchored = append(anchored, cleaned)
		} else {
			anchored = append(anchored, writer.Resolve(l.plan.header.WorkDir, pattern))
		}
	}
	return anchored
}

// stored returns the checkpoint from which a task is resumed.
func (l *logs) stored(task int) collector.Checkpoint {
	if !l.plan.options.Selects(task) {
		return l.site.Stored(task)
	}
	return l.user.Stored(task)
}

// opener returns the function that opens a task's log, its site copy, or both as one.
func (l *logs) opener(m memberRegistration) func(collector.LogSettings) collector.Log {
	return func(s collector.LogSettings) collector.Log {
		if !l.plan.options.Selects(m.Task) {
			return l.openSiteCopy(*s.Header)
		}
		user := l.user.Open(m.Folder+"/"+m.File, s)
		if l.site == nil {
			return user
		}
		// A kill can leave the two with different totals. The copy then stays unfinished, rather than become wrong.
		if site := l.site.Stored(m.Task); site.Ended || site.Calls != user.Stored().Calls {
			return user
		}
		return copiedLog{user, l.openSiteCopy(*s.Header)}
	}
}

func (l *logs) openSiteCopy(h tracelog.Header) siteCopy {
	h.Flags = l.siteOptions.String()
	folder, file := l.plan.logPath(&l.siteOptions, h.Task)
	return siteCopy{l.site.Open(folder+"/"+file, collector.LogSettings{Header: &h})}
}

// giveOutput gives the writer a task's standard output and error, if it will need them.
func (l *logs) giveOutput(task int, descriptors []int) error {
	if !l.prints || !l.plan.options.Selects(task) || len(descriptors) != 2 {
		return nil
	}
	return l.user.GiveOutput(task, descriptors[0], descriptors[1])
}

func (l *logs) closeSite() {
	if l.site != nil {
		l.checkSite(l.site.Close(writerTimeout))
	}
}

// leave stops the writers, and leaves the logs for the next daemon to continue.
func (l *logs) leave() error {
	var site sync.WaitGroup
	defer site.Wait()
	if l.site != nil {
		site.Go(func() { l.checkSite(l.site.Leave(handoverTimeout)) })
	}
	return l.user.Leave(handoverTimeout)
}
