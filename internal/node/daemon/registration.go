package daemon

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The files in a capture's folder. Later releases read them: fields are only added.
const (
	registrationFile = "capture"
	progressFile     = "progress"
	memberSuffix     = ".member"
	journalSuffix    = ".journal"
)

type registration struct {
	Owner               identity
	PeerUID             int
	User                writer.User
	Header              tracelog.Header
	ArrayJob, ArrayTask string // older releases have them only here
	RingsOf             string
	Paths, Skips        []string
	Callbacks           []collector.Callback
	Rings               loader.RingPlace
	Skipped             int64
	ForSite, Copied     bool
	AttachedTo          int
	FirstTask           identity
}

type memberRegistration struct {
	Task         int
	Folder, File string
	Process      identity
}

// identity means one process until the machine stops.
type identity struct {
	PID     int
	Started string
}

func identify(pid int, p process) identity {
	const startTime = 19 // among the fields after the command's name
	stat, _ := p.read("stat")
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > startTime {
		return identity{pid, string(fields[startTime])}
	}
	return identity{}
}

// open gives a process that is not alive if this one has been reaped.
func (id identity) open() (p process, found bool) {
	p, err := openProcess(id.PID)
	if err == nil && identify(id.PID, p) != id {
		_ = p.Close()
		return process{}, false
	}
	return p, err == nil
}

func (id identity) exists() bool {
	p, found := id.open()
	_ = p.Close()
	return found
}

// statePath is empty for a capture that cannot outlast the daemon.
func (c *capture) statePath(name string) string {
	if c.stateDir == "" {
		return ""
	}
	return filepath.Join(c.stateDir, name)
}

func (c *capture) journalPath(task int) string {
	return c.statePath(strconv.Itoa(task) + journalSuffix)
}

func (c *capture) store(name string, value any) error {
	path := c.statePath(name)
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func fetch(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}

// makeState returns nil for a capture that cannot outlast the daemon. A full /run costs no job its trace.
func (c *capture) makeState() *writer.Progress {
	if !c.daemon.state.lasts() {
		return nil
	}
	var progress *writer.Progress
	var err error
	if c.stateDir, err = os.MkdirTemp(c.daemon.state.dir, ""); err == nil {
		progress, err = writer.OpenProgress(c.statePath(progressFile), 0)
	}
	if err != nil {
		c.stateFailed(err)
		c.dropState()
		c.stateDir = ""
	}
	return progress
}

func (c *capture) stateFailed(err error) {
	if err != nil {
		c.daemon.logger.Error("a capture will not survive a restart", "job", c.header.Job, "step", c.header.Step, "error", err)
	}
}

func (c *capture) dropState() {
	// Without its registration, what is left of the folder is passed over.
	_ = os.Remove(c.statePath(registrationFile))
	_ = os.RemoveAll(c.stateDir)
}
