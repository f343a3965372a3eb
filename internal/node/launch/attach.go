package launch

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/options"
)

// pollInterval is how often the request is repeated, to pick up the job's new steps and to notice its end.
const pollInterval = 500 * time.Millisecond

// Attach traces one step of a Slurm job, or every step if step is empty, until they end or ctx does. job.Command is unused.
func Attach(ctx context.Context, job Job, id, step string) error {
	if _, err := options.Parse(os.Getenv("IOTRACE"), job.Flags); err != nil {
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
		job.printReply(reply)
		select {
		case <-ctx.Done():
			reply = nil
		case <-time.After(pollInterval):
			// If the daemon is restarting, keep waiting: its successor resumes the captures.
			if reply, err = control.Call(job.Socket, request); control.IsAbsent(err) {
				err = nil
			}
		}
	}
	last, lastErr := callAcrossRestart(job.Socket, control.Request("detach"))
	if lastErr == nil {
		job.printReply(last)
	}
	if dir := last.Get("dir"); dir != "" {
		job.tell("logs are in " + dir)
	}
	return cmp.Or(err, lastErr)
}
