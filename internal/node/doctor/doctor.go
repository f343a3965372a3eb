//go:build linux

// Package doctor is `iotrace doctor`: it checks what tracing needs on this node, and says how to fix what is wrong.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/loader"
)

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Note    Status = "note" // does not apply here, or could not be checked
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one line of a Report.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"mend,omitempty"` // what to do about a warning or failure
}

// Report is all checks, in a fixed order.
type Report struct {
	Version string  `json:"version"`
	OK      bool    `json:"ok"` // nothing failed
	Checks  []Check `json:"checks"`
}

// Examine checks this node. An empty configPath means the default file.
func Examine(ctx context.Context, socket, configPath string) Report {
	hostErr := loader.CheckHost()
	daemon := askDaemon(socket)
	disabled, configCheck := checkConfig(configPath)
	slurmCheck, pluginCheck, pluginListed := checkSlurm(ctx, socket)
	probes := findProbes(daemon, hostErr, disabled)

	var traceCheck Check
	switch {
	case daemon.answers():
		traceCheck = checkTrace(ctx, socket, configPath, "through the daemon")
	case !daemon.absent():
		traceCheck = Note.because("not tried, since the daemon is silent")
	case probes.on == nil || configCheck.Status == Failed:
		traceCheck = Note.because("not tried, because of the failures above")
	default:
		traceCheck = checkTrace(ctx, socket, configPath, "without a daemon")
	}

	checks := []Check{
		checkKernel().named("kernel"),
		checkBTF().named("btf"),
		checkPrivileges(hostErr, daemon).named("privileges"),
		configCheck.named("config"),
		probes.checkTracepoints().named("tracepoints"),
		probes.checkOptional(probes.checkURing).named("io_uring"),
		probes.checkOptional(probes.checkFilemap).named("filemap"),
		probes.checkOptional(probes.checkFentry).named("fentry"),
		checkCgroups().named("cgroups"),
		daemon.check(pluginListed || !privileged(hostErr)).named("daemon"),
		slurmCheck.named("slurm"),
		pluginCheck.named("plugin"),
		traceCheck.named("trace"),
	}
	anyFailed := slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
	return Report{Version: version.String(), OK: !anyFailed, Checks: checks}
}

// WriteText prints a line for each check, and under it how to fix it.
func (r Report) WriteText(w io.Writer) error {
	var text []byte
	for _, c := range r.Checks {
		status := string(c.Status)
		if c.Status == Failed {
			status = "FAILED"
		}
		text = fmt.Appendf(text, "%-8s %-12s %s\n", status, c.Name, eventfmt.Printable(c.Detail))
		if c.Fix != "" {
			text = fmt.Appendf(text, "%-21s to fix: %s\n", "", eventfmt.Printable(c.Fix))
		}
	}
	_, err := w.Write(text)
	return err
}

// because returns a check with this outcome and the given detail.
func (s Status) because(format string, args ...any) Check {
	return Check{Status: s, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) fix(format string, args ...any) Check {
	c.Fix = fmt.Sprintf(format, args...)
	return c
}

func (c Check) named(name string) Check {
	c.Name = name
	return c
}

// unless returns c if there are no faults. Otherwise it makes one check of them, so that the user sees all in one run.
func (c Check) unless(faults []Check) Check {
	if len(faults) == 0 {
		return c
	}
	all := faults[0]
	for _, fault := range faults[1:] {
		if fault.Status == Failed {
			all.Status = Failed
		}
		all.Detail += "; " + fault.Detail
		all.Fix += "; " + fault.Fix
	}
	return all
}
