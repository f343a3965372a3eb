package daemon

import (
	"os"
	"strconv"

	"github.com/hpc-iotrace/iotrace/loader"
)

// raisePriority gives all threads the priority of the ring readers, because those wait for them at locks and during
// garbage collection. Child processes inherit it, so an embedded daemon, which starts the user's command, must not call it.
func raisePriority() error {
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if tid, _ := strconv.Atoi(thread.Name()); err == nil {
			err = loader.Hasten(tid)
		}
	}
	return err
}
