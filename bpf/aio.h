// libaio. It has no tracepoints: requests are read from io_submit's arguments, and results come from aio_complete where
// fentry is allowed, else from io_getevents.
#pragma once

#include "requests.h"

#define MAX_AIO_BATCH 2048
#define MAX_AIO_CONTEXTS 256
// A program may submit an iocb again while it is in flight. Up to this many such requests get consecutive keys.
#define MAX_DUPLICATES 64

enum aio_opcode {
	AIO_READ,
	AIO_WRITE,
	AIO_FSYNC,
	AIO_FDSYNC,
	AIO_READV = 7,
	AIO_WRITEV
};

struct user_iocb {
	u64 data;
	u32 key, flags;
	u16 opcode, priority;
	u32 fd;
	u64 buffer, size;
	s64 offset;
};

struct user_io_event {
	u64 data, iocb;
	s64 result, result2;
};

// context_with_id returns the context at an index of the table if it has that id, else 0.
GLOBAL u64 context_with_id(u64 table, u32 index, u64 id)
{
	struct kioctx *context = (void *)peek64(((struct kioctx_table *)table)->table + index);

	return READ(context, user_id) == id ? (u64)context : 0;
}

// find_context turns an aio_context_t, which is unique only within a process, into the context's kernel address.
GLOBAL u64 find_context(u64 id)
{
	struct mm_struct *mm = READ(current(), mm);
	struct kioctx_table *table = READ(mm, ioctx_table);
	// The id is the address of the AIO ring, which begins with its index. If that page is not in memory, search.
	u64 context = context_with_id((u64)table, user_u32(id, 0), id);

#pragma nounroll
	for (u32 i = 0; i < MAX_AIO_CONTEXTS && !context; i++)
		context = context_with_id((u64)table, i, id);
	return context;
}

INLINE u64 aio_key(u64 context, u64 iocb, u64 data)
{
	return mix(mix(context, iocb), data);
}

// is_in_flight reports whether a request with the key is tracked, on that file unless file is 0.
GLOBAL int is_in_flight(u64 key, u64 file)
{
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	return r && (!file || r->file == file);
}

// complete_aio emits the first request that is tracked under a key, on that file unless file is 0.
GLOBAL int complete_aio(struct thread *t, u64 key, u64 file, s64 result, s64 end)
{
#pragma nounroll
	for (u64 i = 0; i < MAX_DUPLICATES; i++)
		if (is_in_flight(key + i, file))
			return complete_request(t, key + i, result, end, t ? SCRATCH_EXIT : SCRATCH_AIO_COMPLETE);
	return false;
}

// free_aio_key finds an unused key. If there is none, it ends one request as having an unknown result: the program has
// probably reaped it without a system call.
INLINE u64 free_aio_key(struct thread *t, u64 key)
{
#pragma nounroll
	for (u64 i = 0; i < MAX_DUPLICATES; i++)
		if (!is_in_flight(key + i, 0))
			return key + i;
	key += t->output.sent % MAX_DUPLICATES;
	complete_request(t, key, NO_RESULT, NONE, SCRATCH_ENTER);
	return key;
}

// read_iocb copies the start of the iocb at an index of io_submit's array, and returns its key, or 0.
INLINE u64 read_iocb(struct syscall_state *call, u32 index, u64 *iocb, u32 size)
{
	u64 address = user_word(call->args[3], index, call->compat);

	return bpf_probe_read_user(iocb, size, (void *)address) ? 0 : aio_key(call->file, address, *iocb);
}

INLINE u64 aio_guard(const struct thread *t, u32 index)
{
	return mix(t->member.origin.tid, t->submission.aio_submits) + index;
}

// describe_aio fills in the scratch's request, and returns its key, or 0 if it is not one to record.
GLOBAL u64 describe_aio(struct task *task, struct thread *t, u32 index)
{
	struct user_iocb iocb;

	if (!task || !t)
		return 0;
	u64 key = read_iocb(&t->syscall, index, &iocb.data, sizeof(iocb));
	if (!key) {
		add(&task->counters[COUNTER_UNOBSERVED], 1);
		return 0;
	}
	bool vector = iocb.opcode == AIO_READV || iocb.opcode == AIO_WRITEV;
	u16 opcode = vector ? iocb.opcode - AIO_READV : iocb.opcode;
	struct file *file = file_of(iocb.fd);
	if (opcode > AIO_FDSYNC || is_ignored(task, file))
		return 0;
	struct request *r = new_request(t, SCRATCH_ENTER,
					opcode == AIO_READ    ? OP_READ
					: opcode == AIO_WRITE ? OP_WRITE
							      : OP_SYNC,
					CALL_LIBAIO);
	if (!r)
		return 0;
	r->file = (u64)file;
	r->guard = aio_guard(t, index);
	if (opcode <= AIO_WRITE)
		describe_transfer(r, iocb.offset,
				  vector ? vector_size(iocb.buffer, iocb.size, t->syscall.compat) : (s64)iocb.size,
				  iocb.flags);
	return key;
}

