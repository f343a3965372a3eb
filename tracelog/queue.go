package tracelog

// queued is a cursor and the start of its current event. Until the cursor is loaded, start is its chunk's earliest.
type queued struct {
	start  int64
	order  int     // breaks ties
	cursor *cursor // nil for a group of logs
}

func (q *queued) before(other *queued) bool {
	return q.start < other.start || q.start == other.start && q.order < other.order
}

// queue is a heap. It has its own code because container/heap would cost several indirect calls for each event.
type queue []queued

func (h *queue) push(q queued) {
	*h = append(*h, q)
	for heap, i := *h, len(*h)-1; i > 0 && heap[i].before(&heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (h *queue) dropTop() {
	heap, last := *h, len(*h)-1
	heap[0], *h = heap[last], heap[:last]
	h.sinkTop()
}

func (h *queue) sinkTop() {
	heap := *h
	for i, child := 0, 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(&heap[child]) {
			child++
		}
		if !heap[child].before(&heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
