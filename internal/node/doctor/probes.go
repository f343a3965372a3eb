//go:build linux

package doctor

import (
	"errors"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/loader"
)

// probes lists the BPF probes that the daemon has loaded or, if it does not answer, those that this process can load.
type probes struct {
	on      []string          // nil when not known
	missing map[string]string // for each probe that the kernel refused, the reason
	err     error             // from loading the programs that every trace needs
}

func findProbes(daemon daemonState, hostErr error, disabled []string) probes {
	p := probes{missing: map[string]string{}}
	if daemon.err == nil {
		p.on = daemon.reply["probe"]
		for _, entry := range daemon.reply["missing"] {
			probe, reason, _ := strings.Cut(entry, ":")
			p.missing[probe] = reason
		}
		return p
	}
	if hostErr != nil {
		return p
	}
	tracer, err := loader.Load(loader.Config{Disable: disabled})
	if err != nil {
		return probes{err: err}
	}
	p.on = tracer.Probes()
	for probe, reason := range tracer.Missing() {
		p.missing[probe] = firstLine(reason.Error())
	}
	p.err = tracer.Close()
	return p
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

func (p probes) has(probe string) bool { return slices.Contains(p.on, probe) }

func (p probes) checkTracepoints() Check {
	switch {
	case errors.Is(p.err, loader.ErrNoPrivilege):
		return Failed.because("%v", p.err).fix("run as root on the node itself, and see /sys/kernel/security/lockdown")
	case p.err != nil:
		return Failed.because("%s", firstLine(p.err.Error())).
			fix("boot Linux 5.14, RHEL 8.10 or later; if the kernel is that recent, report the full output of `iotrace run -- true` as a bug")
	case p.on == nil:
		return Note.because("not checked: this needs a running daemon, or else root's privileges and BTF")
	case p.has(loader.ProbeDirectReads):
		return OK.because("system calls and processes are seen, with %s", loader.ProbeDirectReads)
	}
	return OK.because("system calls and processes are seen")
}

func (p probes) checkOptional(check func() Check) Check {
	if p.on == nil {
		return Note.because("not checked")
	}
	return check()
}

// warnProbeOff says what goes unseen without a probe. remedy applies if the kernel refused it, not if it was disabled.
func (p probes) warnProbeOff(probe, loss, remedy string) Check {
	reason, refused := p.missing[probe]
	if !refused {
		return Warning.because("%s, as %s is disabled", loss, probe).fix("take %q out of `disable` in the configuration, and restart the daemon", probe)
	}
	return Warning.because("%s, as %s does not load (%s)", loss, probe, reason).fix("%s", remedy)
}

func (p probes) checkURing() Check {
	if p.has(loader.ProbeURing) {
		return OK.because("io_uring's requests are seen")
	}
	if p.missing[loader.ProbeURing] == loader.ErrNoURing.Error() {
		return OK.because("not needed: %v, so no job can use it", loader.ErrNoURing)
	}
	return p.warnProbeOff(loader.ProbeURing, "I/O through io_uring is not seen", "if jobs use io_uring, boot Linux 6.0, RHEL 9.4 or later")
}

func (p probes) checkFilemap() Check {
	switch {
	case p.has(loader.ProbeFentryFaults):
		return OK.because("not needed, since %s sees page faults", loader.ProbeFentryFaults)
	case p.has(loader.ProbeFaultTimes):
		return OK.because("page faults that the page cache serves are seen, and %s times them", loader.ProbeFaultTimes)
	case p.has(loader.ProbeFilemap):
		return p.warnProbeOff(loader.ProbeFaultTimes, "page faults have no times", "if that matters, boot a kernel that allows fentry")
	}
	return p.warnProbeOff(loader.ProbeFilemap, "page faults on mapped files are not seen", "boot Linux 6.12 or later, or a kernel that allows fentry")
}

func (p probes) fentryRemedy() string {
	if p.has(loader.ProbeFentryFaults) || p.has(loader.ProbeFentryAIO) || p.has(loader.ProbeFentryExecCloses) {
		return "nothing, unless that matters to your jobs; then boot Linux 5.14, RHEL 9 or later"
	}
	return "if that matters, boot a kernel on which fentry programs can attach, such as Debian's or RHEL's for x86-64"
}

func (p probes) checkFentry() Check {
	var states, losses []string
	var faults []Check
	for _, need := range []struct{ probe, substitute, loss string }{
		{loader.ProbeFentryFaults, loader.ProbeFilemap, "page faults on mapped files"},
		{loader.ProbeFentryAIO, "", "libaio results that a program takes from the ring itself"},
		{loader.ProbeFentryExecCloses, loader.ProbeExecCloses, "the files that an exec closes"},
	} {
		_, refused := p.missing[need.probe]
		switch {
		case p.has(need.probe):
			states = append(states, need.probe+" is on")
		case p.has(need.substitute):
			states = append(states, need.substitute+" stands in for "+need.probe)
		case refused:
			// A kernel that refuses one usually refuses all for the same reason, so they share the first warning.
			losses = append(losses, need.loss)
			if len(losses) == 1 {
				faults = slices.Insert(faults, 0, Check{})
			}
			faults[0] = p.warnProbeOff(need.probe, strings.Join(losses, ", and ")+" are not seen", p.fentryRemedy())
		default:
			faults = append(faults, p.warnProbeOff(need.probe, need.loss+" are not seen", ""))
		}
	}
	return OK.because("%s", strings.Join(states, ", ")).unless(faults)
}
