package writer

import (
	"sync"
	"testing"
)

func TestQueueOfAStuckWriterIsBounded(t *testing.T) {
	p := new(Process)
	p.changed = sync.NewCond(&p.mu)
	const limit = 1 << 20
	for name, r := range map[string]request{
		"frames": {Data: make([]byte, 128)}, "bookmarks": {Bookmark: make([]byte, 128)}, "lines": {Line: string(make([]byte, 128))},
	} {
		p.queue, p.queued = nil, 0
		for p.enqueue(r, limit) {
			if len(p.queue) > limit/128 {
				t.Fatalf("the queue takes more than %d bytes of %s", limit, name)
			}
		}
	}
}
