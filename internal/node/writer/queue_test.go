package writer

import (
	"crypto/rand"
	"errors"
	"io"
	"testing"
)

// noise returns a request of about 1 KiB that cannot be compressed.
func noise(task int) *request {
	data := make([]byte, 1<<10)
	_, _ = rand.Read(data)
	return &request{Task: task, Batch: &batch{Events: data}}
}

func TestQueueOfAStuckWriterIsBounded(t *testing.T) {
	const limit, slack = 64 << 10, 4 << 10
	q, task := newQueue(limit), 0
	for ; q.offer(noise(task)); task++ {
		if q.size.Load() > limit+slack {
			t.Fatalf("the queue takes %d bytes of events", q.size.Load())
		}
	}
	offered := task
	for ; !q.overflowed.Load(); task++ {
		if q.put(noise(task)); q.size.Load() > 2*limit+slack {
			t.Fatalf("the queue takes %d bytes in all", q.size.Load())
		}
	}
	if offered < 50 || task < 2*50 {
		t.Errorf("the queue took only %d requests, and then %d that cannot be dropped", offered, task-offered)
	}

	// When the writer wakes up, it gets what was queued, and nothing that would follow a hole.
	reader, pipe := io.Pipe()
	go q.feed(pipe)
	decoder := newDecoder(reader)
	for want := range task - 1 {
		var r request
		if err := decoder.Decode(&r); err != nil || r.Task != want {
			t.Fatalf("request %d: got %d, %v", want, r.Task, err)
		}
	}
	q.put(noise(task))
	if err := decoder.Decode(new(request)); !errors.Is(err, io.EOF) {
		t.Errorf("after the overflow: got %v, want the end", err)
	}
}
