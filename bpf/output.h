// The way out of the kernel. Each operation is counted exactly once, in the first of these that takes it: its event in
// the ring, a tally in the ring, the spill map, or its task's unattributed counts.
#pragma once

#include "filters.h"

// The last quarter of a ring is kept for names, so that a flood cannot leave its totals without them.
enum priority {
	ORDINARY,
	VITAL
};

// The collector polls, and is woken only once a ring is an eighth full. Waking is dear, so only every so many of a
// thread's records try it.
#define WAKE_EVERY 64

INLINE bool is_congested(const struct task *task, u64 used)
{
	return used > task->settings.ring_size - task->settings.ring_size / 4;
}

INLINE bool send(struct task *task, u32 shard, void *record, u64 size, enum priority priority, bool may_wake)
{
	u32 index = task->settings.first_ring + shard;
	void *ring = bpf_map_lookup_elem(&rings, &index);

	if (!ring)
		return false;
	u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	if (priority == ORDINARY && is_congested(task, used))
		return false;
	u64 wake = may_wake && used > task->settings.ring_size / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
	return bpf_ringbuf_output(ring, record, size, wake) == 0;
}

INLINE bool wake_turn(struct thread *t)
{
	return !t || t->sent++ % WAKE_EVERY == 0;
}

INLINE void start_event(struct event *e, const struct thread *t, enum op op, enum call call)
{
	*e = (struct event){
		.type = RECORD_EVENT,
		.op = op,
		.call = call,
		.shard = t->shard,
		.flags = t->private ? EVENT_PRIVATE : 0,
		.origin = t->origin,
		.offset = NONE,
		.size = NONE,
		.bytes = NONE,
		.storage = NONE,
		.arg = NONE,
		.offset2 = NONE,
	};
}

// set_result takes a return value, and reports whether it is a success.
INLINE bool set_result(struct event *e, s64 result)
{
	if (result >= 0 || result < -MAX_ERRNO)
		return true;
	if (result >= -ERESTARTSYS - 4 && result <= -ERESTARTSYS)
		e->flags |= EVENT_INTERRUPTED;
	else
		e->error = -result;
	return false;
}

GLOBAL int flush_tally(struct task *task, struct tally *tally)
{
	static const struct counts zero;

	if (!task || !tally || !tally->counts.calls)
		return 0;
	if (!send(task, tally->key.shard, tally, sizeof(*tally), ORDINARY, tally->counts.time % WAKE_EVERY < 4)) {
		struct tally_key key = tally->key;
		struct counts *sum = bpf_map_lookup_elem(&spill, &key);
		if (!sum) {
			bpf_map_update_elem(&spill, &key, &zero, BPF_NOEXIST);
			sum = bpf_map_lookup_elem(&spill, &key);
		}
		if (!sum) {
			u32 slot = tally->key.task % MAX_TASKS;
			u64 op = tally->key.op;
			struct unattributed *rest = bpf_map_lookup_elem(&unattributed, &slot);
			barrier_var(op);
			if (!rest || op >= OP_COUNT)
				return 0;
			sum = &rest->by_op[op];
		}
		add(&sum->calls, tally->counts.calls);
		add(&sum->errors, tally->counts.errors);
		add(&sum->bytes, tally->counts.bytes);
		add(&sum->storage, tally->counts.storage);
		add(&sum->time, tally->counts.time);
	}
	tally->counts = (struct counts){};
	return 0;
}

INLINE struct tally *tally_of(struct thread *t, u64 name, u32 op)
{
	return &t->tallies[((name >> 8) + op) % TALLY_SLOTS];
}

INLINE bool is_tally_for(const struct tally *tally, u64 name, u32 op, s32 rank)
{
	return tally->counts.calls && tally->key.name == name && tally->key.op == op && tally->key.rank == rank;
}

INLINE void count_event(struct counts *counts, const struct event *e, u64 time, s64 storage)
{
	counts->calls++;
	counts->errors += e->error != 0;
	counts->bytes += e->bytes > 0 ? e->bytes : 0;
	counts->storage += storage > 0 ? storage : 0;
	counts->time += time;
}

