//go:build linux

package packaging

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// format holds scripts that ask a package manager's own tool about the file $1.
type format struct {
	name                                               string
	arch                                               map[string]string
	file                                               string // from the name and the architecture
	identity, list, configs, scripts, requires, unpack string
	zsh                                                string
}

var formats = []format{{
	name: "deb", arch: map[string]string{"amd64": "amd64", "arm64": "arm64"}, file: "%s_1.2.3_%s.deb",
	identity: `dpkg-deb --show --showformat '${Package} ${Version} ${Architecture}' "$1"`,
	list:     `dpkg-deb -c "$1" | awk '{print $1, $2, substr($6, 2)}'`,
	configs:  `dpkg-deb -I "$1" conffiles`,
	scripts:  `dpkg-deb -I "$1" postinst prerm postrm`,
	requires: `dpkg-deb -f "$1" Depends`,
	unpack:   `dpkg-deb -x "$1" .`,
	zsh:      "vendor-completions",
}, {
	name: "rpm", arch: map[string]string{"amd64": "x86_64", "arm64": "aarch64"}, file: "%s-1.2.3-1.%s.rpm",
	identity: `rpm -K --quiet "$1" && rpm -qp --qf '%{NAME} %{VERSION} %{ARCH}' "$1"`,
	list:     `rpm -qp --qf '[%{FILEMODES:perms} %{FILEUSERNAME}/%{FILEGROUPNAME} %{FILENAMES}\n]' "$1"`,
	configs:  `rpm -qp --qf '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' "$1" | sed -n 's/^cn //p'`,
	scripts:  `rpm -qp --scripts "$1"`,
	requires: `rpm -qp --requires "$1"`,
	unpack:   `rpm2archive -n - <"$1" | tar -x`,
	zsh:      "site-functions",
}}

func (f format) inspect(t *testing.T, dist, name, arch, config string) (file, list, root string) {
	t.Helper()
	file, root = dist+"/"+fmt.Sprintf(f.file, name, f.arch[arch]), harness.TempDir(t)
	if got, want := sh(t, root, f.identity, file), name+" 1.2.3 "+f.arch[arch]; got != want {
		t.Errorf("want %s, got %s", want, got)
	}
	if got := sh(t, root, f.configs, file); got != config {
		t.Errorf("want only %s kept through upgrades, got %q", config, got)
	}
	list = sh(t, root, f.list, file) + "\n"
	for line := range strings.Lines(list) {
		if mode, _, _ := strings.Cut(line, " root/root /"); mode != "-rw-r--r--" && mode[1:] != "rwxr-xr-x" {
			t.Errorf("wrong mode or owner: %s", line)
		}
	}
	sh(t, root, f.unpack, file)
	return file, list, root
}

func builtFor(t *testing.T, path, arch string) (libraries []string) {
	t.Helper()
	file, err := elf.Open(path)
	harness.Check(t, err)
	defer file.Close()
	if want := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]; file.Machine != want {
		t.Errorf("%s is for %v, not %v", path, file.Machine, want)
	}
	libraries, err = file.ImportedLibraries()
	harness.Check(t, err)
	return libraries
}

// credited wants the licence of each module that the binary says it holds.
func credited(t *testing.T, binary, licences string) {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	harness.Check(t, err)
	contains(t, licences, "== Go: LICENSE", "== github.com/cilium/ebpf ", "Permission is hereby granted")
	for _, module := range info.Deps {
		contains(t, licences, "== "+module.Path+" "+module.Version+": LICEN")
	}
}

func TestPackages(t *testing.T) {
	tree, commit := clone(t)
	sh(t, tree, "umask 077; make package VERSION=1.2.3")
	for _, f := range formats {
		for arch := range f.arch {
			t.Run(f.name+"/"+arch, func(t *testing.T) {
				file, list, root := f.inspect(t, tree+"/dist", "iotrace", arch, "/etc/iotrace/config.toml")
				contains(t, list, "-rwxr-xr-x root/root /usr/bin/iotrace\n", "/man1/iotrace.1.gz\n", "/man1/iotrace-daemon.1.gz\n",
					"/usr/share/bash-completion/completions/iotrace\n", "/usr/share/zsh/"+f.zsh+"/_iotrace\n",
					"/usr/share/doc/iotrace/LICENSE\n", "/usr/share/doc/iotrace/LICENSE.uPlot\n", "/usr/share/iotrace/spankhook/hook.c\n")
				contains(t, read(t, root+"/usr/lib/systemd/system/iotrace.service"), "\nExecStart=/usr/bin/iotrace daemon\n")
				contains(t, sh(t, root, f.scripts, file), "try-restart", "daemon --release", "rmdir")
				if libraries := builtFor(t, root+"/usr/bin/iotrace", arch); len(libraries) > 0 {
					t.Errorf("the binary needs %v", libraries)
				}
				credited(t, root+"/usr/bin/iotrace", read(t, root+"/usr/share/doc/iotrace/LICENSE.modules"))
				if arch == runtime.GOARCH {
					contains(t, sh(t, root, "usr/bin/iotrace --version"),
						fmt.Sprintf("1.2.3 (commit %s, log format %d)", commit, tracelog.FormatVersion))
					// Only with its symbols can the program tell which signals it was started to ignore.
					sh(t, root, `"$1" sh -ec "trap '' USR1; trap 'rm -r logs' EXIT
						usr/bin/iotrace run --socket none --config /dev/null -o logs -- sh -c 'kill -USR1 \$\$'"`, harness.Root(t)+"/scripts/as-root.sh")
				}
			})
		}
		t.Run(f.name+"/plugin", func(t *testing.T) {
			const line = "/etc/slurm/plugstack.conf.d/iotrace.conf"
			file, _, root := f.inspect(t, tree+"/dist", "iotrace-slurm"+slurmRelease(t), runtime.GOARCH, line)
			contains(t, read(t, root+line), "optional /usr/lib/slurm/iotrace.so\n")
			contains(t, sh(t, root, f.requires, file), "iotrace", ">= 2.")
			builtFor(t, root+"/usr/lib/slurm/iotrace.so", runtime.GOARCH)
		})
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"VERSION=1.0-1/x": "VERSION must be", "ARCHS=riscv64": "not 'riscv64'", "FORMATS=apk": "not 'apk'",
		"SLURM_PREFIX=/nowhere": "has no include/slurm/spank.h",
	} {
		dist := harness.TempDir(t)
		output, err := try(harness.Root(t), `make package VERSION=1 DIST="$1" "$2"`, dist, setting)
		if made, _ := os.ReadDir(dist); err == nil || len(made) > 0 {
			t.Errorf("%s was accepted", setting)
		}
		contains(t, output, want)
	}
}
