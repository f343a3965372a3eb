// The calls that move bytes: reads, writes and copies.
#pragma once

#include "arguments.h"

#define FICLONE 0x40049409
#define FICLONERANGE 0x4020940d

INLINE bool is_append(struct file *file, u32 flags)
{
	return ((READ(file, f_flags) & O_APPEND) || (flags & RWF_APPEND)) && !(flags & RWF_NOAPPEND);
}

INLINE void enter_data(struct thread *t, struct file *file)
{
	struct event *e = &t->call;
	u64 flags = ARG(t, arg);

	if (t->spec.pointer)
		e->size = NONE;
	if (e->op == OP_READ) {
		t->storage_before = storage_read();
		t->direct = file && !(e->name & NAME_PSEUDO) && is_direct(file);
	}
	if (!file || (e->name & NAME_PSEUDO))
		return;
	t->appends = e->op == OP_WRITE && is_append(file, flags);
	// preadv2 takes -1 to mean the file's position.
	t->positioned = e->offset != NONE;
	if (t->appends)
		e->offset = size_of(file);
	else if (!t->positioned)
		e->offset = READ(file, f_pos);
}

// check_offset checks the offset guessed on entry: nothing locks a file's position or size at the tracepoints.
INLINE void check_offset(struct thread *t, s64 moved)
{
	struct event *e = &t->call;
	struct file *file = (void *)t->file;

	if (e->offset == NONE || !moved || (t->positioned && !t->appends))
		return;
	s64 began = (t->positioned ? size_of(file) : READ(file, f_pos)) - moved;
	if (began == e->offset)
		return;
	e->flags |= EVENT_OFFSET_UNCERTAIN;
	// On a network file system, the size on entry may be from before another client changed it.
	if (began > e->offset || (t->appends && began >= 0))
		e->offset = began;
}

// fetched returns what a read or copy took from storage. With O_DIRECT that is all of it, holes too.
INLINE s64 fetched(const struct thread *t, s64 moved)
{
	s64 storage = t->storage_before != NONE ? storage_read() - t->storage_before : NONE;

	return t->direct && storage < moved ? moved : storage;
}

INLINE bool leave_data(struct thread *t, s64 result)
{
	struct event *e = &t->call;

	if (t->spec.pointer)
		e->size = vector_size(ARG(t, pointer), ARG(t, size), t->compat);
	if (!set_result(e, result))
		return true;
	e->bytes = result;
	if (e->op == OP_READ)
		e->storage = fetched(t, result);
	check_offset(t, result);
	return true;
}

INLINE s64 position_of(struct file *file, u64 name)
{
	return file && !(name & NAME_PSEUDO) ? READ(file, f_pos) : NONE;
}

struct clone_range {
	s64 source, offset, length, target_offset;
};

// enter_copy takes copy_file_range, sendfile, splice and the reflink ioctls, and reports whether to record the call.
GLOBAL int enter_copy(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct event *e = &t->call;
	bool reflink = t->spec.shape == SHAPE_IOCTL;
	struct clone_range range = {.source = reflink ? ARG(t, pointer) : ARG(t, fd)};

	if (reflink && (u32)ARG(t, arg) == FICLONERANGE)
		bpf_probe_read_user(&range, sizeof(range), (void *)ARG(t, pointer));
	struct file *source = file_of(range.source), *target = file_of(ARG(t, fd2));
	if (is_ignored(task, source) && is_ignored(task, target))
		return false;
	struct namer n = namer_of(task, t, SCRATCH_ENTER);
	e->name = name_file(&n, source);
	e->name2 = name_file(&n, target);
	t->storage_before = storage_read();
	t->direct = !(e->name & NAME_PSEUDO) && is_direct(source);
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

// offset_before takes an offset that the kernel has just advanced, and so paged in.
INLINE s64 offset_before(u64 pointer, bool narrow, s64 moved)
{
	s64 after = narrow ? user_u32(pointer, NONE) : user_s64(pointer, NONE);

	return after < moved ? NONE : after - moved;
}

INLINE void leave_copy(struct thread *t, bool ok, s64 result)
{
	struct event *e = &t->call;
	s64 moved = ok ? result : 0;

	if (t->spec.shape == SHAPE_IOCTL) {
		e->bytes = ok ? e->size : NONE;
		return;
	}
	if (ARG(t, pointer))
		e->offset = offset_before(ARG(t, pointer), t->compat && t->spec.shape == SHAPE_SENDFILE, moved);
	if (ARG(t, pointer2))
		e->offset2 = offset_before(ARG(t, pointer2), false, moved);
	if (!ok)
		return;
	e->bytes = moved;
	e->storage = fetched(t, moved);
}
