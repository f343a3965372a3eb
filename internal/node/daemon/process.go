package daemon

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/node/slurm"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// process is an open /proc/PID. It keeps meaning the same process after the id is reused.
type process struct{ *os.File }

func openProcess(pid int) (process, error) {
	f, err := os.Open("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return process{}, fmt.Errorf("process %d is gone, or outside the daemon's PID namespace", pid)
	}
	return process{f}, nil
}

func (p process) open(name string, flags int) (*os.File, error) {
	if p.File == nil { // it ended before this daemon began
		return nil, os.ErrProcessDone
	}
	fd, err := unix.Openat(int(p.Fd()), name, flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: p.Name() + "/" + name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (p process) read(name string) ([]byte, error) {
	f, err := p.open(name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// status returns the words of one line of the status file, or none once the process is gone.
func (p process) status(key string) [][]byte {
	text, _ := p.read("status")
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.Fields(line)
}

func (p process) alive() bool {
	state := p.status("State")
	return len(state) > 0 && state[0][0] != 'Z'
}

// belongsTo reports whether the real, effective, saved and file system user ids are all uid.
func (p process) belongsTo(uid int) bool {
	ids := p.status("Uid")
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id []byte) bool { return string(id) != strconv.Itoa(uid) })
}

// mounts returns the file systems that the process can keep files on.
func (p process) mounts() ([]tracelog.Mount, error) {
	text, err := p.read("mountinfo")
	if err != nil {
		return nil, err
	}
	infos, err := mountinfo.GetMountsFromReader(bytes.NewReader(text), nil)
	var mounts []tracelog.Mount
	for _, m := range infos {
		if !filesystem.Has(m.FSType, filesystem.Pseudo) {
			mounts = append(mounts, tracelog.Mount{Point: m.Mountpoint, FSType: m.FSType, Source: m.Source})
		}
	}
	return mounts, err
}

// taskCgroups returns the cgroups that Slurm made for this process alone.
func (p process) taskCgroups(step string, hierarchies []*mountinfo.Info) ([]loader.Cgroup, error) {
	membership, err := p.read("cgroup")
	if err != nil {
		return nil, err
	}
	var cgroups []loader.Cgroup
	for _, own := range slurm.TaskCgroups(string(membership), step, hierarchies) {
		var stat unix.Stat_t
		if err := unix.Stat(own.Folder, &stat); err != nil {
			return cgroups, &os.PathError{Op: "stat", Path: own.Folder, Err: err}
		}
		cgroups = append(cgroups, loader.Cgroup{Hierarchy: own.Hierarchy, Inode: stat.Ino})
	}
	return cgroups, nil
}

// identity names one process until the machine reboots: its id, and its start time.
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

// open reports false, and returns a process that is not alive, if the process has been reaped.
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