// tally_side counts an event on one file. A copy has two sides. Without a thread to hold it, the tally leaves at once.
GLOBAL int tally_side(struct task *task, struct thread *t, const struct event *e, u32 op)
{
	struct tally single = {};
	struct tally *tally = &single;

	if (!task || !e)
		return 0;
	bool copy = e->op == OP_COPY, target = copy && op == OP_WRITE;
	u64 name = target ? e->name2 : e->name;
	if (!is_wanted(task, name))
		return 0;
	if (e->flags & EVENT_PRIVATE)
		name = 0;
	if (t) {
		tally = tally_of(t, name, op);
		if (!is_tally_for(tally, name, op, e->origin.rank))
			flush_tally(task, tally);
	}
	tally->key = (struct tally_key){
		.type = RECORD_TALLY,
		.op = op,
		.shard = e->shard,
		.task = e->origin.task,
		.rank = e->origin.rank,
		.name = name,
	};
	count_event(&tally->counts, e, copy ? e->duration / 2 : e->duration, target ? 0 : e->storage);
	if (!t)
		flush_tally(task, tally);
	return 0;
}

INLINE void tally_event(struct task *task, struct thread *t, const struct event *e)
{
	if (e->op == OP_COPY)
		tally_side(task, t, e, OP_WRITE);
	tally_side(task, t, e, e->op == OP_COPY ? OP_READ : e->op);
}

INLINE void widen_gap(struct gap *gap, u64 count, u64 first, u64 last)
{
	if (!gap->first || first < gap->first)
		gap->first = first;
	if (last > gap->last)
		gap->last = last;
	add(&gap->count, count);
}

// close_gap tells of the events that a thread has dropped since its last one got through.
GLOBAL int close_gap(struct task *task, struct thread *t)
{
	struct event e;

	if (!task || !t)
		return false;
	start_event(&e, t, OP_LOST, 0);
	e.start = t->gap.first;
	e.duration = t->gap.last - t->gap.first;
	e.arg = t->gap.count;
	if (!send(task, t->shard, &e, sizeof(e), ORDINARY, true))
		return false;
	t->gap = (struct gap){};
	return true;
}

INLINE void drop(struct task *task, struct thread *t, const struct event *e)
{
	widen_gap(t ? &t->gap : &task->gap, 1, e->start, e->start + e->duration);
	tally_event(task, t, e);
}

// count_made counts at the source, so that a collector can tell what was lost with the one before it.
INLINE void count_made(struct task *task, struct thread *t, const struct event *e, bool kept)
{
	u64 sides = is_wanted(task, e->name) + (e->op == OP_COPY && is_wanted(task, e->name2));

	if (t) {
		t->operations += sides;
		t->events += kept;
	} else {
		add(&task->counters[COUNTER_OPERATIONS], sides);
		add(&task->counters[COUNTER_EVENTS], kept);
	}
}

// emit reports a finished operation. t is the running thread if it belongs to the event's task, else NULL.
GLOBAL int emit(struct task *task, struct thread *t, struct event *e)
{
	if (!task || !e)
		return 0;
	if (!is_wanted(task, e->name) && !(e->name2 && is_wanted(task, e->name2)))
		return 0;
	bool kept = is_kept(task, e);
	count_made(task, t, e, kept);
	if (!kept) {
		e->flags |= EVENT_UNKEPT;
		if (!is_noteworthy(task, e) || !send(task, e->shard, e, sizeof(*e), ORDINARY, true))
			tally_event(task, t, e);
		return 0;
	}
	if ((t && t->gap.count && !close_gap(task, t)) || !send(task, e->shard, e, sizeof(*e), ORDINARY, wake_turn(t)))
		drop(task, t, e);
	return 0;
}

// settle hands over everything that a thread still holds, before it leaves its task.
GLOBAL int settle(struct task *task, struct thread *t)
{
	if (!task || !t)
		return 0;
	hand_in_counts(task, t);
	for (int i = 0; i < TALLY_SLOTS; i++)
		flush_tally(task, &t->tallies[i]);
	if (t->gap.count && !close_gap(task, t)) {
		widen_gap(&task->gap, t->gap.count, t->gap.first, t->gap.last);
		t->gap = (struct gap){};
	}
	return 0;
}
