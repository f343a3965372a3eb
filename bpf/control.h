// Run-time control: a traced program sends a command by calling access() on a path below /dev/null, where no file can
// exist.
#pragma once

#include "arguments.h"

#define CONTROL_PREFIX "/dev/null/iotrace/"
#define CONTROL_PREFIX_LENGTH (sizeof(CONTROL_PREFIX) - 1)
#define MAX_MARK 256
#define SIGWINCH 28

// The arg of a mark event. The values are the same as tracelog's.
enum mark_kind {
	MARK_TEXT,
	MARK_PAUSE,
	MARK_RESUME,
	MARK_DUMP
};

// handle_control examines an access call that failed with ENOTDIR. If it is a command, it carries it out and returns
// true.
GLOBAL int handle_control(struct task *task, struct thread *t)
{
	struct scratch *s = scratch_of(SCRATCH_EXIT);

	if (!task || !t || !s)
		return false;
	struct event *e = &s->exec.event;
	char *text = s->exec.text;
	const char *command = text + CONTROL_PREFIX_LENGTH;
	long length = bpf_probe_read_user_str(text, CONTROL_PREFIX_LENGTH + sizeof("resume") + 1,
					      (void *)ARG(&t->syscall, path));
	if (length <= (long)CONTROL_PREFIX_LENGTH || !HAS_PREFIX(text, CONTROL_PREFIX))
		return false;

	start_event(e, &t->member, OP_MARK, 0);
	e->start = t->syscall.event.start;
	length = 0;
	if (EQUALS(command, "pause")) {
		e->arg = MARK_PAUSE;
		task->paused = true;
	} else if (EQUALS(command, "resume")) {
		e->arg = MARK_RESUME;
		task->paused = false;
	} else if (EQUALS(command, "dump")) {
		e->arg = MARK_DUMP;
	} else if (HAS_PREFIX(command, "mark/") && !t->member.private) {
		e->arg = MARK_TEXT;
		const void *mark = (void *)ARG(&t->syscall, path) + CONTROL_PREFIX_LENGTH + sizeof("mark/") - 1;
		length = bpf_probe_read_user_str(text, MAX_MARK + 2, mark) - 1;
		if (length > MAX_MARK)
			e->flags |= EVENT_TEXT_CUT;
	} else if (EQUALS(command, "ping")) {
		// A signal is the only reply that we can give. This one is ignored unless the program handles it.
		bpf_send_signal_thread(SIGWINCH);
		return true;
	} else {
		return false;
	}
	u64 size = length < 0 ? 0 : length;
	barrier_var(size);
	if (size > MAX_MARK)
		size = MAX_MARK;
	t->output.events++;
	if (!send(task, e->shard, &s->exec, sizeof(*e) + size, VITAL, true))
		extend_gap(&t->output.gap, 1, e->start, e->start);
	return true;
}
