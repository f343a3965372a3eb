package collector_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The compressor makes its channels on first use, and one that was made on a test's fake clock serves no other test.
func init() {
	_, _ = tracelog.DecodeFrame(tracelog.AppendHeader(nil, &tracelog.Header{Job: strings.Repeat("1", 999)}))
}

// frames is a collector.ResumableOutput whose queue can be full.
type frames struct {
	sync.Mutex
	data, bookmark []byte
	full           bool
}

func (o *frames) setFull(full bool) {
	o.Lock()
	defer o.Unlock()
	o.full = full
}

func (o *frames) Put(frame []byte) { o.data = append(o.data, frame...) }

func (o *frames) Offer(frame []byte) bool {
	o.Lock()
	defer o.Unlock()
	if !o.full {
		o.Put(frame)
	}
	return !o.full
}

func (o *frames) Reached(bookmark []byte) { o.bookmark = bookmark }

// addOutput adds a task that uses the released interface, and makes it the rig's scripted task.
func (r *rig) addOutput(out *frames, journal string) {
	r.check(r.capture.Add(collector.Task{Header: tracelog.Header{Job: "1", Task: 1}, Journal: journal, Open: func() collector.Output { return out }}))
	r.Task = r.kernel.Open()[1]
	r.name("/m/a")
}

func (r *rig) decode(out *frames) (c content) {
	log, err := tracelog.NewReader(bytes.NewReader(out.data), int64(len(out.data)))
	r.check(err)
	for e, err := range log.Events() {
		r.check(err)
		c.events = append(c.events, *e)
	}
	c.totals, err = log.Totals()
	r.check(err)
	c.footer = log.Footer()
	r.equal("damaged", log.Damage().Any(), false)
	r.equal("events in the footer", c.footer.Events, int64(len(c.events)))
	return c
}

func TestRefusedFramesAreLostAndDoNotUseUpTheCap(t *testing.T) {
	scripted(t, quiet(t, "max=64k"), func(r *rig) {
		out := &frames{full: true}
		r.addOutput(out, "")
		for i := range 100_000 {
			r.Write("/m/a", 1, int64(i*i%65521))
		}
		r.pass(time.Second)
		out.setFull(false)
		r.Write("/m/a", 5, 1)
		r.pass(time.Second)
		r.equal("the kernel still sends events", r.SendsEvents(fakekernel.ID("/m/a")), true)
		r.finish()
		log := r.decode(out)
		r.equal("events", log.story(), []string{"lost 100000", "write /m/a x5"})
		r.equal("lost in the footer", log.footer.Losses, tracelog.Losses{Events: 100_000})
	})
}

func TestCapTurnsOffTheKernelsEvents(t *testing.T) {
	scripted(t, quiet(t, "max=64k"), func(r *rig) {
		out := new(frames)
		r.addOutput(out, "")
		var sum int64
		for i := range int64(100_000) {
			r.Write("/m/a", 1, i*i%65521)
			sum += i * i % 65521
		}
		r.pass(time.Second)
		r.equal("the kernel still sends events", r.SendsEvents(fakekernel.ID("/m/a")), false)
		r.equal("losses", r.finish(), tracelog.Losses{})
		log := r.decode(out)
		r.equal("totals", log.written(), bytesByFile{"/m/a": sum})
		r.equal("says so", slices.ContainsFunc(log.footer.BlindSpots, func(s tracelog.BlindSpot) bool { return s.ID == "capped" }), true)
	})
}

func TestOutputIsResumedFromItsBookmark(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		out, journal := new(frames), r.journal+".1"
		r.addOutput(out, journal)
		r.Write("/m/a", 3, 10)
		r.check(r.collector.Suspend(r.capture))
		r.check(os.Remove(r.journal))
		if len(out.bookmark) > collector.MaxBookmark {
			t.Errorf("a bookmark has %d bytes", len(out.bookmark))
		}

		next := newRig(r.T, r.kernel.Clone(), r.step)
		saved := collector.Saved{Step: r.step, Tasks: []collector.SavedTask{
			{Journal: journal, Bookmark: out.bookmark, Open: func(*tracelog.Header) collector.Output { return out }},
		}}
		saved.Rings, saved.Skipped = r.capture.Kernel()
		next.capture = next.collector.Resume([]collector.Saved{saved})[0]
		next.Task = next.kernel.Open()[0]
		next.Write("/m/a", 4, 10)
		next.equal("losses", next.finish(), tracelog.Losses{})
		log := next.decode(out)
		next.equal("events", log.story(), []string{"write /m/a x7"})
		next.equal("totals", log.written(), bytesByFile{"/m/a": 70})
	})
}
