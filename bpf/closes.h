// Files that are closed without close: by close_range, exec and exit.
#pragma once

#include "files.h"
#include "membership.h"

#define MAX_DESCRIPTOR_WORDS 1024

// A scan of the descriptors from first to last.
struct sweep {
	u32 first, last;
	u32 found;
	u8 call;
	u8 scratch;
	bool marked_only; // only descriptors that close on exec
	bool count_only;
};

GLOBAL int sweep_descriptor(struct task *task, struct thread *t, struct sweep *s, u32 fd)
{
	if (!task || !t || !s || fd < s->first || fd > s->last)
		return 0;
	struct file *file = file_of(fd);
	if (!file || is_ignored(task, file))
		return 0;
	struct namer n = namer_of(task, t, s->scratch);
	struct event *e = &t->fault.event; // borrowed to save stack; no fault is in progress here

	start_event(e, &t->member, OP_CLOSE, s->call);
	e->name = name_file(&n, file);
	s->found += is_wanted(task, e->name);
	if (!s->count_only) {
		e->start = bpf_ktime_get_ns();
		emit(task, t, e);
		e->start = 0;
	}
	return 0;
}

// sweep_word scans 64 descriptors, and reports whether more may follow.
GLOBAL int sweep_word(struct task *task, struct thread *t, struct sweep *s, u32 word)
{
	struct files_struct *files = READ(current(), files);
	struct fdtable *table = READ(files, fdt);

	if (!s || word * 64 >= READ(table, max_fds) || word * 64 > s->last)
		return false;
	u64 open = peek64(READ(table, open_fds) + word);
	if (s->marked_only)
		open &= peek64(READ(table, close_on_exec) + word);
#pragma nounroll
	for (u32 bit = 0; bit < 64 && open >> bit; bit++)
		sweep_descriptor(task, t, s, word * 64 + bit);
	return true;
}

// sweep reports a close for each open file in a range of descriptors.
GLOBAL int sweep(struct task *task, struct thread *t, struct sweep *s)
{
	if (!task || !s)
		return 0;
#pragma nounroll
	for (u32 word = 0; word < MAX_DESCRIPTOR_WORDS; word++)
		if (!sweep_word(task, t, s, word))
			return 0;
	struct files_struct *files = READ(current(), files);
	struct fdtable *table = READ(files, fdt);
	if (READ(table, max_fds) > MAX_DESCRIPTOR_WORDS * 64)
		add(&task->counters[COUNTER_UNSEEN_CLOSES], 1);
	return 0;
}

// count_exec_closes counts the files that a successful exec will close. on_exec reports them as unseen, unless one of
// the optional programs below has recorded them.
INLINE void count_exec_closes(struct task *task, struct thread *t)
{
	struct sweep s = {.scratch = SCRATCH_ENTER, .last = ~0U, .marked_only = true, .count_only = true};

	if (t->member.mode == MODE_TRACED)
		sweep(task, t, &s);
	t->syscall.exec_closes = s.found;
}

INLINE int close_for_exec(void)
{
	struct thread *t = this_thread();
	struct task *task = traced_task(t);

	if (t && task) {
		struct sweep s = {
			.call = t->syscall.event.call, .scratch = SCRATCH_EXEC_CLOSE, .last = ~0U, .marked_only = true};
		sweep(task, t, &s);
		t->syscall.exec_closes = 0;
	}
	return 0;
}

// The loader attaches one of these two. Both run once an exec can no longer fail, and before it changes the thread's
// id. The first needs Linux 6.10.
SEC("tp_btf/sched_prepare_exec")
int on_prepare_exec(void)
{
	return close_for_exec();
}

SEC("fentry/begin_new_exec")
int on_begin_exec(void)
{
	return close_for_exec();
}
