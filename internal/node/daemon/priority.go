package daemon

import (
	"os"
	"strconv"

	"github.com/hpc-iotrace/iotrace/loader"
)

// raisePriority gives all threads that of the ring readers, which wait for the others at locks and for the garbage
// collector. Later threads and the writers inherit it, so an embedded daemon, which starts the user's command, must not.
func raisePriority() error {
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if tid, _ := strconv.Atoi(thread.Name()); err == nil {
			err = loader.Hasten(tid)
		}
	}
	return err
}
