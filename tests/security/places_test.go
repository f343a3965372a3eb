//go:build linux

package security

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// traceStep runs one task that does nothing as a step of alice's, and returns the last reply.
func traceStep(t *testing.T, owner *client, dir string, fields ...string) control.Message {
	t.Helper()
	granted(t, owner.ask(step(alice, 5, dir, fields...)...))
	granted(t, owner.ask(task(0, startClient(t, harness.Shared(t), alice).pid())...))
	return owner.ask("op=exit", "task=0", "status=0")
}

// closedDir returns a folder that root's user and group may write, and alice may only read.
func closedDir(t *testing.T) string {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Chmod(dir, 0o775))
	return dir
}

func wasDenied(t *testing.T, reply control.Message, closed string) {
	t.Helper()
	if !strings.Contains(reply.Get("message"), "permission denied") {
		t.Errorf("want the cause, got %q", reply)
	}
	entries, err := os.ReadDir(closed)
	harness.Check(t, err)
	equal(t, "entries in the closed folder", len(entries), 0)
}

func TestNoWayLeadsIntoAClosedFolder(t *testing.T) {
	owner, dir, closed := startClient(t, harness.Shared(t), root), dirOf(t, alice), closedDir(t)
	harness.Check(t, os.Symlink(closed, dir+"/link"))
	harness.Check(t, os.Symlink(closed, dir+"/0"))
	for _, folder := range []string{"link", "link/below", ".", strings.Repeat("../", 20) + closed} {
		wasDenied(t, traceStep(t, owner, dir, "flags=dir="+folder), closed)
	}
}

func TestLinkInTheLogsPlaceIsNotFollowed(t *testing.T) {
	owner, dir := startClient(t, harness.Shared(t), root), dirOf(t, alice)
	precious := harness.MakeFile(t, dir, "precious", 3)
	harness.Check(t, os.Mkdir(dir+"/0", 0o755))
	for _, path := range []string{precious, dir + "/0"} {
		harness.Check(t, os.Chown(path, alice, alice))
	}
	harness.Check(t, os.Symlink(precious, dir+"/0/t.iot"))
	harness.Check(t, os.Symlink(dir+"/absent", dir+"/0/t.1.iot"))
	granted(t, traceStep(t, owner, dir, "flags=dir=.,name=t"))

	harness.Footer(t, dir+"/0/t.2.iot")
	content, err := os.ReadFile(precious)
	harness.Check(t, err)
	equal(t, "the link's target", content, make([]byte, 3))
	equal(t, "files", harness.Logs(dir).Paths(t), []string{dir + "/0/t.1.iot", dir + "/0/t.2.iot", dir + "/0/t.iot", precious})
}

func TestFolderSwappedMidway(t *testing.T) {
	tracer, dir, closed := harness.Shared(t), dirOf(t, alice), closedDir(t)
	owner := startClient(t, tracer, root)
	granted(t, owner.ask(step(alice, 5, dir, "flags=dir=logs,name=%t")...))
	granted(t, owner.ask(task(0, startClient(t, tracer, alice).pid())...))
	harness.AwaitFile(t, dir+"/logs/0/0.iot")
	harness.Check(t, os.Rename(dir+"/logs", dir+"/moved"))
	harness.Check(t, os.Symlink(closed, dir+"/logs"))
	granted(t, owner.ask(task(1, startClient(t, tracer, alice).pid())...))

	wasDenied(t, owner.ask("op=end"), closed)
	harness.Footer(t, harness.Logs(dir+"/moved").Only(t))
}

func TestNamesCannotMoveALog(t *testing.T) {
	owner := startClient(t, harness.Shared(t), root)
	for value, want := range map[string]string{"..": "__", ".": "_", "../../x": ".._.._x", "/a/b": "_a_b", "a\nb": "a_b"} {
		dir := dirOf(t, alice)
		traceStep(t, owner, dir, "flags=dir=logs/%x/%u/%N/%A/%a,name=%x",
			"job_name="+value, "user="+value, "host="+value, "array_job="+value, "array_task="+value)
		equal(t, "log of "+value, harness.Logs(dir).Paths(t), []string{dir + "/logs/" + strings.Repeat(want+"/", 5) + "0/" + want + ".iot"})
	}
	dir := dirOf(t, alice)
	traceStep(t, owner, dir, "flags=dir=logs/.%x/%x%x,name=t", "job_name=.")
	equal(t, "dots that add up", harness.Logs(dir).Paths(t), []string{dir + "/logs/__/__/0/t.iot"})
	refused(t, owner.ask(step(alice, 5, dir, "flags=name=../t")...), `holds a "/"`)
}

func TestOnlyTheJobsGroupsCount(t *testing.T) {
	owner, dir, project := startClient(t, harness.Shared(t), root), dirOf(t, alice), closedDir(t)
	harness.Check(t, os.Chown(project, root, carol))
	wasDenied(t, traceStep(t, owner, dir, "flags=dir="+project, fmt.Sprint("group=", bob)), project)
	traceStep(t, owner, dir, "flags=dir="+project, fmt.Sprint("group=", bob), fmt.Sprint("group=", carol))
	harness.Footer(t, harness.Logs(project).Only(t))
}

// Slurm's job_container/tmpfs puts slurmstepd in such a namespace.
func TestLogGoesToTheJobsPrivateTmp(t *testing.T) {
	tmp := dirOf(t, alice)
	owner := startClient(t, harness.Shared(t), root, func(cmd *exec.Cmd) { cmd.SysProcAttr.Unshareflags = unix.CLONE_NEWNS })
	owner.ask("tmpfs", tmp)
	traceStep(t, owner, "/", "flags=name=t,dir="+tmp)

	harness.Footer(t, fmt.Sprintf("/proc/%d/root%s/0/t.iot", owner.pid(), tmp))
	equal(t, "logs in the node's folder", harness.Logs(tmp).Paths(t), nil)
}
