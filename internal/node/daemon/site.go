package daemon

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func (d *Daemon) permit(user writer.User) error {
	if !d.policy.Allows(user.UID, append(slices.Clone(user.Groups), user.GID)) {
		return errors.New("this site does not let you trace (policy.users, policy.groups); ask its administrators")
	}
	return nil
}

// announce creates or removes the file that tells the plugin to register every job, with or without --iotrace.
func announce(socket string, alwaysOn bool) error {
	marker := socket + ".always"
	if err := os.Remove(marker); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	} else if !alwaysOn {
		return nil
	}
	file, err := os.OpenFile(marker, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// siteOptions have a cap, because even a terse log has events: a job's marks.
func (d *Daemon) siteOptions() options.Options {
	return options.Options{Level: options.Terse, Dir: options.LiteralPattern(d.policy.SiteDir) + "/%j", Max: 1 << 20}
}

func (d *Daemon) siteCaptureOf(launcher int) *capture {
	for _, c := range d.openCaptures() {
		if c.forSite && c.peer.PID == launcher {
			return c
		}
	}
	return nil
}

// siteUser is the account that owns the site's logs: the daemon's own.
func siteUser() writer.User { return writer.User{UID: os.Geteuid(), GID: os.Getegid()} }

// machineRoot opens the root folder outside the daemon's private mounts.
func machineRoot() (*os.File, error) {
	if root, err := os.OpenFile("/proc/1/root", unix.O_PATH|unix.O_DIRECTORY, 0); err == nil {
		return root, nil
	}
	return os.OpenFile("/", unix.O_PATH|unix.O_DIRECTORY, 0)
}

// siteCopy is a log that keeps only a task's totals and footer.
type siteCopy struct{ *writer.Log }

func (siteCopy) Add(*tracelog.Event, *collector.Stack) bool { return false }

func (siteCopy) Flush(bool) bool { return true }

// FindLayout does nothing, because the site's writer is root, and must not open a user's path.
func (siteCopy) FindLayout(tracelog.File) {}

func (s siteCopy) Put(frame *tracelog.Frame) {
	if frame.Footer != nil {
		frame = &tracelog.Frame{Footer: new(*frame.Footer)}
		frame.Footer.Losses.Events = 0 // the copy has no events to lose
		// The user's filters do not apply to it either.
		frame.Footer.BlindSpots = slices.DeleteFunc(slices.Clone(frame.Footer.BlindSpots), func(spot tracelog.BlindSpot) bool {
			return spot.ID == "path-unmatched" || spot.ID == "filter-links"
		})
	}
	s.Log.Put(frame)
}

// copiedLog is a user's log with a site copy. The site cannot trace the task itself, because a thread can be in only
// one capture.
type copiedLog struct {
	collector.Log
	site siteCopy
}

func (l copiedLog) Put(frame *tracelog.Frame) {
	l.Log.Put(frame)
	l.site.Put(frame)
}

func (l copiedLog) Checkpoint(c collector.Checkpoint) {
	l.Log.Checkpoint(c)
	l.site.Checkpoint(c)
}
