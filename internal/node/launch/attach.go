package launch

import (
	"context"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/options"
)

// stepCheck is how soon a new step of the job is found, and its end.
const stepCheck = 500 * time.Millisecond

// Attach traces a Slurm job's step, or all if step is empty, until it or ctx ends. job.Command is unused.
func Attach(ctx context.Context, job Job, id, step string) error {
	if _, err := options.Parse(job.defaults(), job.Flags); err != nil {
		return err
	}
	request, err := job.request("attach")
	if err != nil {
		return err
	}
	request.Add("job", id).Add("step", step)
	reply, err := control.Call(job.Socket, request)
	if err != nil && reply == nil { // no daemon
		return err
	}
	for err == nil && reply.Get("steps") != "0" && ctx.Err() == nil {
		job.passOn(reply)
		select {
		case <-ctx.Done():
			reply = nil
		case <-time.After(stepCheck):
			// The next daemon carries the captures on.
			if reply, err = control.Call(job.Socket, request); control.IsAbsent(err) {
				err = nil
			}
		}
	}
	last, lastErr := callPatiently(job.Socket, control.Request("detach"))
	if err == nil {
		err = lastErr
	}
	if lastErr == nil {
		job.passOn(last)
	}
	if dir := last.Get("dir"); dir != "" {
		job.tell("logs are in " + dir)
	}
	return err
}
