//go:build linux

package cluster

import (
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// StartDaemon starts the iotrace daemon after StopDaemon. It lives as long as the cluster.
func (c *Cluster) StartDaemon(t harness.T) {
	t.Helper()
	c.daemon = c.Start(c.owner, c.rootCommand(t, append(rightsOfTheUnit(t), c.path("bin/iotrace"), "daemon",
		"--socket", c.Socket, "--config", c.path("etc/iotrace.toml"))...))
	await(t, "the daemon", []*harness.Process{c.daemon}, func() bool {
		conn, err := net.Dial("unix", c.Socket)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

// rightsOfTheUnit returns a command that runs its arguments with no more capabilities than systemd leaves the daemon.
func rightsOfTheUnit(t harness.T) []string {
	t.Helper()
	if harness.Emulated {
		return nil // a guest has no sources to read the unit from
	}
	unit, err := os.ReadFile(harness.Root(t) + "/packaging/iotrace.service")
	harness.Check(t, err)
	bounds := "--bounding-set=-all"
	for line := range strings.Lines(string(unit)) {
		if names, ok := strings.CutPrefix(line, "CapabilityBoundingSet="); ok {
			for name := range strings.FieldsSeq(strings.ToLower(names)) {
				bounds += ",+" + strings.TrimPrefix(name, "cap_")
			}
		}
	}
	return []string{"setpriv", "--no-new-privs", "--inh-caps=-all", bounds}
}

// StopDaemon asks the daemon to end, which it must do cleanly.
func (c *Cluster) StopDaemon(t harness.T) {
	t.Helper()
	if c.daemon == nil {
		return
	}
	daemon := c.daemon
	c.daemon = nil
	// If it is gone already, its status says why.
	_ = daemon.Cmd.Process.Signal(syscall.SIGTERM)
	if result := daemon.Wait(t); result.Status != 0 {
		t.Errorf("daemon: %v\n%s", daemon.Cmd.ProcessState, result.Stderr)
	}
}

// KillDaemon ends the daemon without warning.
func (c *Cluster) KillDaemon(t harness.T) {
	t.Helper()
	harness.Check(t, c.daemon.Cmd.Process.Kill())
	if log := c.daemon.Wait(t).Stderr; strings.Contains(log, "DATA RACE") || c.daemon.Cmd.ProcessState.Exited() {
		t.Errorf("the daemon had failed before it was killed:\n%s", log)
	}
	c.daemon = nil
}

// DaemonPID is as this process sees it.
func (c *Cluster) DaemonPID() int { return c.daemon.Cmd.Process.Pid }

// FreezeDaemon stops the daemon with SIGSTOP until t ends. Its socket still takes connections.
func (c *Cluster) FreezeDaemon(t harness.T) {
	t.Helper()
	c.daemon.Freeze(t)
}

// DaemonLog returns what the running daemon has logged.
func (c *Cluster) DaemonLog() string {
	if c.daemon == nil {
		return ""
	}
	return c.daemon.Stderr()
}
