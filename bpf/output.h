// Output to user space. Each operation is counted exactly once, in the first of these that takes it: its event in the
// ring, a counter in the ring, the spill map, or its task's unattributed counts.
#pragma once

#include "filters.h"

// ORDINARY records may fill three quarters of a ring. The rest is reserved for VITAL ones, chiefly names, so that
// totals still have file names after a flood of events.
enum priority {
	ORDINARY,
	VITAL
};

// The collector polls, and is woken only once a ring is an eighth full. Waking it is expensive, so only one in this
// many of a thread's events tries to.
#define WAKE_EVERY 64

INLINE bool is_congested(const struct task *task, u64 used)
{
	return used > task->settings.ring_size - task->settings.ring_size / 4;
}

// send copies a record into one of the task's rings, and reports whether there was room.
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

INLINE bool may_wake_reader(struct thread *t)
{
	return !t || t->output.sent++ % WAKE_EVERY == 0;
}

INLINE void start_event(struct event *e, const struct member *m, enum op op, enum call call)
{
	*e = (struct event){
		.type = RECORD_EVENT,
		.op = op,
		.call = call,
		.shard = m->shard,
		.flags = m->private ? EVENT_PRIVATE : 0,
		.origin = m->origin,
		.offset = NONE,
		.size = NONE,
		.bytes = NONE,
		.storage = NONE,
		.arg = NONE,
		.offset2 = NONE,
	};
}

// set_result records a return value's error, and reports whether the call succeeded. The kernel's restart codes mean
// interrupted, not failed.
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

// flush_counter empties a counter into the ring, or else the spill map, or else the task's unattributed counts.
GLOBAL int flush_counter(struct task *task, struct file_counter *counter)
{
	static const struct counts zero;

	if (!task || !counter || !counter->counts.calls)
		return 0;
	// The low bits of the time serve as a random number, so that few counters wake the reader.
	if (!send(task, counter->key.shard, counter, sizeof(*counter), ORDINARY,
		  counter->counts.time % WAKE_EVERY < 4)) {
		struct file_counter_key key = counter->key;
		struct counts *sum = bpf_map_lookup_elem(&spill, &key);
		if (!sum) {
			bpf_map_update_elem(&spill, &key, &zero, BPF_NOEXIST);
			sum = bpf_map_lookup_elem(&spill, &key);
		}
		if (!sum) {
			u32 slot = counter->key.task % MAX_TASKS;
			u64 op = counter->key.op;
			struct unattributed *rest = bpf_map_lookup_elem(&unattributed, &slot);
			barrier_var(op);
			if (!rest || op >= OP_COUNT)
				return 0;
			sum = &rest->by_op[op];
		}
		add(&sum->calls, counter->counts.calls);
		add(&sum->errors, counter->counts.errors);
		add(&sum->bytes, counter->counts.bytes);
		add(&sum->storage, counter->counts.storage);
		add(&sum->time, counter->counts.time);
	}
	counter->counts = (struct counts){};
	return 0;
}

INLINE struct file_counter *counter_of(struct output_state *out, u64 name, u32 op)
{
	return &out->counters[((name >> 8) + op) % FILE_COUNTER_SLOTS];
}

INLINE bool is_counter_for(const struct file_counter *counter, u64 name, u32 op, s32 rank)
{
	return counter->counts.calls && counter->key.name == name && counter->key.op == op && counter->key.rank == rank;
}

INLINE void count_event(struct counts *counts, const struct event *e, u64 time, s64 storage)
{
	counts->calls++;
	counts->errors += e->error != 0;
	counts->bytes += e->bytes > 0 ? e->bytes : 0;
	counts->storage += storage > 0 ? storage : 0;
	counts->time += time;
}

// time_of_side divides a copy's time as tracelog's SplitCopy does. Any pseudo file counts as a stream here.
INLINE u64 time_of_side(const struct event *e, u64 name)
{
	if (!((e->name ^ e->name2) & NAME_PSEUDO))
		return e->duration / 2;
	return !(name & NAME_PSEUDO) == !!(e->flags & EVENT_STREAM_READY) ? e->duration : 0;
}

