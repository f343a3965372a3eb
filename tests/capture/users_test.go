//go:build linux

package capture

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// These ids need no account.
const userID, groupID, projectGroupID = 54321, 54322, 54323

func asUser(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: userID, Gid: groupID, Groups: []uint32{projectGroupID}}}
	return cmd
}

func userDir(t *testing.T) string {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Chown(dir, userID, groupID))
	return dir
}

func statOf(t *testing.T, path string) syscall.Stat_t {
	t.Helper()
	var stat syscall.Stat_t
	harness.Check(t, syscall.Stat(path, &stat))
	return stat
}

func TestUnprivilegedWithoutADaemonIsToldWhatToDo(t *testing.T) {
	harness.RequireRoot(t)
	dir, tracer := userDir(t), harness.Embedded(t, "")
	cmd := tracer.Command(t, dir, append([]string{"--"}, workload(t, "touch ran")...)...)
	result := harness.Start(t, asUser(cmd)).Wait(t)

	if !result.Status.Exited() || result.Status == 0 {
		t.Errorf("wait status %#x, want a failure", result.Status)
	}
	for _, word := range []string{"root", "daemon", tracer.Socket} {
		if !strings.Contains(result.Stderr, word) {
			t.Errorf("the message does not mention %q: %s", word, result.Stderr)
		}
	}
	equal(t, "files", harness.Logs(dir).Paths(t), nil)
}

func TestUserOwnsTheirLog(t *testing.T) {
	tracer, dir := harness.Shared(t), userDir(t)
	cmd := tracer.Command(t, dir, append([]string{"-o", "logs", "--"}, workload(t, "write file 5 100")...)...)
	harness.Start(t, asUser(cmd)).Succeed(t)

	logs := harness.Logs(dir + "/logs")
	log := logs.Only(t)
	equal(t, "mode", statOf(t, log).Mode&0o7777, 0o600)
	for path := log; path != dir; path = filepath.Dir(path) {
		stat := statOf(t, path)
		equal(t, "owner of "+path, []uint32{stat.Uid, stat.Gid}, []uint32{userID, groupID})
	}
	equal(t, "uid in the header", harness.OpenLog(t, log).Header().UID, userID)
	hasTotals(t, logs.CompleteReport(t), written(dir+"/file", 5, 100))
}

func TestLogGoesWhereOnlyASupplementaryGroupMayWrite(t *testing.T) {
	cmd, logs := harness.Shared(t).Prepare(t, "/", "", workload(t, "exit 0")...)
	harness.Check(t, os.Chown(string(logs), 0, projectGroupID))
	harness.Check(t, os.Chmod(string(logs), 0o770))
	harness.Start(t, asUser(cmd)).Succeed(t)

	equal(t, "owner", statOf(t, logs.Only(t)).Uid, userID)
}

func TestNoLogWhereTheUserMayNotWrite(t *testing.T) {
	cmd, logs := harness.Shared(t).Prepare(t, "/", "", workload(t, "exit 0")...)
	result := harness.Start(t, asUser(cmd)).Wait(t)

	if !strings.Contains(result.Stderr, string(logs)) || !strings.Contains(result.Stderr, "permission denied") {
		t.Errorf("want the folder and the cause, got %q", result.Stderr)
	}
	entries, err := os.ReadDir(string(logs))
	harness.Check(t, err)
	equal(t, "entries in root's folder", len(entries), 0)
}

// The program works in a folder that its user cannot list, and learns the name from its environment.
func TestSetuidProgramRevealsNoPaths(t *testing.T) {
	const secret = "unlisted-name"
	dir, vault := userDir(t), harness.TempDir(t)
	harness.Check(t, os.Chmod(vault, 0o700))
	program, err := os.ReadFile(harness.Workload(t))
	harness.Check(t, err)
	setuid := harness.TempDir(t) + "/setuid"
	harness.Check(t, os.WriteFile(setuid, program, 0o755))
	harness.Check(t, os.Chmod(setuid, 0o755|os.ModeSetuid))

	const script = `"$0" write {HIDDEN} 3 100 + rename {HIDDEN} {HIDDEN}2 + hold {HIDDEN}2 9 + copy {HIDDEN}2 {HIDDEN}3 + probe {HIDDEN}- 2 \
		+ child write {HIDDEN}4 1 50 && "$1" write public 2 10`
	for _, level := range []string{"terse", "verbose"} {
		cmd, logs := harness.Shared(t).Prepare(t, dir, level, "sh", "-c", script, setuid, harness.Workload(t))
		harness.Check(t, os.Chown(string(logs), userID, groupID))
		cmd.Env = append(cmd.Env, "HIDDEN="+vault+"/"+secret)
		harness.Start(t, asUser(cmd)).Succeed(t)

		log, err := os.Open(logs.Only(t))
		harness.Check(t, err)
		defer log.Close()
		frames, err := zstd.NewReader(log)
		harness.Check(t, err)
		defer frames.Close()
		content, err := io.ReadAll(frames)
		harness.Check(t, err)
		for _, text := range []string{string(content), logs.Read(t, "cat").Stdout, logs.Read(t, "report", "--top", "0").Stdout} {
			if strings.Contains(text, secret) || strings.Contains(text, filepath.Base(vault)) {
				t.Errorf("at level %s, the log names what the setuid program touched", level)
			}
		}
		report := logs.Report(t)
		hasTotals(t, report, written(dir+"/public", 2, 10))
		equal(t, "the task's bytes written", report.Tasks[0].BytesWritten, 300+300+50+20)
		if level == "verbose" {
			private := logs.Events(t).Where(func(e harness.Event) bool { return e.Private })
			// Before Linux 5.3, Go copies by writing.
			equal(t, "bytes of private writes and copies", private.Op("write").Bytes()+private.Op("copy").Bytes(), 300+300+50)
		}
	}
}
