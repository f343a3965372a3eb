//go:build linux

package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	// controllerTimeout is short because the controller is asked only for what can also be guessed.
	controllerTimeout = 3 * time.Second
	programTimeout    = 30 * time.Second
)

var releasePattern = regexp.MustCompile(`(?m)^\S+ (\d\d\.\d\d)\.`)

// installation is the Slurm on PATH.
type installation struct {
	program  string            // scontrol or, on a node without it, slurmd
	release  string            // YY.MM
	conf     string            // the path of slurm.conf
	settings map[string]string // by their names in lower case
}

// checkSlurm also reports whether Slurm is set to load the plugin.
func checkSlurm(ctx context.Context, socket string) (slurm, plugin Check, pluginListed bool) {
	unchecked := Note.because("not checked")
	s := installation{program: findSlurm(), settings: map[string]string{}}
	if s.program == "" {
		return Note.because("neither scontrol nor slurmd is on PATH; `iotrace run` needs no Slurm"), unchecked, false
	}
	if s.conf = s.findConf(ctx); s.conf == "" {
		return Note.because("%s is installed, but no slurm.conf was found; set $SLURM_CONF if there is one", s.program), unchecked, false
	}
	if err := readSlurmConf(s.conf, s.settings, 0); err != nil {
		return Failed.because("%v", err).fix("make Slurm's configuration readable, or set $SLURM_CONF to it"), unchecked, false
	}
	text, err := s.run(ctx, programTimeout, "-V")
	if match := releasePattern.FindStringSubmatch(text); match != nil {
		s.release = match[1]
		slurm = OK.because("%s with %s", firstLine(text), s.conf)
	} else {
		slurm = Warning.because("Slurm's release is unknown, so it is not compared with the plugin's: %v", cmp.Or(err, fmt.Errorf("it says %q", firstLine(text)))).
			fix("make `%s -V` work", s.program)
	}
	plugin, pluginListed = s.checkPlugin(ctx, socket)
	return slurm, plugin, pluginListed
}

// findSlurm returns the path of scontrol or else of slurmd, or "" if neither is on PATH.
func findSlurm() string {
	for _, name := range []string{"scontrol", "slurmd"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// prefix is the folder that holds Slurm's bin and sbin.
func (s installation) prefix() string {
	program, _ := filepath.EvalSymlinks(s.program)
	return filepath.Dir(filepath.Dir(cmp.Or(program, s.program)))
}

func (s installation) findConf(ctx context.Context) string {
	if path := os.Getenv("SLURM_CONF"); path != "" {
		return path
	}
	// The last folder is slurmd's cache in a configless cluster.
	for _, dir := range []string{filepath.Join(s.prefix(), "etc"), "/etc/slurm", "/run/slurm/conf"} {
		if path := filepath.Join(dir, "slurm.conf"); exists(path) {
			return path
		}
	}
	if path := s.askController(ctx, "SLURM_CONF"); exists(path) {
		return path
	}
	return ""
}

// pluginDirs are where Slurm looks for a plugin that is named without a folder. The default is compiled into it.
func (s installation) pluginDirs(ctx context.Context) []string {
	if dirs := s.settings["plugindir"]; dirs != "" {
		return filepath.SplitList(dirs)
	}
	if dirs := s.askController(ctx, "PluginDir"); dirs != "" {
		return filepath.SplitList(dirs)
	}
	var dirs []string
	for _, pattern := range []string{"lib*/slurm*", "lib/*/slurm*"} {
		plugins, _ := filepath.Glob(filepath.Join(s.prefix(), pattern, "proctrack_linuxproc.so"))
		for _, plugin := range plugins {
			dirs = append(dirs, filepath.Dir(plugin))
		}
	}
	return dirs
}

// askController returns a setting, or "" if there is no answer.
func (s installation) askController(ctx context.Context, name string) string {
	if filepath.Base(s.program) != "scontrol" {
		return ""
	}
	text, _ := s.run(ctx, controllerTimeout, "show", "config")
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (s installation) run(ctx context.Context, timeout time.Duration, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.program, args...)
	if s.conf != "" {
		cmd.Env = append(os.Environ(), "SLURM_CONF="+s.conf)
	}
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	output, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(firstLine(stderr.String()))
	}
	return string(output), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
