//go:build linux

package doctor

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// checkPlugin also reports whether Slurm is set to load it.
func (s installation) checkPlugin(ctx context.Context, socket string) (Check, bool) {
	stack := beside(s.conf, cmp.Or(s.settings["plugstackconfig"], "plugstack.conf"))
	lines, err := readPlugstack(stack, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Failed.because("%v", err).fix("make %s, and what it includes, readable by all and free of loops", stack), false
	}
	if len(lines) == 0 {
		return Failed.because("%s does not load iotrace, so Slurm has no --iotrace", stack).
			fix("%s, and add the line `optional /PATH/TO/iotrace.so` there", s.installAdvice()), false
	}
	line := lines[0]
	path, release, faults := s.checkFile(ctx, line)
	if len(lines) > 1 {
		faults = append(faults, Warning.because("%s loads it again", lines[1].where).fix("keep one line"))
	}
	switch line.kind {
	case "optional":
	case "required":
		faults = append(faults, Warning.because("%s says `required`, so every job fails if the plugin cannot load, as after an upgrade of Slurm", line.where).
			fix("change it to `optional`"))
	default:
		faults = append(faults, Failed.because("%s starts with %q", line.where, line.kind).fix("change it to `optional`"))
	}
	pluginSocket := control.DefaultSocket
	for _, arg := range line.args {
		if value, found := strings.CutPrefix(arg, "socket="); found {
			pluginSocket = value
		}
	}
	if !sameSocket(pluginSocket, socket) {
		faults = append(faults, Failed.because("the plugin looks for the daemon at %s, not at %s", pluginSocket, socket).
			fix("put socket=%s on %s, or check the other with --socket", socket, line.where))
	}
	return OK.because("%s, built for Slurm %s, from %s", path, release, line.where).unless(faults), true
}

// installAdvice says how to get a plugin that fits this Slurm.
func (s installation) installAdvice() string {
	return fmt.Sprintf("install the plugin's package for Slurm %s or build it (`make -C spankhook SLURM_PREFIX=%s`)",
		cmp.Or(s.release, "YY.MM"), s.prefix())
}

// checkFile finds the plugin that a line of plugstack.conf names, and checks that it was built for this Slurm release.
func (s installation) checkFile(ctx context.Context, line stackLine) (path, release string, faults []Check) {
	path = line.file
	if !filepath.IsAbs(path) {
		dirs := s.pluginDirs(ctx)
		for _, dir := range dirs {
			if candidate := filepath.Join(dir, line.file); exists(candidate) {
				path = candidate
				break
			}
		}
		if path == line.file {
			return "", "", []Check{Failed.because("%s names %s, which is not in PluginDir (%s)", line.where, path, strings.Join(dirs, ":")).
				fix("give its absolute path, or %s", s.installAdvice())}
		}
	}
	release, err := builtFor(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		faults = append(faults, Failed.because("%v", err).fix("let every user read it, since srun loads it"))
	case err != nil:
		faults = append(faults, Failed.because("%s names %s: %v", line.where, path, err).fix("%s", s.installAdvice()))
	case s.release != "" && release != s.release:
		faults = append(faults, Failed.because("%s is built for Slurm %s, and Slurm %s will not load it", path, release, s.release).fix("%s", s.installAdvice()))
	}
	return path, release, faults
}

// builtFor reads a plugin's Slurm release from the file, since loading it would run its code.
func builtFor(path string) (string, error) {
	file, err := elf.Open(path)
	if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath && errors.Is(err, fs.ErrNotExist) {
		return "", pathErr.Err // the caller already names the path
	} else if isPath {
		return "", err
	} else if err != nil {
		return "", fmt.Errorf("not a shared library (%w)", err)
	}
	defer file.Close()
	if want, known := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]; known && file.Machine != want {
		return "", fmt.Errorf("built for %v, not %v", file.Machine, want)
	}
	symbols, _ := file.DynamicSymbols()
	for _, symbol := range symbols {
		if symbol.Name != "plugin_version" || symbol.Section == elf.SHN_UNDEF || int(symbol.Section) >= len(file.Sections) {
			continue
		}
		section := file.Sections[symbol.Section]
		data, err := section.Data()
		if at := symbol.Value - section.Addr; err == nil && len(data) >= 4 && at <= uint64(len(data)-4) {
			number := file.ByteOrder.Uint32(data[at:])
			return fmt.Sprintf("%02d.%02d", number>>16&0xff, number>>8&0xff), nil
		}
	}
	return "", errors.New("not a Slurm plugin, as it has no plugin_version")
}

// sameSocket reports whether two paths name one socket, also through a symbolic link such as /var/run.
func sameSocket(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
