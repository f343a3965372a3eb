//go:build linux

package doctor

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

const restartDaemon = "restart it (`systemctl restart iotrace`)"

// daemonState is the result of a status request.
type daemonState struct {
	socket string
	reply  control.Message
	err    error
}

func askDaemon(socket string) daemonState {
	reply, err := control.Call(socket, control.Request("status"))
	return daemonState{socket, reply, err}
}

// answers reports whether the daemon replied, even if with a refusal.
func (d daemonState) answers() bool { return d.reply != nil }

// absent reports whether no daemon is running. EAGAIN means that one is, but is stuck with a full listen backlog.
func (d daemonState) absent() bool {
	return control.IsAbsent(d.err) && !errors.Is(d.err, syscall.EAGAIN)
}

// check examines the daemon. If needed is false, as for root on a node without the plugin, its absence is only a warning.
func (d daemonState) check(needed bool) Check {
	switch {
	case errors.Is(d.err, fs.ErrPermission):
		return Failed.because("%v", d.err).fix("let every user reach %s and the folders above it", d.socket)
	case d.absent():
		c := Warning.because("%v, so only root can trace, with `iotrace run`", d.err).
			fix("as root, `systemctl enable --now iotrace` or `iotrace daemon`; if it listens elsewhere, give --socket")
		if needed {
			c.Status = Failed
		}
		return c
	case !d.answers():
		return Failed.because("the daemon is silent: %v", d.err).fix("read its log (`journalctl -u iotrace`), and %s", restartDaemon)
	case d.err != nil:
		return Warning.because("the daemon at %s refuses to give its status: %v", d.socket, d.err).fix("run this check as root")
	}
	var faults []Check
	if theirs := d.reply.Get("version"); theirs != version.String() {
		faults = append(faults, Warning.because("the daemon is version %s, but this iotrace is %s", theirs, version.String()).
			fix("install one version, and %s", restartDaemon))
	}
	if d.reply.Get("survives_restart") != "true" {
		faults = append(faults, Warning.because("running captures would not survive a restart of the daemon").
			fix("mount a BPF file system on /sys/fs/bpf or set pin_dir to one, and restart it while nothing is traced"))
	}
	return OK.because("version %s at %s", version.String(), d.socket).unless(faults)
}
