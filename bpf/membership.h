// Which threads are traced, and as which task: by adoption, by descent and by cgroup.
#pragma once

#include "mounts.h"
#include "threads.h"

#define MAX_GROUP_THREADS 1024
#define MAX_CGROUP_DEPTH 4

INLINE void enter_task(struct task *task, struct thread *t, u32 serial, enum mode mode)
{
	t->member.origin.task = serial;
	t->member.mode = mode;
	t->view.known = false;
	// Round robin spreads a few threads over the rings better than a hash. A race only makes two share a ring.
	t->member.shard = (serial + task->threads_started++) % task->settings.ring_count;
}

// add_thread starts following a thread. A failure is counted, and returns NULL.
INLINE struct thread *add_thread(struct task *task, struct task_struct *thread)
{
	u32 tid = READ(thread, pid), tgid = READ(thread, tgid), serial = task->serial;
	struct thread *t = thread_in(new_slot(tid, task->settings.uid));

	if (!t) {
		add(&task->counters[COUNTER_UNTRACED_THREADS], 1);
		return NULL;
	}
	bpf_map_update_elem(&processes, &tgid, &serial, BPF_ANY);
	t->member.origin.rank = NONE;
	for (int i = 0; i < RANK_VARIABLES; i++)
		t->member.launcher_ranks[i] = NONE;
	t->member.origin.pid = pid_at(READ(thread, group_leader), pid_level);
	t->member.origin.tid = pid_at(thread, pid_level);
	return t;
}

// apply_move moves the running thread to the task that hand_over chose, after flushing what it holds for the old one.
GLOBAL int apply_move(struct thread *t)
{
	if (!t)
		return 0;
	u64 move = t->member.pending_move;
	struct task *old = task_of(t->member.origin.task), *new = task_of(move);

	t->member.pending_move = 0;
	if (!new)
		return 0;
	if (old)
		flush_thread(old, t);
	enter_task(new, t, move, move >> 32);
	return 0;
}

// task_now applies any pending move and returns the running thread's task. Call it only between two operations.
INLINE struct task *task_now(struct thread *t)
{
	if (t->member.pending_move)
		apply_move(t);
	return task_of(t->member.origin.task);
}

// traced_task is task_now for operations that only a fully traced thread reports.
INLINE struct task *traced_task(struct thread *t)
{
	struct task *task = t ? task_now(t) : NULL;

	return task && t->member.mode == MODE_TRACED ? task : NULL;
}

// hand_over asks a thread to move to another task. The process is counted as handed over now, not when the move is
// applied, because its main thread may never make another call.
INLINE void hand_over(struct member *m, u32 serial, u32 mode)
{
	struct task *old = task_of(m->origin.task);

	if (old && !m->pending_move && m->origin.pid == m->origin.tid)
		add(&old->counters[COUNTER_HANDED_OVER], 1);
	m->pending_move = (u64)mode << 32 | serial;
}

// HAS_OTHER_RIGHTS reports whether the effective user is not uid, or the effective group is not the real one.
#define HAS_OTHER_RIGHTS(cred, uid) (READ(cred, euid.val) != (uid) || READ(cred, egid.val) != READ(cred, gid.val))

// claim_thread makes the thread at address part of a task, and reports whether it could.
GLOBAL int claim_thread(u64 address, u32 serial, u32 mode)
{
	struct task_struct *thread = (void *)address;
	struct task *task = task_of(serial);
	u32 tid = READ(thread, pid);

	if (!task || (READ(thread, flags) & PF_EXITING))
		return false;
	struct thread *t = find_thread(tid);
	if (t && task_of(t->member.origin.task)) {
		if (t->member.origin.task != serial)
			hand_over(&t->member, serial, mode);
		return true;
	}
	t = add_thread(task, thread);
	if (!t)
		return false;
	// A process that is still being launched is root for now, and will become the task's user.
	const struct cred *cred = READ(thread, cred);
	t->member.uid = task->settings.uid;
	t->member.private = mode == MODE_TRACED && t->member.uid &&
			    (READ(cred, uid.val) != t->member.uid || HAS_OTHER_RIGHTS(cred, t->member.uid));
	enter_task(task, t, serial, mode);
	if (READ(thread, flags) & PF_EXITING)
		forget_thread(tid);
	return true;
}

// claim_process claims every thread of a process, and returns how many it could.
GLOBAL int claim_process(u64 address, u32 serial, u32 mode)
{
	struct signal_struct *signal = READ((struct task_struct *)address, signal);
	struct list_head *head = &signal->thread_head, *node = head;
	int claimed = 0;

#pragma nounroll
	for (int i = 0; i < MAX_GROUP_THREADS; i++) {
		node = READ(node, next);
		if (!node || node == head)
			return claimed;
		claimed += claim_thread((u64)CONTAINER(node, struct task_struct, thread_node), serial, mode);
	}
	struct task *task = task_of(serial);
	if (task)
		add(&task->counters[COUNTER_UNTRACED_THREADS], READ(signal, live.counter) - MAX_GROUP_THREADS);
	return claimed;
}

