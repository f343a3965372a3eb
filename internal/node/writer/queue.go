package writer

import (
	"encoding/gob"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"
)

// QueueLimit is how many bytes a writer may fall behind before events are dropped. At twice that, its logs end.
const QueueLimit = 64 << 20

// roomTimeout is how long a request that cannot be dropped waits for room. A writer that is only busy makes room
// sooner; one whose file system hangs does not.
const roomTimeout = 250 * time.Millisecond

const blockSize = 64 << 10

// queue holds requests, encoded and compressed, until the writer process reads them.
type queue struct {
	limit      int64
	size       atomic.Int64
	overflowed atomic.Bool

	mu         sync.Mutex
	changed    sync.Cond
	encoder    *gob.Encoder
	compressor *s2.Writer
	blocks     [][]byte
	closed     bool
}

func newQueue(limit int64) *queue {
	q := &queue{limit: limit}
	q.changed.L = &q.mu
	q.compressor = s2.NewWriter(q, s2.WriterConcurrency(1), s2.WriterBlockSize(blockSize))
	q.encoder = gob.NewEncoder(q.compressor)
	return q
}

// newDecoder reads what a queue's feed has written.
func newDecoder(r io.Reader) *gob.Decoder {
	return gob.NewDecoder(s2.NewReader(r, s2.ReaderMaxBlockSize(blockSize)))
}

// Write is for the compressor, which runs with mu held.
func (q *queue) Write(block []byte) (int, error) {
	q.blocks = append(q.blocks, slices.Clone(block))
	q.size.Add(int64(len(block)))
	q.changed.Signal()
	return len(block), nil
}

// push reports false if the queue is closed.
func (q *queue) push(value any) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.closed && q.encoder.Encode(value) == nil && q.compressor.Flush() == nil
}

// offer queues a request unless the writer is too far behind.
func (q *queue) offer(r *request) bool { return q.size.Load() <= q.limit && q.push(r) }

// put queues a request that cannot be dropped. If there is no room, the logs end here, so that they have no hole.
func (q *queue) put(r *request) {
	for deadline := time.Now().Add(roomTimeout); q.size.Load() > 2*q.limit && !q.overflowed.Load(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			q.overflowed.Store(true)
			q.close()
		}
	}
	q.push(r)
}

// close refuses further requests. Those in the queue are still sent.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Signal()
}

// feed writes the queue to a pipe until it is closed and empty.
func (q *queue) feed(pipe io.WriteCloser) {
	defer pipe.Close()
	for {
		q.mu.Lock()
		for len(q.blocks) == 0 && !q.closed {
			q.changed.Wait()
		}
		blocks := q.blocks
		q.blocks = nil
		q.mu.Unlock()
		if len(blocks) == 0 {
			return
		}
		for i, block := range blocks {
			_, _ = pipe.Write(block) // if the process is gone, readReplies finds out why
			q.size.Add(-int64(len(block)))
			blocks[i] = nil
		}
	}
}
