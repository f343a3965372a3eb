package daemon

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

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

// announce tells the plugin, which asks nothing of the daemon for a job without the option, whether it is to.
func (s *State) announce(alwaysOn bool) error {
	marker := s.socket + ".always"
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

// siteOptions have a cap, because a job's marks are events even here.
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

// machineRoot is the root folder outside any mounts of the daemon's own.
func machineRoot() (*os.File, error) {
	if root, err := os.OpenFile("/proc/1/root", unix.O_PATH|unix.O_DIRECTORY, 0); err == nil {
		return root, nil
	}
	return os.OpenFile("/", unix.O_PATH|unix.O_DIRECTORY, 0)
}

// copiedLog is a user's log that also keeps its totals for the site, since a thread can be in only one capture.
type copiedLog struct {
	*writer.Log
	site *siteCopy
}

func (l copiedLog) Put(frame []byte) {
	l.Log.Put(frame)
	l.site.Put(frame)
}

// siteCopy is an output that keeps a task's totals and footer until its step ends.
type siteCopy struct {
	header tracelog.Header
	marker string // a file that shows the next daemon that this one had some totals
	whole  bool
	frames [][]byte
}

func (c *capture) copyForSite(h tracelog.Header) *siteCopy {
	h.Flags = c.daemon.siteOptions().String()
	s := &siteCopy{header: h, marker: c.statePath(strconv.Itoa(h.Task) + ".totals")}
	_, err := os.Stat(s.marker)
	s.whole = err != nil
	c.copiesMu.Lock()
	defer c.copiesMu.Unlock()
	c.copies = append(c.copies, s)
	return s
}

func (s *siteCopy) Offer([]byte) bool { return true }

func (s *siteCopy) Put(data []byte) {
	frame, err := tracelog.DecodeFrame(data)
	seq := uint32(len(s.frames) + 1)
	switch {
	case err != nil:
		s.whole = false
	case frame.Header != nil:
		s.header.Kernel, s.header.Arch, s.header.Probes, s.header.Clock = frame.Header.Kernel, frame.Header.Arch, frame.Header.Probes, frame.Header.Clock
	case len(frame.Totals) > 0:
		_ = os.WriteFile(s.marker, nil, 0o600)
		s.frames = append(s.frames, tracelog.AppendTotals(nil, seq, frame.Totals))
	}
	// Without its footer the copy says that it is unfinished.
	if footer := frame.Footer; footer != nil && s.whole {
		footer.Events, footer.Losses.Events = 0, 0
		s.frames = append(s.frames, tracelog.AppendFooter(nil, seq, &s.header, footer))
	}
}

// writeCopies needs the capture's tasks finished.
func (c *capture) writeCopies() error {
	if len(c.copies) == 0 {
		return nil
	}
	root, err := machineRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	flags := c.daemon.siteOptions()
	w, err := writer.Start(writer.User{}, root, "/", flags, nil)
	if err != nil {
		return err
	}
	for _, s := range c.copies {
		folder, file := flags.LogPath(c.identityOf(s.header.Task))
		log := w.Create(s.header.Task, folder+"/"+file)
		log.Put(tracelog.AppendHeader(nil, &s.header))
		for _, frame := range s.frames {
			log.Put(frame)
		}
	}
	return w.Close(writerPatience)
}

// serveSite follows the end of a capture's tasks. The job does not wait for it.
func (c *capture) serveSite() {
	if c.attachedTo != 0 {
		c.daemon.handBack(c.attachedTo)
	}
	c.daemon.copying.Go(func() {
		if err := c.writeCopies(); err != nil {
			c.siteFailed(err)
		}
	})
}

func (c *capture) siteFailed(err error) {
	c.daemon.logger.Error("writing the site's logs", "job", c.header.Job, "step", c.header.Step, "error", err)
}