// adopt is run by user space, not attached. Its arguments are a descriptor of /proc/PID, a task and a mode. Unlike a
// process id, the descriptor means the same process in every PID namespace and after the id is reused.
SEC("raw_tp")
int adopt(u64 *ctx)
{
	struct file *file = file_of(ctx[0]);
	struct pid *pid = READ(CONTAINER(READ(file, f_inode), struct proc_inode, vfs_inode), pid);
	struct hlist_node *link = READ(pid, tasks[0].first);
	struct task_struct *process = CONTAINER(link, struct task_struct, pid_links);
	struct task *task = task_of(ctx[1]);

	if (!link || !task)
		return 0;
	if (!task->launcher_root.mount)
		task->launcher_root = root_of(ctx[2] == MODE_LAUNCHER ? process : READ(process, real_parent));
	return claim_process((u64)process, ctx[1], ctx[2]);
}

// own_pid_level is run by user space to learn what pid_level must be.
SEC("raw_tp")
int own_pid_level(void)
{
	struct pid *pid = READ(current(), thread_pid);

	return READ(pid, level);
}

// claim_by_cgroup gives a thread, or its whole process, to the task that owns the cgroup or one above it.
GLOBAL int claim_by_cgroup(u64 cgroup_address, u64 address, u32 whole_process)
{
	struct cgroup *cgroup = (void *)cgroup_address;
	struct cgroup_root *root = READ(cgroup, root);
	struct cgroup_key key = {.hierarchy = READ(root, hierarchy_id)};
	u32 *serial = NULL;

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup && !serial; depth++) {
		struct kernfs_node *node = READ(cgroup, kn);
		struct cgroup_subsys_state *above = READ(cgroup, self.parent);
		key.inode = READ(node, id);
		serial = bpf_map_lookup_elem(&cgroups, &key);
		cgroup = above ? READ(above, cgroup) : NULL;
	}
	struct task *task = serial ? task_of(*serial) : NULL;
	if (!task || pid_at(READ((struct task_struct *)address, group_leader), pid_level) == task->settings.owner)
		return 0;
	if (whole_process)
		return claim_process(address, task->serial, MODE_TRACED);
	return claim_thread(address, task->serial, MODE_TRACED);
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(u64 *ctx)
{
	claim_by_cgroup(argument(ctx, 0), argument(ctx, 2), (u8)ctx[3]);
	return 0;
}

GLOBAL int emit_fork(struct task *task, struct thread *parent, u32 child)
{
	struct event e;

	if (!parent)
		return 0;
	start_event(&e, &parent->member, OP_FORK, CALL_CLONE);
	e.start = bpf_ktime_get_ns();
	e.arg = child;
	return emit(task, parent, &e);
}

// inherit makes a new thread or process part of its parent's task.
INLINE void inherit(struct task *task, struct thread *parent, struct task_struct *child, bool same_process)
{
	enum mode mode = parent->member.mode;

	if (!same_process && mode == MODE_ARMED)
		return;
	if (!same_process && mode == MODE_LAUNCHER)
		mode = MODE_ARMED;
	struct thread *t = add_thread(task, child);
	if (!t)
		return;
	t->member.origin.rank = parent->member.origin.rank;
	__builtin_memcpy(t->member.launcher_ranks, parent->member.launcher_ranks, sizeof(t->member.launcher_ranks));
	t->member.leads_rank = same_process && parent->member.leads_rank;
	t->syscall.compat = parent->syscall.compat;
	t->member.uid = parent->member.uid;
	t->member.private = parent->member.private;
	// A launcher's exec is not seen. If it gained rights by one, its children must be private too.
	if (mode == MODE_ARMED && !same_process && t->member.uid) {
		const struct cred *cred = READ(child, cred);
		t->member.private = HAS_OTHER_RIGHTS(cred, t->member.uid);
	}
	t->view.root = parent->view.root;
	t->view.mounts = parent->view.mounts;
	enter_task(task, t, parent->member.origin.task, mode);
	if (!same_process && mode == MODE_TRACED)
		emit_fork(task, parent, t->member.origin.pid);
}

// Unlike sched_process_fork, this also fires for io_uring's threads.
SEC("tp_btf/task_newtask")
int on_new_thread(u64 *ctx)
{
	struct task_struct *child = (void *)argument(ctx, 0);
	struct thread *parent = this_thread();
	struct task *task = parent ? task_now(parent) : NULL;
	u64 flags = ctx[1];

	if (parent && task)
		inherit(task, parent, child, flags & CLONE_THREAD);
	if (flags & CLONE_INTO_CGROUP) {
		struct css_set *set = READ(child, cgroups);
		claim_by_cgroup((u64)READ(set, dfl_cgrp), (u64)child, false);
	}
	return 0;
}
