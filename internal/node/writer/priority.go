package writer

import (
	"github.com/hpc-iotrace/iotrace/internal/node/priority"
	"github.com/hpc-iotrace/iotrace/internal/options"
)

// choosePriority keeps the daemon's high priority only if the writer just encodes binary logs. Extra work that one user
// asks for must not take the processor from other jobs.
func choosePriority(flags options.Options) error {
	if _, text := textFormats[flags.Format]; text || flags.Stdout || flags.Stderr || flags.Stack > 0 || filesInReport[flags.Report] > 0 {
		return priority.GiveUp()
	}
	_ = priority.ExtendToSession() // the logs are worth writing at any priority
	return nil
}
