// The exec and exit of traced processes.
#pragma once

#include "closes.h"
#include "fault_times.h"
#include "ranks.h"

// gained_rights reports whether the new program may see what its user may not, as a setuid one does.
INLINE bool gained_rights(const struct member *m, struct linux_binprm *program)
{
	const struct cred *cred = READ(current(), cred);

	return m->uid && (READ(program, per_clear) || (READ(program, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP) ||
			  HAS_OTHER_RIGHTS(cred, m->uid));
}

// take_leaders_id returns the state of a thread that has just done exec. If it was not the group leader, exec has given
// it the leader's id, so its state is moved to that id.
INLINE struct thread *take_leaders_id(u32 old_tid)
{
	u32 tid = bpf_get_current_pid_tgid();
	struct thread *t = find_thread(old_tid);

	if (!t || tid == old_tid)
		return t;
	t->member.origin.tid = t->member.origin.pid;
	forget_thread(tid);
	bind_slot(tid, unbind_slot(old_tid));
	return t;
}

// emit_exec sends the pending call with the new command line, whose pages the kernel has just written.
GLOBAL int emit_exec(struct task *task, struct thread *t)
{
	struct scratch *s = scratch_of(SCRATCH_EXEC);
	struct mm_struct *mm = READ(current(), mm);

	if (!task || !t || !s)
		return 0;
	struct event *e = &s->exec.event;
	u64 start = READ(mm, arg_start);
	u64 length = t->syscall.event.flags & EVENT_PRIVATE ? 0 : READ(mm, arg_end) - start;

	*e = t->syscall.event;
	barrier_var(length);
	if (length > TEXT_MAX) {
		length = TEXT_MAX;
		e->flags |= EVENT_TEXT_CUT;
	}
	if (bpf_probe_read_user(s->exec.text, length, (void *)start)) {
		length = 0;
		e->flags |= EVENT_TEXT_CUT;
	}
	bool kept = is_kept(task, e);
	count_at_source(task, t, e, kept);
	if (!kept)
		aggregate_event(task, t, e);
	else if (!send(task, e->shard, &s->exec, sizeof(*e) + length, ORDINARY, true))
		drop(task, t, e);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(u64 *ctx)
{
	struct thread *t = take_leaders_id(ctx[1]);
	struct task *task = t ? task_of(t->member.origin.task) : NULL;

	if (!t || !task || t->member.mode == MODE_LAUNCHER)
		return 0;
	struct event *e = &t->syscall.event;
	u64 now = bpf_ktime_get_ns();

	if (!e->start || e->op != OP_EXEC) {
		start_event(e, &t->member, OP_EXEC, CALL_EXECVE);
		e->start = now;
	}
	if (t->member.mode == MODE_ARMED && !task->first_pid)
		task->first_pid = t->member.origin.pid;
	t->member.mode = MODE_TRACED;
	t->member.private = gained_rights(&t->member, (void *)argument(ctx, 2));
	// The old address space is gone, and with it any path that could not be read on entry.
	if (!e->name || (e->name & NAME_PSEUDO)) {
		struct namer n = namer_of(task, t, SCRATCH_EXEC);
		struct mm_struct *mm = READ(current(), mm);
		e->name = name_file(&n, READ(mm, exe_file));
	}
	if (!t->member.private)
		read_rank(t);
	if (t->syscall.exec_closes)
		add(&task->counters[COUNTER_UNSEEN_CLOSES], t->syscall.exec_closes);
	t->syscall.exec_closes = 0;
	e->origin = t->member.origin;
	e->duration = now - e->start;
	emit_exec(task, t);
	e->start = 0;
	return 0;
}

#define WAIT_SIGNAL 0x7f

// emit_exit tells the collector of a killed process or a rank's end whatever the filters say: totals could not.
INLINE void emit_exit(struct task *task, struct thread *t, struct event *e)
{
	if (t->member.leads_rank)
		e->flags |= EVENT_ENDS_RANK;
	if (!t->member.leads_rank && !(e->arg & WAIT_SIGNAL)) {
		emit(task, t, e);
		return;
	}
	bool kept = is_kept(task, e);
	count_at_source(task, t, e, kept);
	if (!kept)
		e->flags |= EVENT_UNKEPT;
	if (send(task, e->shard, e, sizeof(*e), VITAL, true))
		return;
	if (kept)
		drop(task, t, e);
	else
		aggregate_event(task, t, e);
}

SEC("tp_btf/sched_process_exit")
int on_exit(void)
{
	u64 ids = bpf_get_current_pid_tgid();
	u32 tid = ids, tgid = ids >> 32;
	struct thread *t = find_thread(tid);

	if (!t)
		return 0;
	struct task *task = task_now(t);
	struct signal_struct *signal = READ(current(), signal);
	bool last = READ(signal, live.counter) == 0 && !bpf_map_delete_elem(&processes, &tgid);

	// User space is closing the task, and will read the thread's counters from its slot.
	if (!task)
		return 0;
	if (t->fault.event.start)
		finish_fault(t);
	if (last && t->member.mode == MODE_TRACED) {
		sweep(task, t, &(struct sweep){.call = CALL_EXIT, .scratch = SCRATCH_END, .last = ~0U});
		struct event *e = &t->syscall.event;
		start_event(e, &t->member, OP_EXIT, CALL_EXIT);
		e->start = bpf_ktime_get_ns();
		e->arg = READ(signal, group_exit_code) ?: READ(current(), exit_code);
		task->last_exit = e->start;
		if (t->member.origin.pid == task->first_pid && !task->first_ended) {
			task->first_status = e->arg;
			task->first_ended = true;
		}
		emit_exit(task, t, e);
		e->start = 0;
	}
	flush_thread(task, t);
	forget_thread(tid);
	return 0;
}
