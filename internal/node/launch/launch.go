// Package launch implements `iotrace run` and `iotrace attach`. For one command, `run` does what slurmstepd and the plugin
// do for a step: it registers with the daemon, starts the process, and reports its exit status.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/daemon"
	"github.com/hpc-iotrace/iotrace/internal/node/slurm"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
)

// The exit statuses for a command that did not run. The first three are those of env(1).
const (
	statusCannotTrace = 125
	statusCannotRun   = 126
	statusNotFound    = 127
	statusBadFlags    = 2
)

// maxCommandBytes keeps a request well within the protocol's limit.
const maxCommandBytes = 64 << 10

// Job is what to trace, and how.
type Job struct {
	Command        []string
	Flags, Dir     string
	Socket, Config string
	Messages       io.Writer
}

// Run traces the command and returns its exit status. If a signal ended it, the same signal ends this process.
func Run(job Job) (int, error) {
	in, err := inherit()
	if err != nil {
		return statusCannotTrace, err
	}
	// Printing to a closed pipe must not kill this process, whose exit status has to be the command's.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	if _, err := options.Parse(os.Getenv("IOTRACE"), job.Flags); err != nil {
		return statusBadFlags, err
	}
	program, status, err := find(job.Command[0])
	if err != nil {
		return status, err
	}
	request, err := job.request("run")
	if err != nil {
		return statusCannotTrace, err
	}
	for key, value := range slurm.OwnTask() {
		request.Add(key, value)
	}
	task := cmp.Or(request.Get("task"), "0")
	finish, err := job.begin(request)
	if err != nil {
		return statusCannotTrace, err
	}

	ended, runErr := supervise(in, program, job.Command)
	reply, err := finish(control.Request("exit").Add("task", task).Add("status", strconv.Itoa(int(ended))))
	if err != nil {
		job.tell("the log may be unfinished: " + err.Error())
	} else {
		job.printReply(reply)
		// Under srun, only one task prints the folder.
		if dir := reply.Get("dir"); dir != "" && task == "0" {
			job.tell("the log is in " + dir)
		}
	}
	if ended.Signaled() {
		dieOf(ended.Signal())
		return 128 + int(ended.Signal()), nil
	}
	return ended.ExitStatus(), runErr
}

func (job Job) printReply(reply control.Message) {
	for _, message := range reply["message"] {
		job.tell(message)
	}
	for _, line := range reply["report"] {
		_, _ = fmt.Fprintln(job.Messages, eventfmt.Printable(line))
	}
}

// callAcrossRestart retries while no daemon listens, since one that is restarting will still finish the logs.
func callAcrossRestart(socket string, request control.Message) (control.Message, error) {
	for deadline := time.Now().Add(control.Timeout); ; time.Sleep(20 * time.Millisecond) {
		if reply, err := control.Call(socket, request); !control.IsAbsent(err) || time.Now().After(deadline) {
			return reply, err
		}
	}
}

func (job Job) tell(message string) {
	_, _ = fmt.Fprintln(job.Messages, "iotrace:", eventfmt.Printable(message))
}

func (job Job) request(op string) (control.Message, error) {
	host, hostErr := os.Hostname()
	cwd, cwdErr := unix.Getwd()
	if err := errors.Join(hostErr, os.NewSyscallError("getcwd", cwdErr)); err != nil {
		return nil, err
	}
	host, _, _ = strings.Cut(host, ".")
	request := control.Request(op).Add("host", host).Add("cwd", cwd).
		Add("flags", job.Flags).Add("defaults", os.Getenv("IOTRACE")).Add("dir", job.Dir)
	room := maxCommandBytes
	for _, arg := range job.Command {
		if room -= len("arg=") + len(arg) + 1; room < 0 {
			return request.Add("arg", "..."), nil
		}
		request.Add("arg", arg)
	}
	return request, nil
}

// finisher sends the request that ends a capture, and returns the reply.
type finisher func(exit control.Message) (control.Message, error)

// begin opens the capture with the node's daemon or, if there is none, with a daemon embedded in this process.
func (job Job) begin(request control.Message) (finisher, error) {
	_, absent := control.Call(job.Socket, request, unix.Stdout, unix.Stderr)
	// The daemon died after it took the request, so its successor may resume that capture. End it and ask again: falling
	// back on the embedded daemon would trace the command twice.
	if control.HungUp(absent) {
		if _, err := callAcrossRestart(job.Socket, control.Request("end")); err == nil {
			_, absent = control.Call(job.Socket, request, unix.Stdout, unix.Stderr)
		}
	}
	if !errors.Is(absent, control.ErrNoDaemon) {
		return func(exit control.Message) (control.Message, error) { return callAcrossRestart(job.Socket, exit) }, absent
	}
	finish, err := job.beginEmbedded(request)
	if errors.Is(err, loader.ErrNoPrivilege) {
		return nil, fmt.Errorf("%w, and %w. Run this with sudo, or have root start `iotrace daemon`", absent, err)
	}
	return finish, err
}

func (job Job) beginEmbedded(request control.Message) (finisher, error) {
	// Older kernels charge maps to this limit, so the loader raises it. It is restored before the command inherits it.
	var memlock unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &memlock); err != nil {
		return nil, err
	}
	self, err := daemon.Self()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(job.Config)
	if err != nil {
		return nil, err
	}
	d, err := daemon.New(settings, nil, slog.New(slog.NewTextHandler(job.Messages, &slog.HandlerOptions{Level: slog.LevelError})), nil)
	if err != nil {
		return nil, err
	}
	self.Descriptors = []int{unix.Stdout, unix.Stderr}
	if err := errors.Join(d.Handle(self, request).Err(), unix.Setrlimit(unix.RLIMIT_MEMLOCK, &memlock)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	self.Descriptors = nil
	return func(exit control.Message) (control.Message, error) {
		reply := d.Handle(self, exit)
		return reply, errors.Join(reply.Err(), d.Close())
	}, nil
}
