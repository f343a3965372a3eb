// The synchronous calls. operations.txt says what each argument means, so there is code only for each shape of call.
#pragma once

#include "aio.h"
#include "batches.h"
#include "closes.h"
#include "control.h"
#include "stacks.h"
#include "transfers.h"

#define MAP_SHARING 0x3
#define MAP_ANONYMOUS 0x20
#define CLOSE_RANGE_UNSHARE 0x2
#define F_GETLK 5
#define F_GETLK64 12
#define F_OFD_GETLK 36

INLINE bool is_watched(u64 number)
{
	barrier_var(number);
	return number < MAX_SYSCALL && (call_specs[0][number].shape || call_specs[1][number].shape);
}

// Each family of fcntl's lock commands is get, set, and set with a wait.
INLINE bool is_in_family(u32 command, u32 get)
{
	return command - get < 3;
}

// classify_ioctl makes a reflink a copy, and any other request a plain call. It reports whether to record it.
INLINE bool classify_ioctl(struct task *task, struct thread *t, u32 command)
{
	struct file *file = file_of(ARG(t, fd));

	if (command != FICLONE && command != FICLONERANGE) {
		t->spec.shape = SHAPE_PLAIN;
		return file && (!is_ignored(task, file) ||
				is_gpfs_device(READ(file, f_path.dentry), kind_of(READ(file, f_inode))));
	}
	t->spec.op = OP_COPY;
	t->spec.fd2 = t->spec.fd;
	t->spec.fd = 0;
	return true;
}

// is_of_interest weeds out, by their arguments, the uses of a call that leave no event of their own.
GLOBAL int is_of_interest(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	u32 command = ARG(t, arg);

	switch (t->spec.shape) {
	case SHAPE_IOCTL:
		return classify_ioctl(task, t, command);
	case SHAPE_FCNTL:
		return is_in_family(command, F_GETLK) || is_in_family(command, F_GETLK64) ||
		       is_in_family(command, F_OFD_GETLK);
	case SHAPE_OLD_MMAP: {
		u64 block = t->args[1];
		for (int i = 0; i < 6; i++)
			t->args[i + 1] = user_word(block, i, true);
	}
		__attribute__((fallthrough));
	case SHAPE_MMAP:
		return !(t->args[4] & MAP_ANONYMOUS);
	case SHAPE_DUP:
		return (u32)t->args[1] != (u32)t->args[2];
	case SHAPE_CLOSE_RANGE:
		// Any other flag closes nothing, or is refused.
		if (!((u32)t->args[3] & ~CLOSE_RANGE_UNSHARE))
			sweep(task, t,
			      &(struct sweep){.call = CALL_CLOSE_RANGE,
					      .scratch = SCRATCH_ENTER,
					      .first = t->args[1],
					      .last = t->args[2]});
		return false;
	case SHAPE_URING:
		if (!task->counters[COUNTER_URING_USED])
			task->counters[COUNTER_URING_USED] = 1;
		return false;
	case SHAPE_AIO_REAP:
		return !task->settings.sees_aio_completions;
	}
	return true;
}

// enter_lock reads a struct flock, whose layout depends on the ABI and the command.
INLINE void enter_lock(struct thread *t)
{
	struct event *e = &t->call;
	u64 lock = ARG(t, pointer);
	s64 type_and_whence = user_u32(lock, NONE);
	bool narrow = t->compat && is_in_family(e->arg, F_GETLK);
	u64 start = lock + (t->compat && (narrow || is_x86()) ? 4 : 8);

	if (type_and_whence == NONE)
		return;
	e->arg |= (type_and_whence & 0xffff) << 16;
	if (type_and_whence >> 16)
		return;
	e->offset = user_word(start, 0, narrow);
	s64 length = user_word(start, 1, narrow);
	e->size = length > 0 ? length : NONE;
}

INLINE bool enter_msync(struct task *task, struct thread *t)
{
	u64 address = ARG(t, pointer);
	struct vm_area_struct *vma = (void *)mapping_at(address);
	struct file *file = READ(vma, vm_file);
	struct namer n = namer_of(task, t, SCRATCH_ENTER);

	if (!file)
		return false;
	t->call.name = name_path(&n, (u64)visible_path(file));
	t->call.offset = mapped_offset(vma, address);
	return true;
}

