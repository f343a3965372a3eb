//go:build linux

package packaging

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMakeInstall(t *testing.T) {
	tree, _ := clone(t)
	root := harness.TempDir(t) + "/a b"
	const install = `make install PREFIX=/opt/io DESTDIR="$1"`
	sh(t, tree, install, root)
	prefix := root + "/opt/io"

	t.Run("paths", func(t *testing.T) {
		const outside = "./etc/iotrace/config.toml\n./etc/slurm/plugstack.conf.d/iotrace.conf"
		if got := sh(t, root, "find . -type f ! -path './opt/io/*' | sort"); got != outside {
			t.Errorf("outside PREFIX are:\n%s", got)
		}
		contains(t, read(t, prefix+"/lib/systemd/system/iotrace.service"), "\nExecStart=/opt/io/bin/iotrace daemon\n")
		contains(t, read(t, root+"/etc/slurm/plugstack.conf.d/iotrace.conf"), "optional /opt/io/lib/slurm/iotrace.so\n")
		if output, err := try(tree, `make install PREFIX=relative DESTDIR="$1"`, root); err == nil || !strings.Contains(output, "absolute") {
			t.Errorf("a relative PREFIX gave %v: %s", err, output)
		}
	})
	t.Run("again keeps settings", func(t *testing.T) {
		sh(t, root, "echo '# mine' | tee -a etc/iotrace/config.toml etc/slurm/plugstack.conf.d/iotrace.conf")
		sh(t, tree, install, root)
		contains(t, read(t, root+"/etc/iotrace/config.toml"), "# mine")
		contains(t, read(t, root+"/etc/slurm/plugstack.conf.d/iotrace.conf"), "# mine")
	})
	t.Run("plugin without Go", func(t *testing.T) {
		tools, site := harness.TempDir(t), harness.TempDir(t)
		sh(t, prefix+"/share/iotrace/spankhook", `before=$(ls)
			for tool in make cc as ld dirname grep mkdir mv test; do ln -s "$(type -P $tool)" "$1"; done
			PATH=$1 make install DESTDIR="$2"
			[[ $(ls) == "$before" ]]`, tools, site)
		contains(t, sh(t, site, "nm -D --defined-only usr/local/lib/slurm/iotrace.so"), "slurm_spank_init", "plugin_version")
	})
	t.Run("manuals", func(t *testing.T) { manuals(t, prefix) })
}

// completeInZsh presses Tab after $1 in a real interactive shell, and prints the screen.
const completeInZsh = `zsh -fc '
	zmodload zsh/zpty
	zpty shell zsh -fi
	zpty -w shell "fpath=(share/zsh/site-functions \$fpath); autoload compinit; compinit -uD; LISTMAX=999; stty cols 200 rows 200"
	zpty -w shell "show() { zle complete-word; zle -R; print -r \"<\$BUFFER>\"; exit }; zle -N show; bindkey ^T show; print SET\${:-UP}"
	zpty -r shell screen "*SETUP*"
	zpty -wn shell "$1"$(printf "\\024")
	zpty -r shell' zsh "$1"`

// manuals compares the man pages and completions with --help.
func manuals(t *testing.T, prefix string) {
	man := func(page string) string {
		text := sh(t, prefix, `MANWIDTH=200 man --warnings -M share/man "$1"`, page)
		if strings.Contains(text, "troff:") {
			t.Errorf("%s has warnings:\n%s", page, text)
		}
		return text
	}
	bash := func(line string) string {
		return sh(t, prefix, `. share/bash-completion/completions/iotrace
			COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _iotrace || true; echo "${COMPREPLY[@]}"`, line)
	}
	_, list, _ := strings.Cut(sh(t, prefix, "bin/iotrace --help"), "COMMANDS:")
	commands := regexp.MustCompile(`(?m)^ +([a-z]+)  `).FindAllStringSubmatch(list, -1)
	if len(commands) < 8 {
		t.Fatalf("too few commands in:%s", list)
	}
	for _, match := range commands {
		name := match[1]
		contains(t, man("iotrace"), "iotrace-"+name+"(1)")
		contains(t, bash("iotrace "+name[:2]), name)
		page, offered := man("iotrace-"+name), bash("iotrace "+name+" -")
		for _, option := range regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(sh(t, prefix, `bin/iotrace "$1" --help`, name), -1) {
			contains(t, offered, option[1])
			if option[1] != "--help" {
				contains(t, page, option[1])
			}
		}
	}
	contains(t, man("iotrace-flags"), "dir=")
	if offered := bash("iotrace run -- ls --"); offered != "" {
		t.Errorf("the traced command is offered %s", offered)
	}
	for typed, want := range map[string]string{"iotrace rep": "<iotrace report", "iotrace daemon --rel": "<iotrace daemon --release"} {
		contains(t, sh(t, prefix, "TERM=xterm timeout 180 "+completeInZsh, typed), want)
	}
}

func TestGoInstallFromAFreshCloneTraces(t *testing.T) {
	tree, _ := clone(t)
	bin, dir, tracer := harness.TempDir(t), harness.TempDir(t), harness.Embedded(t, "")
	sh(t, tree, `GOBIN=$1 go install ./cmd/iotrace`, bin)
	asRoot := harness.Root(t) + "/scripts/as-root.sh"
	harness.Check(t, os.RemoveAll(tree))

	cmd := exec.Command(asRoot, "sh", "-ec", `
		trap 'rm -rf logs' EXIT
		"$1" run --socket "$2" --config "$3" -o logs -- dd if=/dev/zero of=out bs=1000 count=7
		"$1" cat --format jsonl logs`, "sh", bin+"/iotrace", tracer.Socket, tracer.Config)
	cmd.Dir, cmd.Env = dir, harness.Environ()
	writes := harness.ParseEvents(t, harness.Start(t, cmd).Succeed(t).Stdout).Op("write").Under(dir + "/out")
	if len(writes) != 7 || writes.Bytes() != 7000 {
		t.Errorf("want 7 writes of 1000 bytes, got %+v", writes)
	}
}
