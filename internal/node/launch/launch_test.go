package launch

import (
	"net"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

func TestRunBeginsAfreshAfterTheDaemonHungUp(t *testing.T) {
	// With no settings to load, a fall back on the embedded collector fails.
	job := Job{Socket: filepath.Join(t.TempDir(), "s"), Config: t.TempDir()}
	listener, err := net.Listen("unix", job.Socket)
	if err != nil {
		t.Fatal(err)
	}
	heard := make(chan []string)
	go func() {
		var ops []string
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request, _ := control.Read(conn)
			if ops = append(ops, request.Get("op")); len(ops) > 1 {
				_ = control.Write(conn, control.OK())
			}
			conn.Close()
		}
		heard <- ops
	}()
	_, err = job.begin(control.Request("run"))
	listener.Close()
	if ops := <-heard; err != nil || !slices.Equal(ops, []string{"run", "end", "run"}) {
		t.Errorf("the daemons heard %q; error: %v", ops, err)
	}
}
