// Asynchronous requests, from submission to completion. Whoever deletes one from the map reports it, so it counts once.
#pragma once

#include "batches.h"
#include "membership.h"
#include "transfers.h"

// Stands for a result that the kernel did not show. No call returns it.
#define NO_RESULT (-MAX_ERRNO - 1)

// new_request starts a request in scratch space.
INLINE struct request *new_request(struct thread *t, enum scratch_owner owner, enum op op, enum call call)
{
	struct scratch *s = scratch_of(owner);

	if (!s)
		return NULL;
	s->request = (struct request){};
	start_event(&s->request.event, &t->member, op, call);
	return &s->request;
}

INLINE void describe_transfer(struct request *r, s64 offset, s64 size, u32 flags)
{
	struct file *file = (void *)r->file;

	r->event.size = size;
	r->direct = is_direct(file);
	if (r->event.name & NAME_PSEUDO)
		return;
	r->event.offset = offset;
	if (r->event.op == OP_WRITE && is_append(file, flags))
		r->event.offset = size_of(file);
	else if (offset == NONE)
		r->event.offset = READ(file, f_pos);
	else
		return;
	r->offset_at_end = true;
}

// track_request enters a request in the map, or counts it as unobserved if there is no room.
INLINE bool track_request(struct task *task, u64 key, struct request *r)
{
	r->event.start = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&requests, &key, r, BPF_NOEXIST))
		return true;
	add(&task->counters[COUNTER_UNOBSERVED], 1);
	return false;
}

// finish_request removes a request from the map and emits it. end is the file position after a transfer, or NONE. t is
// the running thread, or NULL if this program may have interrupted another that is using the thread's state. e is space
// for the event.
INLINE bool finish_request(struct thread *t, u64 key, s64 result, s64 end, struct event *e, bool in_uring_lane)
{
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	if (!r)
		return false;
	*e = r->event;
	bool offset_at_end = r->offset_at_end, direct = r->direct;
	struct task *task = task_of(e->origin.task);
	// User space collects the requests of a closed task.
	if (!task || bpf_map_delete_elem(&requests, &key))
		return false;
	if (result == NO_RESULT) {
		e->flags |= EVENT_RESULT_UNKNOWN;
		e->storage = NONE;
		add(&task->counters[COUNTER_UNKNOWN_RESULTS], 1);
	} else {
		e->duration = bpf_ktime_get_ns() - e->start;
		if (set_result(e, result) && (e->op == OP_READ || e->op == OP_WRITE || e->op == OP_COPY))
			e->bytes = result;
		if (e->op == OP_READ && (direct || e->bytes == NONE))
			e->storage = e->bytes;
		if (e->op == OP_RENAME && !e->error)
			task->renames++;
	}
	if (offset_at_end && e->bytes > 0 && end >= e->bytes)
		e->offset = end - e->bytes;
	else if (offset_at_end)
		e->flags |= EVENT_OFFSET_UNCERTAIN;
	if (t && t->member.origin.task != e->origin.task)
		t = NULL;
	if (in_uring_lane)
		emit_batched(task, t, e, LANE_URING);
	else
		emit(task, t, e);
	return true;
}

GLOBAL int complete_request(struct thread *t, u64 key, s64 result, s64 end, u32 owner)
{
	struct scratch *s = scratch_of(owner);

	return s && finish_request(t, key, result, end, &s->finished, false);
}

// charge_issued_read charges a buffered io_uring read with what its thread has fetched from storage since submitting
// it.
GLOBAL int charge_issued_read(struct thread *t)
{
	if (!t)
		return 0;
	u64 key = t->submission.issuing;
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	if (r && r->event.storage == 0 && r->event.origin.tid == t->member.origin.tid)
		r->event.storage = storage_read() - t->syscall.storage_before;
	t->submission.issuing = 0;
	return 0;
}
