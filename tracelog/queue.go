package tracelog

// queued is a cursor with the start of its current event, or before its first load a time no later than that.
type queued struct {
	start  int64
	order  int     // breaks ties
	cursor *cursor // nil for a group of logs
}

func (q *queued) before(other *queued) bool {
	return q.start < other.start || q.start == other.start && q.order < other.order
}

// queue is a heap. It is written out because container/heap would cost several indirect calls an event.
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
