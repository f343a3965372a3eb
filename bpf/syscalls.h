// The entry and exit of system calls. operations.txt says what each argument means, so there is code only for each
// shape of call, not for each call.
#pragma once

#include "aio.h"
#include "batches.h"
#include "closes.h"
#include "control.h"
#include "fault_times.h"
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

// fcntl's lock commands come in families of three consecutive numbers: get, set, and set with a wait.
INLINE bool is_in_family(u32 command, u32 get)
{
	return command - get < 3;
}

// classify_ioctl makes a reflink a copy, and any other request a plain call. It reports whether to record it.
INLINE bool classify_ioctl(struct task *task, struct syscall_state *call, u32 command)
{
	struct file *file = file_of(ARG(call, fd));

	if (command != FICLONE && command != FICLONERANGE) {
		call->spec.shape = SHAPE_PLAIN;
		return file && (!is_ignored(task, file) ||
				is_gpfs_device(READ(file, f_path.dentry), kind_of(READ(file, f_inode))));
	}
	call->spec.op = OP_COPY;
	call->spec.fd2 = call->spec.fd;
	call->spec.fd = 0;
	return true;
}

// is_of_interest returns false if a call's arguments show that it gets no event of its own.
GLOBAL int is_of_interest(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct syscall_state *call = &t->syscall;
	u32 command = ARG(call, arg);

	switch (call->spec.shape) {
	case SHAPE_IOCTL:
		return classify_ioctl(task, call, command);
	case SHAPE_FCNTL:
		return is_in_family(command, F_GETLK) || is_in_family(command, F_GETLK64) ||
		       is_in_family(command, F_OFD_GETLK);
	case SHAPE_OLD_MMAP: {
		u64 block = call->args[1];
		for (int i = 0; i < 6; i++)
			call->args[i + 1] = user_word(block, i, true);
	}
		__attribute__((fallthrough));
	case SHAPE_MMAP:
		return !(call->args[4] & MAP_ANONYMOUS);
	case SHAPE_DUP:
		return (u32)call->args[1] != (u32)call->args[2];
	case SHAPE_CLOSE_RANGE:
		// With any other flag, the call closes nothing or fails.
		if (!((u32)call->args[3] & ~CLOSE_RANGE_UNSHARE))
			sweep(task, t,
			      &(struct sweep){.call = CALL_CLOSE_RANGE,
					      .scratch = SCRATCH_ENTER,
					      .first = call->args[1],
					      .last = call->args[2]});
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
INLINE void enter_lock(struct syscall_state *call)
{
	struct event *e = &call->event;
	u64 lock = ARG(call, pointer);
	s64 type_and_whence = user_u32(lock, NONE);
	bool narrow = call->compat && is_in_family(e->arg, F_GETLK);
	u64 start = lock + (call->compat && (narrow || is_x86()) ? 4 : 8);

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
	u64 address = ARG(&t->syscall, pointer);
	struct vm_area_struct *vma = (void *)mapping_at(address);
	struct file *file = READ(vma, vm_file);
	struct namer n = namer_of(task, t, SCRATCH_ENTER);

	if (!file)
		return false;
	t->syscall.event.name = name_path(&n, (u64)visible_path(file));
	t->syscall.event.offset = mapped_offset(vma, address);
	return true;
}

// enter_other is the rest of enter for calls other than reads and writes. It is separate to keep their path short.
GLOBAL int enter_other(struct task *task, struct thread *t)
{
	if (!task || !t)
		return false;
	struct syscall_state *call = &t->syscall;
	struct event *e = &call->event;

	switch (call->spec.shape) {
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
		enter_lock(call);
		break;
	case SHAPE_OLD_MMAP:
	case SHAPE_MMAP:
		e->arg = (e->arg & 0xff) | (call->args[4] & MAP_SHARING) << 8;
		if (e->call == CALL_MMAP2)
			e->offset *= 4096;
		break;
	case SHAPE_MSYNC:
		return enter_msync(task, t);
	case SHAPE_EXEC:
		count_exec_closes(task, t);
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
	struct syscall_state *call = &t->syscall;

	if (call->spec.shape != SHAPE_DATA && !is_of_interest(task, t))
		return false;
	struct event *e = &call->event;
	struct file *file = NULL;

	if (call->spec.fd && !call->spec.path && !call->spec.fd2) {
		file = file_of(ARG(call, fd));
		// Some programs close every possible descriptor in a loop. Those that are not open get no event.
		if ((call->spec.op != OP_IOCTL && is_ignored(task, file)) || (!file && call->spec.op == OP_CLOSE))
			return false;
	}
	start_event(e, &t->member, call->spec.op, call->spec.call);
	e->size = WIDE_ARG(call, size);
	e->offset = WIDE_ARG(call, offset);
	if (call->spec.arg)
		e->arg = (u32)ARG(call, arg);
	call->file = (u64)file;
	call->path_pending = false;
	if (file) {
		struct namer n = namer_of(task, t, SCRATCH_ENTER);
		e->name = name_path_inline(&n, &file->f_path);
	} else if (call->spec.path) {
		name_paths(task, t, SCRATCH_ENTER);
	}
	if (call->spec.shape != SHAPE_DATA)
		return enter_other(task, t);
	enter_data(call, file);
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
	struct syscall_state *call = &t->syscall;
	bool compat = is_compat_call(regs);
	const volatile u64 *spec =
		(const volatile u64 *)(compat ? call_specs[1] : call_specs[0]) + number % MAX_SYSCALL * 2;

	((u64 *)&call->spec)[0] = spec[0];
	((u64 *)&call->spec)[1] = spec[1];
	call->event.start = 0;
	if (t->fault.event.start)
		finish_fault(t);
	if (!call->spec.shape ||
	    (t->member.mode != MODE_TRACED && (t->member.mode != MODE_ARMED || call->spec.shape != SHAPE_EXEC)))
		return 0;
	if (t->submission.issuing)
		charge_issued_read(t);
	call->number = number;
	call->compat = compat;
	syscall_arguments(regs, compat, call->args + 1);
	if (!t->view.known || call->spec.path || call->spec.shape == SHAPE_URING)
		find_mounts(task, t);
	if (enter(task, t))
		call->event.start = bpf_ktime_get_ns();
	return 0;
}

// name_opened replaces an open's argument with the path of the file that was opened.
INLINE void name_opened(struct task *task, struct thread *t, s32 fd)
{
	struct namer n = fresh_namer(task, t, SCRATCH_EXIT);
	struct scratch *s = scratch_of(SCRATCH_EXIT);
	struct event *e = &t->syscall.event;

	if (!s)
		return;
	// The two paths show the collector a link that may be gone before it can look. A temporary file is opened by
	// its folder's path.
	if (!(e->name & NAME_PSEUDO) && (e->arg == NONE || !(e->arg & O_TMPFILE)))
		s->opened_as = e->name;
	e->name = name_file(&n, file_of(fd)) ?: e->name;
	s->opened_as = 0;
}

// leave_other completes any call but a read or write, and reports whether it is an event.
INLINE bool leave_other(struct task *task, struct thread *t, s64 result)
{
	struct syscall_state *call = &t->syscall;
	struct event *e = &call->event;
	bool ok = set_result(e, result);

	if (e->op == OP_ACCESS && e->error == ENOTDIR && handle_control(task, t))
		return false;
	if (call->path_pending && !(ok && e->op == OP_OPEN))
		name_paths(task, t, SCRATCH_EXIT);
	switch (call->spec.shape) {
	case SHAPE_OPENAT2:
		e->arg = user_s64(ARG(call, arg), NONE);
		__attribute__((fallthrough));
	case SHAPE_OPEN:
		if (ok)
			name_opened(task, t, result);
		break;
	case SHAPE_SEEK:
		// _llseek returns the position through a pointer.
		if (ok)
			e->offset = call->spec.pointer ? user_s64(ARG(call, pointer), NONE) : result;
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
	if (!t || !t->syscall.event.start || t->syscall.number != number)
		return 0;
	struct syscall_state *call = &t->syscall;
	struct event *e = &call->event;

	e->duration = bpf_ktime_get_ns() - e->start;
	struct task *task = task_of(t->member.origin.task);
	if (task && (call->spec.shape == SHAPE_DATA ? leave_data(call, ctx[1]) : leave_other(task, t, ctx[1]))) {
		if (task->settings.stack_depth && !t->member.private && !call->compat && is_wanted(task, e->name) &&
		    is_kept(task, e)) {
			user_registers((void *)ctx[0], call->args + 1);
			record_call_site(task, t);
		}
		emit_batched(task, t, e, LANE_SYSCALLS);
	}
	e->start = 0;
	return 0;
}
