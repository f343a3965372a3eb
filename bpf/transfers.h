// The calls that move bytes: reads, writes and copies.
#pragma once

#include "arguments.h"

#define FICLONE 0x40049409
#define FICLONERANGE 0x4020940d

INLINE bool is_append(struct file *file, u32 flags)
{
	return ((READ(file, f_flags) & O_APPEND) || (flags & RWF_APPEND)) && !(flags & RWF_NOAPPEND);
}

INLINE void enter_data(struct syscall_state *call, struct file *file)
{
	struct event *e = &call->event;
	u64 flags = ARG(call, arg);

	if (call->spec.pointer)
		e->size = NONE;
	if (e->op == OP_READ) {
		call->storage_before = storage_read();
		call->direct = file && !(e->name & NAME_PSEUDO) && is_direct(file);
	}
	if (!file || (e->name & NAME_PSEUDO))
		return;
	call->appends = e->op == OP_WRITE && is_append(file, flags);
	// preadv2 takes -1 to mean the file's position.
	call->positioned = e->offset != NONE;
	if (call->appends)
		e->offset = size_of(file);
	else if (!call->positioned)
		e->offset = READ(file, f_pos);
}

// check_offset corrects and flags an offset if the file's position or size has changed by more than the bytes moved.
// Nothing locks either at the tracepoints, so the offset taken on entry can be wrong.
INLINE void check_offset(struct syscall_state *call, s64 moved)
{
	struct event *e = &call->event;
	struct file *file = (void *)call->file;

	if (e->offset == NONE || !moved || (call->positioned && !call->appends))
		return;
	s64 began = (call->positioned ? size_of(file) : READ(file, f_pos)) - moved;
	if (began == e->offset)
		return;
	e->flags |= EVENT_OFFSET_UNCERTAIN;
	// On a network file system, the size on entry may be from before another client changed it.
	if (began > e->offset || (call->appends && began >= 0))
		e->offset = began;
}

// bytes_fetched returns how much a read or copy took from storage. With O_DIRECT that is every byte, holes included.
INLINE s64 bytes_fetched(const struct syscall_state *call, s64 moved)
{
	s64 storage = call->storage_before != NONE ? storage_read() - call->storage_before : NONE;

	return call->direct && storage < moved ? moved : storage;
}

INLINE bool leave_data(struct syscall_state *call, s64 result)
{
	struct event *e = &call->event;

	if (call->spec.pointer)
		e->size = vector_size(ARG(call, pointer), ARG(call, size), call->compat);
	if (!set_result(e, result))
		return true;
	e->bytes = result;
	if (e->op == OP_READ)
		e->storage = bytes_fetched(call, result);
	check_offset(call, result);
	return true;
}

INLINE s64 position_of(struct file *file, u64 name)
{
	return file && !(name & NAME_PSEUDO) ? READ(file, f_pos) : NONE;
}

#define MEMORY_DEVICES 1 // the major number of /dev/null and /dev/zero

// stream_of returns the pseudo file of a copy that has exactly one, or NULL.
INLINE struct file *stream_of(const struct event *e, struct file *source, struct file *target)
{
	if (!((e->name ^ e->name2) & NAME_PSEUDO))
		return NULL;
	return e->name & NAME_PSEUDO ? source : target;
}

// is_ready reports whether a copy can use a stream without waiting for its other end. A copy waits for a pipe only
// until it can move its first byte.
GLOBAL int is_ready(u64 address, u32 for_writing)
{
	struct file *stream = (void *)address;
	struct inode *inode = READ(stream, f_inode);
	u8 kind = kind_of(inode);

	if (kind == KIND_PIPE)
		return pipe_is_ready(READ(stream, private_data), for_writing);
	return kind == KIND_CHARACTER && READ(inode, i_rdev) >> 20 == MEMORY_DEVICES;
}

struct clone_range {
	s64 source, offset, length, target_offset;
};

// enter_copy begins copy_file_range, sendfile, splice or a reflink ioctl, and reports whether to record the call.
GLOBAL int enter_copy(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct syscall_state *call = &t->syscall;
	struct event *e = &call->event;
	bool reflink = call->spec.shape == SHAPE_IOCTL;
	struct clone_range range = {.source = reflink ? ARG(call, pointer) : ARG(call, fd)};

	if (reflink && (u32)ARG(call, arg) == FICLONERANGE)
		bpf_probe_read_user(&range, sizeof(range), (void *)ARG(call, pointer));
	struct file *source = file_of(range.source), *target = file_of(ARG(call, fd2));
	if (is_ignored(task, source) && is_ignored(task, target))
		return false;
	struct namer n = namer_of(task, t, SCRATCH_ENTER);
	e->name = name_file(&n, source);
	e->name2 = name_file(&n, target);
	call->storage_before = storage_read();
	call->direct = !(e->name & NAME_PSEUDO) && is_direct(source);
	t->sleeps_before_copy = sleeps_of(current());
	struct file *stream = stream_of(e, source, target);
	if (stream && ((READ(stream, f_flags) & O_NONBLOCK) || is_ready((u64)stream, stream == target)))
		e->flags |= EVENT_STREAM_READY;
	if (reflink) {
		e->arg = NONE;
		e->offset = range.offset;
		e->offset2 = range.target_offset;
		e->size = range.length ?: size_of(source) - range.offset;
	} else {
		e->offset = position_of(source, e->name);
		e->offset2 = position_of(target, e->name2);
	}
	return true;
}

// offset_before computes a copy's starting offset from the caller's variable. It runs on exit, when the kernel has just
// advanced the variable, so that its page is in memory.
INLINE s64 offset_before(u64 pointer, bool narrow, s64 moved)
{
	s64 after = narrow ? user_u32(pointer, NONE) : user_s64(pointer, NONE);

	return after < moved ? NONE : after - moved;
}

INLINE void leave_copy(struct thread *t, bool ok, s64 result)
{
	struct syscall_state *call = &t->syscall;
	struct event *e = &call->event;
	s64 moved = ok ? result : 0;

	if (((e->name ^ e->name2) & NAME_PSEUDO) && sleeps_of(current()) == t->sleeps_before_copy)
		e->flags |= EVENT_STREAM_READY;
	if (call->spec.shape == SHAPE_IOCTL) {
		e->bytes = ok ? e->size : NONE;
		return;
	}
	if (ARG(call, pointer))
		e->offset =
			offset_before(ARG(call, pointer), call->compat && call->spec.shape == SHAPE_SENDFILE, moved);
	if (ARG(call, pointer2))
		e->offset2 = offset_before(ARG(call, pointer2), false, moved);
	if (!ok)
		return;
	e->bytes = moved;
	e->storage = bytes_fetched(call, moved);
}
