// A program steers its own trace by calling access() on a path below /dev/null, where no file can be.
#pragma once

#include "arguments.h"

#define CONTROL_PREFIX "/dev/null/iotrace/"
#define CONTROL_PREFIX_LENGTH (sizeof(CONTROL_PREFIX) - 1)
#define MAX_MARK 256
#define SIGWINCH 28

// In a mark's arg. The same values as tracelog's.
enum mark_kind {
	MARK_TEXT,
	MARK_PAUSE,
	MARK_RESUME,
	MARK_DUMP
};

// obey_control takes a finished access call that failed with ENOTDIR, and reports whether it was a command.
GLOBAL int obey_control(struct task *task, struct thread *t)
{
	struct scratch *s = scratch_of(SCRATCH_EXIT);

	if (!task || !t || !s)
		return false;
	struct event *e = &s->exec.event;
	char *text = s->exec.text;
	const char *command = text + CONTROL_PREFIX_LENGTH;
	long length = bpf_probe_read_user_str(text, CONTROL_PREFIX_LENGTH + sizeof("resume") + 1, (void *)ARG(t, path));
	if (length <= (long)CONTROL_PREFIX_LENGTH || !HAS_PREFIX(text, CONTROL_PREFIX))
		return false;

	start_event(e, t, OP_MARK, 0);
	e->start = t->call.start;
	length = 0;
	if (EQUALS(command, "pause")) {
		e->arg = MARK_PAUSE;
		task->paused = true;
	} else if (EQUALS(command, "resume")) {
		e->arg = MARK_RESUME;
		task->paused = false;
	} else if (EQUALS(command, "dump")) {
		e->arg = MARK_DUMP;
	} else if (HAS_PREFIX(command, "mark/") && !t->private) {
		e->arg = MARK_TEXT;
		length = bpf_probe_read_user_str(text, MAX_MARK + 2, (void *)ARG(t, path) + CONTROL_PREFIX_LENGTH + 5) -
			 1;
		if (length > MAX_MARK)
			e->flags |= EVENT_TEXT_CUT;
	} else if (EQUALS(command, "ping")) {
		// The only answer that a program can get. Unless it asks for this signal, it is ignored.
		bpf_send_signal_thread(SIGWINCH);
		return true;
	} else {
		return false;
	}
	u64 size = length < 0 ? 0 : length;
	barrier_var(size);
	if (size > MAX_MARK)
		size = MAX_MARK;
	t->events++;
	if (!send(task, e->shard, &s->exec, sizeof(*e) + size, VITAL, true))
		widen_gap(&t->gap, 1, e->start, e->start);
	return true;
}
