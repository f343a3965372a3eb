//go:build linux

package slurm_test

import (
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// doctor runs `iotrace doctor` after the shell's assignments in env, and checks its status and some of its lines.
func (s session) doctor(env string, status int, patterns ...string) {
	s.Helper()
	result := s.start(fmt.Sprintf("%s %s doctor --socket %s --config /dev/null", env, harness.Iotrace(s), lab.Socket)).Wait(s)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^"+pattern).MatchString(result.Stdout) || result.Status.ExitStatus() != status {
			s.Fatalf("want status %d and %q, got %d:\n%s%s", status, pattern, result.Status.ExitStatus(), result.Stdout, result.Stderr)
		}
	}
}

func TestDoctorOnAHealthyCluster(t *testing.T) {
	s := login(t)
	release := regexp.MustCompile(`\d\d\.\d\d`).FindString(s.run("sinfo --version").Stdout)
	healthy := []string{"ok +daemon", "ok +slurm .*" + release, "ok +plugin .*built for Slurm " + release, "ok +trace .*through the daemon"}
	s.doctor("", 0, healthy...)
	s.doctor("srun -w n2", 0, healthy...)
}

func TestDoctorOnThePlugin(t *testing.T) {
	for _, c := range []struct {
		name, settings, line string
		status               int
		want                 string
	}{
		{"in PluginDir", "PluginDir=$PLUGINS:$DIR", "optional iotrace.so $SOCKET", 0, "ok +plugin +$DIR/iotrace.so.*conf.d/a.conf:2"},
		{"no line", "", "# optional $DIR/iotrace.so", 1, "FAILED +plugin .*does not load iotrace.*\n +to fix: .*optional"},
		{"no file", "", "optional $DIR/gone/iotrace.so $SOCKET", 1, "FAILED +plugin .*gone/iotrace.so: no such file"},
		{"not in PluginDir", "", "optional iotrace-gone.so $SOCKET", 1, `FAILED +plugin .*not in PluginDir \($PLUGINS\)`},
		{"no controller", "SlurmctldPort=17009", "optional iotrace-gone.so $SOCKET", 1, `FAILED +plugin .*not in PluginDir \($PLUGINS\)`},
		{"no library", "", "optional $DIR/iotrace.txt $SOCKET", 1, "FAILED +plugin .*not a shared library"},
		{"required", "", "required $DIR/iotrace.so $SOCKET", 0, "warning +plugin .*`required`.*\n +to fix: .*`optional`"},
		{"twice", "", "optional $DIR/iotrace.so $SOCKET\noptional $DIR/iotrace.so", 0, "warning +plugin .*a.conf:3 loads it again"},
		{"other release", "", "optional $DIR/iotrace-old.so $SOCKET", 1, "FAILED +plugin .*built for Slurm 20.02.*\n +to fix: .*make -C spankhook"},
		{"other socket", "", "optional $DIR/iotrace.so socket=$DIR/other", 1, "FAILED +plugin .*at $DIR/other, not at.*\n +to fix: put $SOCKET"},
		{"loop", "", "include ../stack.conf", 1, "FAILED +plugin .*includes itself"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := login(t)
			plugins := strings.TrimSpace(s.run("scontrol show config | sed -n 's/^PluginDir *= //p'").Stdout)
			fill := strings.NewReplacer("$DIR", s.dir, "$SOCKET", "socket="+lab.Socket, "$PLUGINS", plugins).Replace
			plugin, err := os.ReadFile(harness.Plugin(t))
			harness.Check(t, err)
			harness.Check(t, os.Mkdir(s.path("conf.d"), 0o755))
			for name, text := range map[string]string{
				"slurm.conf":     s.run(`cat "$SLURM_CONF"`).Stdout + "Include more.conf\n",
				"more.conf":      fill("plugstackconfig=$DIR/stack.conf\n" + c.settings + " # PluginDir=/wrong\n"),
				"stack.conf":     "include conf.d/*.conf\n",
				"conf.d/a.conf":  fill("optional other.so\n" + c.line + "\n"),
				"iotrace.so":     string(plugin),
				"iotrace-old.so": string(forRelease(t, plugin, 20, 2)),
				"iotrace.txt":    strings.Repeat("text\n", 20),
			} {
				harness.Check(t, os.WriteFile(s.path(name), []byte(text), 0o644))
			}
			s.doctor("SLURM_CONF="+s.path("slurm.conf"), c.status, fill(c.want), "ok +slurm", "ok +trace")
		})
	}
}

// forRelease returns the plugin as if it had been built for another Slurm.
func forRelease(t *testing.T, plugin []byte, year, month byte) []byte {
	t.Helper()
	file, err := elf.Open(harness.Plugin(t))
	harness.Check(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	harness.Check(t, err)
	symbol := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "plugin_version" })]
	section := file.Sections[symbol.Section]
	patched := slices.Clone(plugin)
	copy(patched[section.Offset+symbol.Value-section.Addr:], []byte{0, month, year, 0})
	return patched
}
