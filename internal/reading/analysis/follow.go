package analysis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const followInterval = 100 * time.Millisecond

// Followed is an event and the header of its log.
type Followed struct {
	Header *tracelog.Header
	tracelog.Event
}

type followedLog struct {
	*tracelog.Tail
	header   *tracelog.Header
	finished bool
}

// Follow passes on the events of logs as they grow, in batches that are each in start order. It waits for logs to
// appear, and returns once every log has ended or ctx is done.
func Follow(ctx context.Context, paths []string, deliver func([]Followed) error) error {
	logs := map[string]*followedLog{}
	// Search once more after the last log has ended, to find a log that began at just that time.
	for settled := 0; settled < 2 && ctx.Err() == nil; {
		var events []Followed
		progress, open := false, 0
		for _, path := range paths {
			found, _, err := Find([]string{path})
			if errors.Is(err, errDarshan) {
				return err
			} else if err != nil {
				open++ // not there yet
			}
			for _, name := range found {
				key := canonical(name)
				if logs[key] == nil {
					logs[key] = &followedLog{Tail: tracelog.NewTail(name)}
				}
				grew, err := logs[key].read(&events)
				if err != nil {
					return err
				}
				if progress = progress || grew; !logs[key].finished {
					open++
				}
			}
		}
		slices.SortStableFunc(events, func(a, b Followed) int { return cmp.Compare(a.Start, b.Start) })
		if err := deliver(events); err != nil {
			return err
		}
		if settled++; open > 0 || progress {
			settled = 0
		}
		if !progress {
			time.Sleep(followInterval)
		}
	}
	return nil
}

// read appends the log's new events. It skips damage and unknown operations silently; a Trace's Gaps reports them.
func (l *followedLog) read(events *[]Followed) (progress bool, err error) {
	if l.finished {
		return false, nil
	}
	return l.Read(func(f *tracelog.Frame, _ error) {
		l.header, l.finished = cmp.Or(l.header, f.Header), f.Footer != nil
		for i := 0; i < len(f.Events) && l.header != nil; i++ {
			if isKnown(f.Events[i].Op) {
				*events = append(*events, Followed{l.header, f.Events[i]})
			}
		}
	})
}