// track_aio names the request in scratch space and tracks it. It is separate from describe_aio so that their stack
// frames do not add up.
GLOBAL int track_aio(struct task *task, struct thread *t, u64 key)
{
	struct scratch *s = scratch_of(SCRATCH_ENTER);

	if (!task || !t || !s)
		return 0;
	struct namer n = namer_of(task, t, SCRATCH_ENTER);
	struct request *r = &s->request;

	r->event.name = name_file(&n, (void *)r->file);
	if (r->event.name & NAME_PSEUDO) {
		r->event.offset = NONE;
		r->offset_at_end = false;
	}
	return track_request(task, key, r);
}

// submit_aio tracks the request at an index of io_submit's array, or returns false past the array's end.
GLOBAL int submit_aio(struct task *task, struct thread *t, u32 index)
{
	if (!task || !t || index >= t->syscall.args[2])
		return false;
	u64 key = describe_aio(task, t, index);
	if (!key)
		return true;
	track_aio(task, t, free_aio_key(t, key));
	return true;
}

// enter_aio_submit tracks every request on entry, because one can complete before io_submit returns.
INLINE void enter_aio_submit(struct task *task, struct thread *t)
{
	t->syscall.file = find_context(t->syscall.args[1]);
	t->submission.aio_submits++;
	if ((s64)t->syscall.args[2] < 0)
		t->syscall.args[2] = 0;
#pragma nounroll
	for (u32 i = 0; i < MAX_AIO_BATCH && submit_aio(task, t, i); i++)
		;
}

GLOBAL int has_guard(u64 key, u64 guard)
{
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	return r && r->guard == guard;
}

// withdraw_aio stops tracking a request that the kernel did not accept, or returns false past the array's end.
// io_submit returns an error only for its first request, so only that one is recorded as failed.
GLOBAL int withdraw_aio(struct thread *t, u32 index, s64 result)
{
	u64 data;

	if (!t || index >= t->syscall.args[2])
		return false;
	u64 key = read_iocb(&t->syscall, index, &data, sizeof(data)), guard = aio_guard(t, index);
#pragma nounroll
	for (u64 i = 0; i < MAX_DUPLICATES; i++) {
		u64 held = key + i;
		if (!has_guard(held, guard))
			continue;
		if (result < 0 && index == 0)
			complete_request(t, held, result, NONE, SCRATCH_EXIT);
		else
			bpf_map_delete_elem(&requests, &held);
		break;
	}
	return true;
}

GLOBAL int leave_aio_submit(struct task *task, struct thread *t, s64 result)
{
	u32 accepted = result > 0 ? result : 0;

	if (task && accepted > MAX_AIO_BATCH)
		add(&task->counters[COUNTER_UNOBSERVED], accepted - MAX_AIO_BATCH);
#pragma nounroll
	for (u32 i = 0; i < MAX_AIO_BATCH && withdraw_aio(t, accepted + i, result); i++)
		;
	return 0;
}

GLOBAL int reap_one(struct thread *t, u64 context, u32 index, s64 count)
{
	struct user_io_event event;

	if (!t || index >= count ||
	    bpf_probe_read_user(&event, sizeof(event), (struct user_io_event *)t->syscall.args[4] + index))
		return false;
	complete_aio(t, aio_key(context, event.iocb, event.data), 0, event.result, NONE);
	return true;
}

GLOBAL int reap_aio(struct thread *t, s64 count)
{
	u64 context = t && count > 0 ? find_context(t->syscall.args[1]) : 0;

#pragma nounroll
	for (u32 i = 0; i < MAX_AIO_BATCH && reap_one(t, context, i, count); i++)
		;
	return 0;
}

// This may run in an interrupt, on behalf of any process.
SEC("fentry/aio_complete")
int on_aio_complete(u64 *ctx)
{
	struct aio_kiocb *iocb = (void *)argument(ctx, 0);
	u64 key = aio_key((u64)READ(iocb, ki_ctx), READ(iocb, ki_res.obj), READ(iocb, ki_res.data));

	complete_aio(NULL, key, (u64)READ(iocb, rw.ki_filp), READ(iocb, ki_res.res), READ(iocb, rw.ki_pos));
	return 0;
}
