// The synchronous calls. operations.txt says what each argument means, so there is code only for each shape of call.
#pragma once

#include "files.h"
#include "membership.h"
#include "userdata.h"

// args[0] stays 0, for the arguments that a call does not have.
#define ARG(t, role) ((t)->args[(t)->spec.role % 8])
#define WIDE_ARG(t, role) ((t)->spec.role ? (s64)(ARG(t, role) | ARG(t, role##_high) << 32) : NONE)
#define FOLDER_ARG(t, role) ((t)->spec.role ? (s32)ARG(t, role) : AT_FDCWD)

INLINE bool is_watched(u32 number)
{
	return number < MAX_SYSCALL && (call_specs[0][number].shape || call_specs[1][number].shape);
}

// name_paths runs on entry, so that a call that hangs has a name, and again on exit if a page was not in memory.
GLOBAL int name_paths(struct task *task, struct thread *t, u32 scratch)
{
	if (!task || !t)
		return 0;
	struct namer n = namer_of(task, t, scratch);
	struct event *e = &t->call;

	look_afresh(&n, t);
	if (!e->name)
		e->name = name_text(&n, FOLDER_ARG(t, fd), ARG(t, path), false);
	if (!e->name2 && t->spec.path2)
		e->name2 = name_text(&n, FOLDER_ARG(t, fd2), ARG(t, path2), false);
	t->path_pending = e->name == NAME_UNREADABLE || e->name2 == NAME_UNREADABLE;
	if (e->name == NAME_UNREADABLE)
		e->name = 0;
	if (e->name2 == NAME_UNREADABLE)
		e->name2 = 0;
	return 0;
}

INLINE void enter_data(struct thread *t, struct file *file)
{
	struct event *e = &t->call;
	u64 flags = ARG(t, arg);

	if (t->spec.pointer)
		e->size = NONE;
	if (e->op == OP_READ)
		t->storage_before = storage_read();
	if (!file || (e->name & NAME_PSEUDO))
		return;
	t->appends = e->op == OP_WRITE && ((READ(file, f_flags) & O_APPEND) || (flags & RWF_APPEND)) &&
		     !(flags & RWF_NOAPPEND);
	// preadv2 takes -1 to mean the file's position.
	t->positioned = e->offset != NONE;
	if (t->appends)
		e->offset = size_of(file);
	else if (!t->positioned)
		e->offset = READ(file, f_pos);
}

// leave_data checks the offset guessed on entry: nothing locks a file's position or size at the tracepoints.
INLINE void leave_data(struct thread *t, s64 moved)
{
	struct event *e = &t->call;
	struct file *file = (void *)t->file;

	e->bytes = moved;
	if (e->op == OP_READ && t->storage_before != NONE)
		e->storage = storage_read() - t->storage_before;
	if (e->offset == NONE || !moved || (t->positioned && !t->appends))
		return;
	s64 began = (t->positioned ? size_of(file) : READ(file, f_pos)) - moved;
	if (began == e->offset)
		return;
	e->flags |= EVENT_OFFSET_UNCERTAIN;
	if (began > e->offset)
		e->offset = began;
}

// enter fills in the pending call, and reports whether it is one to record.
GLOBAL int enter(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct event *e = &t->call;
	struct file *file = NULL;

	if (t->spec.fd && !t->spec.path) {
		file = file_of(ARG(t, fd));
		// Programs close every possible descriptor in a loop.
		if (is_ignored(task, file) || (!file && t->spec.op == OP_CLOSE))
			return false;
	}
	start_event(e, t, t->spec.op, t->spec.call);
	e->size = WIDE_ARG(t, size);
	e->offset = WIDE_ARG(t, offset);
	if (t->spec.arg)
		e->arg = (u32)ARG(t, arg);
	t->file = (u64)file;
	t->path_pending = false;
	if (file) {
		struct namer n = namer_of(task, t, SCRATCH_ENTER);
		e->name = name_file(&n, file);
	} else if (t->spec.path) {
		name_paths(task, t, SCRATCH_ENTER);
	}

	switch (t->spec.shape) {
	case SHAPE_DATA:
		enter_data(t, file);
		break;
	case SHAPE_UNLINK:
		if (e->arg & AT_REMOVEDIR)
			e->op = OP_RMDIR;
		e->arg = NONE;
		break;
	}
	return true;
}

SEC("tp_btf/sys_enter")
int on_syscall_entry(u64 *ctx)
{
	const void *regs = (void *)ctx[0];
	u64 number = (u32)ctx[1];

	if (!is_watched(number))
		return 0;
	struct thread *t = this_thread();
	struct task *task = t ? task_now(t) : NULL;
	if (!t || !task)
		return 0;
	bool compat = is_compat_call(regs);
	const volatile u64 *spec =
		(const volatile u64 *)(compat ? call_specs[1] : call_specs[0]) + number % MAX_SYSCALL * 2;

	((u64 *)&t->spec)[0] = spec[0];
	((u64 *)&t->spec)[1] = spec[1];
	t->call.start = 0;
	if (!t->spec.shape || (t->mode != MODE_TRACED && (t->mode != MODE_ARMED || t->spec.shape != SHAPE_EXEC)))
		return 0;
	t->syscall = number;
	t->compat = compat;
	syscall_arguments(regs, compat, t->args + 1);
	if (enter(task, t))
		t->call.start = bpf_ktime_get_ns();
	return 0;
}

// name_opened replaces the path that was asked for with the one that it led to.
INLINE void name_opened(struct task *task, struct thread *t, s32 fd)
{
	struct namer n = namer_of(task, t, SCRATCH_EXIT);

	look_afresh(&n, t);
	t->call.name = name_file(&n, file_of(fd)) ?: t->call.name;
}

// leave completes and emits the pending call.
GLOBAL int leave(struct task *task, struct thread *t, s64 result)
{
	if (!task || !t)
		return 0;
	struct event *e = &t->call;
	bool ok = set_result(e, result);

	if (t->path_pending)
		name_paths(task, t, SCRATCH_EXIT);
	switch (t->spec.shape) {
	case SHAPE_DATA:
		if (t->spec.pointer)
			e->size = vector_size(ARG(t, pointer), ARG(t, size), t->compat);
		if (ok)
			leave_data(t, result);
		break;
	case SHAPE_OPENAT2:
		e->arg = user_s64(ARG(t, arg), NONE);
		__attribute__((fallthrough));
	case SHAPE_OPEN:
		if (ok)
			name_opened(task, t, result);
		break;
	case SHAPE_SEEK:
		// _llseek returns the position through a pointer.
		if (ok)
			e->offset = t->spec.pointer ? user_s64(ARG(t, pointer), NONE) : result;
		break;
	case SHAPE_LIST:
		if (ok)
			e->bytes = result;
		break;
	}
	if (ok && e->op == OP_RENAME)
		task->renames++;
	emit(task, t, e);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_syscall_exit(u64 *ctx)
{
	u32 number = syscall_number((void *)ctx[0]);

	if (!is_watched(number))
		return 0;
	struct thread *t = this_thread();
	// A call that seccomp denies has an exit and no entry.
	if (!t || !t->call.start || t->syscall != number)
		return 0;
	t->call.duration = bpf_ktime_get_ns() - t->call.start;
	leave(task_of(t->origin.task), t, ctx[1]);
	t->call.start = 0;
	return 0;
}
