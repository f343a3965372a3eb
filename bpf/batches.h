// The quick way out for frequent events. Entering a ring takes a lock and several calls, so events gather on their
// processor first. User space flushes what is left waiting.
#pragma once

#include "output.h"

INLINE struct batch *batch_of(enum lane lane)
{
	u32 index = bpf_get_smp_processor_id() * LANE_COUNT + lane;

	return bpf_map_lookup_elem(&batches, &index);
}

// The task of a waiting event may have closed. User space flushes before it takes that task's counts or frees its
// rings.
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
	// There was room when the batch began, so it may use what is kept back.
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

INLINE bool hold_event(struct task *task, const struct event *e, enum lane lane)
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

// emit_often is emit, with the usual cases done in line.
INLINE void emit_often(struct task *task, struct thread *t, struct event *e, enum lane lane)
{
	if (t && is_wanted(task, e->name) && !is_noteworthy(task, e)) {
		if (is_kept(task, e)) {
			if (!t->gap.count && !task->settings.unbatched && hold_event(task, e, lane)) {
				count_made(task, t, e, true);
				return;
			}
		} else {
			struct tally *tally = tally_of(t, e->name, e->op);
			if (is_tally_for(tally, e->name, e->op, e->origin.rank)) {
				count_event(&tally->counts, e, e->duration, e->storage);
				count_made(task, t, e, false);
				return;
			}
		}
	}
	emit(task, t, e);
}

// flush_here is run by user space on one processor, where nothing can interrupt it. It fails if it has itself
// interrupted a program at a batch.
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