// aggregate_side adds an event to the counter of one file; a copy has two sides, a read and a write. If t is NULL there
// is no thread to keep the counter, so it is flushed at once.
GLOBAL int aggregate_side(struct task *task, struct thread *t, const struct event *e, u32 op)
{
	struct file_counter single = {};
	struct file_counter *counter = &single;

	if (!task || !e)
		return 0;
	bool copy = e->op == OP_COPY, target = copy && op == OP_WRITE;
	u64 name = target ? e->name2 : e->name;
	if (!is_wanted(task, name))
		return 0;
	u64 time = copy ? time_of_side(e, name) : e->duration;
	if (e->flags & EVENT_PRIVATE)
		name = 0;
	if (t) {
		counter = counter_of(&t->output, name, op);
		if (!is_counter_for(counter, name, op, e->origin.rank))
			flush_counter(task, counter);
	}
	counter->key = (struct file_counter_key){
		.type = RECORD_FILE_COUNTER,
		.op = op,
		.shard = e->shard,
		.task = e->origin.task,
		.rank = e->origin.rank,
		.name = name,
	};
	count_event(&counter->counts, e, time, target ? 0 : e->storage);
	if (!t)
		flush_counter(task, counter);
	return 0;
}

INLINE void aggregate_event(struct task *task, struct thread *t, const struct event *e)
{
	if (e->op == OP_COPY)
		aggregate_side(task, t, e, OP_WRITE);
	aggregate_side(task, t, e, e->op == OP_COPY ? OP_READ : e->op);
}

INLINE void extend_gap(struct gap *gap, u64 count, u64 first, u64 last)
{
	if (!gap->first || first < gap->first)
		gap->first = first;
	if (last > gap->last)
		gap->last = last;
	add(&gap->count, count);
}

// send_gap sends a lost event for the events that a thread has dropped since its last one got through, and reports
// whether there was room.
GLOBAL int send_gap(struct task *task, struct thread *t)
{
	struct event e;

	if (!task || !t)
		return false;
	start_event(&e, &t->member, OP_LOST, 0);
	e.start = t->output.gap.first;
	e.duration = t->output.gap.last - t->output.gap.first;
	e.arg = t->output.gap.count;
	if (!send(task, t->member.shard, &e, sizeof(e), ORDINARY, true))
		return false;
	t->output.gap = (struct gap){};
	return true;
}

// drop records an event that found no room in the ring as lost, and aggregates it so that the totals stay exact.
INLINE void drop(struct task *task, struct thread *t, const struct event *e)
{
	extend_gap(t ? &t->output.gap : &task->gap, 1, e->start, e->start + e->duration);
	aggregate_event(task, t, e);
}

// count_at_source counts an operation where it is produced. After a restart, the collector compares these counts with
// what it has, to learn what was lost with its predecessor.
INLINE void count_at_source(struct task *task, struct thread *t, const struct event *e, bool kept)
{
	u64 sides = is_wanted(task, e->name) + (e->op == OP_COPY && is_wanted(task, e->name2));

	if (t) {
		t->output.operations += sides;
		t->output.events += kept;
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
	count_at_source(task, t, e, kept);
	if (!kept) {
		e->flags |= EVENT_UNKEPT;
		if (!needs_notice(task, e) || !send(task, e->shard, e, sizeof(*e), ORDINARY, true))
			aggregate_event(task, t, e);
		return 0;
	}
	if ((t && t->output.gap.count && !send_gap(task, t)) ||
	    !send(task, e->shard, e, sizeof(*e), ORDINARY, may_wake_reader(t)))
		drop(task, t, e);
	return 0;
}

// flush_thread passes on everything that a thread still holds, before it leaves its task.
GLOBAL int flush_thread(struct task *task, struct thread *t)
{
	if (!task || !t)
		return 0;
	add_to_task_counters(task, &t->output);
	for (int i = 0; i < FILE_COUNTER_SLOTS; i++)
		flush_counter(task, &t->output.counters[i]);
	if (t->output.gap.count && !send_gap(task, t)) {
		extend_gap(&task->gap, t->output.gap.count, t->output.gap.first, t->output.gap.last);
		t->output.gap = (struct gap){};
	}
	return 0;
}