// enter_other finishes enter for all but reads and writes, whose way it keeps short.
GLOBAL int enter_other(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct event *e = &t->call;

	switch (t->spec.shape) {
	case SHAPE_UNLINK:
		if (e->arg & AT_REMOVEDIR)
			e->op = OP_RMDIR;
		e->arg = NONE;
		break;
	case SHAPE_COPY:
	case SHAPE_SENDFILE:
	case SHAPE_IOCTL:
		return enter_copy(task, t);
	case SHAPE_FCNTL:
		enter_lock(t);
		break;
	case SHAPE_OLD_MMAP:
	case SHAPE_MMAP:
		e->arg = (e->arg & 0xff) | (t->args[4] & MAP_SHARING) << 8;
		if (e->call == CALL_MMAP2)
			e->offset *= 4096;
		break;
	case SHAPE_MSYNC:
		return enter_msync(task, t);
	case SHAPE_EXEC:
		foresee_exec_closes(task, t);
		break;
	case SHAPE_AIO_SUBMIT:
		enter_aio_submit(task, t);
		break;
	}
	return true;
}

// enter fills in the pending call, and reports whether it is one to record.
INLINE bool enter(struct task *task, struct thread *t)
{
	if (t->spec.shape != SHAPE_DATA && !is_of_interest(task, t))
		return false;
	struct event *e = &t->call;
	struct file *file = NULL;

	if (t->spec.fd && !t->spec.path && !t->spec.fd2) {
		file = file_of(ARG(t, fd));
		// Programs close every possible descriptor in a loop.
		if ((t->spec.op != OP_IOCTL && is_ignored(task, file)) || (!file && t->spec.op == OP_CLOSE))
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
		e->name = name_path_in_line(&n, &file->f_path);
	} else if (t->spec.path) {
		name_paths(task, t, SCRATCH_ENTER);
	}
	if (t->spec.shape != SHAPE_DATA)
		return enter_other(task, t);
	enter_data(t, file);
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
	// A fault that was to be tried again never was.
	t->call.start = t->fault.start = 0;
	if (!t->spec.shape || (t->mode != MODE_TRACED && (t->mode != MODE_ARMED || t->spec.shape != SHAPE_EXEC)))
		return 0;
	if (t->issuing)
		end_issue(t);
	t->syscall = number;
	t->compat = compat;
	syscall_arguments(regs, compat, t->args + 1);
	if (!t->has_looked || t->spec.path || t->spec.shape == SHAPE_URING)
		find_mounts(task, t);
	if (enter(task, t))
		t->call.start = bpf_ktime_get_ns();
	return 0;
}

// name_opened replaces the path that was asked for with the one that it led to.
INLINE void name_opened(struct task *task, struct thread *t, s32 fd)
{
	struct namer n = fresh_namer(task, t, SCRATCH_EXIT);

	t->call.name = name_file(&n, file_of(fd)) ?: t->call.name;
}

// leave_other completes any call but a read or write, and reports whether it is an event.
INLINE bool leave_other(struct task *task, struct thread *t, s64 result)
{
	struct event *e = &t->call;
	bool ok = set_result(e, result);

	if (e->op == OP_ACCESS && e->error == ENOTDIR && obey_control(task, t))
		return false;
	if (t->path_pending && !(ok && e->op == OP_OPEN))
		name_paths(task, t, SCRATCH_EXIT);
	switch (t->spec.shape) {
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
	case SHAPE_COPY:
	case SHAPE_SENDFILE:
	case SHAPE_IOCTL:
		leave_copy(t, ok, result);
		break;
	case SHAPE_DUP:
		if (!ok)
			return 0;
		break;
	case SHAPE_AIO_SUBMIT:
		return leave_aio_submit(task, t, result);
	case SHAPE_AIO_REAP:
		return reap_aio(t, result);
	}
	if (ok && e->op == OP_RENAME)
		task->renames++;
	return true;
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
	struct task *task = task_of(t->origin.task);
	if (task && (t->spec.shape == SHAPE_DATA ? leave_data(t, ctx[1]) : leave_other(task, t, ctx[1]))) {
		if (task->settings.stack_depth && !t->private && !t->compat && is_wanted(task, t->call.name) &&
		    is_kept(task, &t->call)) {
			user_registers((void *)ctx[0], t->args + 1);
			note_call_site(task, t);
		}
		emit_often(task, t, &t->call, LANE_SYSCALLS);
	}
	t->call.start = 0;
	return 0;
}
