// The fast path for frequent events. Writing to a ring takes a lock and several helper calls, so events are first
// buffered on their processor. User space flushes the batches that do not fill.
#pragma once

#include "output.h"

INLINE struct batch *batch_of(enum lane lane)
{
	u32 index = bpf_get_smp_processor_id() * LANE_COUNT + lane;

	return bpf_map_lookup_elem(&batches, &index);
}

// flush_batch sends a batch and empties it. An event's task may have closed meanwhile, which is safe: user space
// flushes before it reads that task's counts or frees its rings.
GLOBAL int flush_batch(struct batch *b)
{
	struct task *task = b ? task_in_slot(b->events[0].origin.task) : NULL;

	if (!b || !task)
		return 0;
	u64 size = __builtin_offsetof(struct batch, events) + b->count * sizeof(struct event);
	barrier_var(size);
	if (!b->count || size > sizeof(*b))
		return 0;
	b->type = RECORD_BATCH;
	// There was room when the batch began, so it may use the ring's reserved quarter.
	if (!send(task, b->events[0].shard, b, size, VITAL, true))
		for (u64 i = 0; i < BATCH_SIZE && i < b->count; i++) {
			task = task_in_slot(b->events[i].origin.task);
			if (task)
				drop(task, NULL, &b->events[i]);
		}
	b->count = 0;
	return 0;
}

// begin_batch reports whether a ring has room for ordinary events, and if so empties the batch for it.
GLOBAL int begin_batch(struct task *task, struct batch *b, u32 index)
{
	void *ring = bpf_map_lookup_elem(&rings, &index);

	if (!task || !b || !ring || is_congested(task, bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA)))
		return false;
	if (b->count)
		flush_batch(b);
	b->ring = index;
	return true;
}

// add_to_batch buffers an event on this processor, and reports whether it could.
INLINE bool add_to_batch(struct task *task, const struct event *e, enum lane lane)
{
	struct batch *b = batch_of(lane);
	u32 ring = task->settings.first_ring + e->shard;

	if (!b)
		return false;
	*(volatile bool *)&b->busy = true;
	barrier();
	bool held = (b->count && b->ring == ring) || begin_batch(task, b, ring);
	if (held) {
		b->events[b->count % BATCH_SIZE] = *e;
		if (++b->count == BATCH_SIZE)
			flush_batch(b);
	}
	barrier();
	*(volatile bool *)&b->busy = false;
	return held;
}

// emit_batched does what emit does, with the two common cases inlined: adding a kept event to a batch, and adding a
// rejected one to a counter that is already in use for its file.
INLINE void emit_batched(struct task *task, struct thread *t, struct event *e, enum lane lane)
{
	if (t && is_wanted(task, e->name) && !needs_notice(task, e)) {
		if (is_kept(task, e)) {
			if (!t->output.gap.count && !task->settings.unbatched && add_to_batch(task, e, lane)) {
				count_at_source(task, t, e, true);
				return;
			}
		} else {
			struct file_counter *counter = counter_of(&t->output, e->name, e->op);
			if (is_counter_for(counter, e->name, e->op, e->origin.rank)) {
				count_event(&counter->counts, e, e->duration, e->storage);
				count_at_source(task, t, e, false);
				return;
			}
		}
	}
	emit(task, t, e);
}

// flush_here is run by user space on a chosen processor, never twice at once. It returns true if it has interrupted a
// program that was changing a batch; the caller then tries again.
SEC("raw_tp")
int flush_here(void)
{
	int busy = false;

	for (int lane = 0; lane < LANE_COUNT; lane++) {
		struct batch *b = batch_of(lane);
		if (b && b->busy)
			busy = true;
		else
			flush_batch(b);
	}
	return busy;
}
