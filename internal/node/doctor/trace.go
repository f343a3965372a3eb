//go:build linux

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// WorkloadCommand is the hidden command of iotrace that calls Workload with its argument.
const WorkloadCommand = "doctor-workload"

const (
	blocks    = 8
	blockSize = 4096
	// traceTimeout is a last resort: `iotrace run` gives up on a silent daemon long before.
	traceTimeout = 2 * time.Minute
)

// Workload creates a file, writes it, reads half of it back and closes it.
func Workload(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	block := make([]byte, blockSize)
	for i := 0; i < blocks && err == nil; i++ {
		_, err = file.Write(block)
	}
	for i := int64(0); i < blocks/2 && err == nil; i++ {
		_, err = file.ReadAt(block, i*blockSize)
	}
	return errors.Join(err, file.Close())
}

// workloadOps lists the operations that Workload makes on its file.
var workloadOps = []struct {
	op           tracelog.Op
	calls, bytes int64
}{
	{tracelog.OpOpen, 1, 0},
	{tracelog.OpWrite, blocks, blocks * blockSize},
	{tracelog.OpRead, blocks / 2, blocks / 2 * blockSize},
	{tracelog.OpClose, 1, 0},
}

func checkTrace(ctx context.Context, socket, configPath, how string) Check {
	dir, err := os.MkdirTemp("", "iotrace-doctor")
	if err != nil {
		return Failed.because("%v", err).fix("set $TMPDIR to a folder that you can write")
	}
	defer os.RemoveAll(dir)
	log, data, err := traceWorkload(ctx, dir, socket, configPath)
	if err != nil {
		return Failed.because("tracing %s: %v", how, err).fix("try `iotrace run -- true`, and read the daemon's log (`journalctl -u iotrace`)")
	}
	compared, err := verify(log, data)
	if err != nil {
		return Failed.because("the log made %s is wrong: %v", how, err).
			fix("check that the site's default flags do not filter out files in %s; if they do not, report this output as a bug", os.TempDir())
	}
	return OK.because("%d writes and %d reads were traced %s, and the log's %s match", blocks, blocks/2, how, compared)
}

// traceWorkload returns the paths of the log and of the workload's file.
func traceWorkload(ctx context.Context, dir, socket, configPath string) (log, data string, err error) {
	self, selfErr := os.Executable()
	dir, dirErr := filepath.EvalSymlinks(dir)
	dir, absErr := filepath.Abs(dir)
	if err := errors.Join(selfErr, dirErr, absErr); err != nil {
		return "", "", err
	}
	data, logs := filepath.Join(dir, "data"), filepath.Join(dir, "logs")
	ctx, cancel := context.WithTimeout(ctx, traceTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "run", "--socket", socket, "--config", configPath, "-o", logs, "--", self, WorkloadCommand, data)
	cmd.Env = append(os.Environ(), "IOTRACE=") // the user's filters are not under test
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	said := strings.TrimPrefix(firstLine(string(output)), "iotrace: ")
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", "", errors.New(cmp.Or(said, cmp.Or(ctx.Err(), err).Error()))
	}
	found, _ := fs.Glob(os.DirFS(logs), "*/*.iot") // STEP/NAME.iot
	if len(found) == 0 {
		return "", "", fmt.Errorf("no log was written (%s)", said)
	}
	return filepath.Join(logs, found[0]), data, nil
}

// verify compares a log with workloadOps for the file at data, and returns which parts of the log it compared.
func verify(log, data string) (compared string, err error) {
	reader, err := tracelog.Open(log)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	totals, events := sums{}, sums{}
	for event, err := range reader.Events() {
		if err != nil {
			return "", err
		}
		event.Tally(func(file *tracelog.File, op tracelog.Op, c tracelog.Counts) { events.add(data, file, op, c) })
	}
	rows, err := reader.Totals()
	if err != nil {
		return "", err
	}
	for _, row := range rows {
		totals.add(data, row.File, row.Op, row.Counts)
	}
	if damage := reader.Damage(); damage.Any() {
		return "", errors.New(damage.String())
	}
	// A site's default flags may leave events out, but totals count them still.
	if err := totals.compare("totals"); err != nil || !onlyNamesFolder(reader.Header().Flags) {
		return "totals", err
	}
	return "totals and events", events.compare("events")
}

// onlyNamesFolder reports whether flags are the defaults apart from dir=, so that no event is filtered out.
func onlyNamesFolder(flags string) bool {
	used, err := options.Parse(flags)
	return err == nil && used.String() == options.Options{Dir: used.Dir}.String()
}

type sums map[tracelog.Op]tracelog.Counts

func (s sums) add(path string, file *tracelog.File, op tracelog.Op, c tracelog.Counts) {
	if file != nil && file.Path == path {
		c.Add(s[op])
		s[op] = c
	}
}

func (s sums) compare(what string) error {
	for _, want := range workloadOps {
		if got := s[want.op]; got.Calls != want.calls || got.Bytes != want.bytes {
			return fmt.Errorf("for %v its %s have %d calls and %d bytes, not %d and %d", want.op, what, got.Calls, got.Bytes, want.calls, want.bytes)
		}
	}
	return nil
}
