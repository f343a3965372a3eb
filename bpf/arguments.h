// The arguments of the system call that a thread is in.
#pragma once

#include "files.h"
#include "userdata.h"

// args[0] stays 0, for the arguments that a call does not have.
#define ARG(t, role) ((t)->args[(t)->spec.role % 8])
#define WIDE_ARG(t, role) ((t)->spec.role ? (s64)(ARG(t, role) | ARG(t, role##_high) << 32) : NONE)
#define FOLDER_ARG(t, role) ((t)->spec.role ? (s32)ARG(t, role) : AT_FDCWD)

// name_paths runs on entry, so that a call that hangs has a name, and again on exit if a page was not in memory.
GLOBAL int name_paths(struct task *task, struct thread *t, u32 scratch)
{
	if (!task || !t)
		return 0;
	struct namer n = namer_of(task, t, scratch);
	struct event *e = &t->call;

	n.fresh = true;
	n.tentative = e->op == OP_OPEN && scratch == SCRATCH_ENTER;
	if (!e->name)
		e->name = name_text(&n, FOLDER_ARG(t, fd), ARG(t, path), false);
	if (!e->name2 && t->spec.path2)
		e->name2 = name_text(&n, e->op == OP_SYMLINK ? NO_FOLDER : FOLDER_ARG(t, fd2), ARG(t, path2), false);
	t->path_pending = e->name == NAME_UNREADABLE || e->name2 == NAME_UNREADABLE;
	if (e->name == NAME_UNREADABLE)
		e->name = 0;
	if (e->name2 == NAME_UNREADABLE)
		e->name2 = 0;
	return 0;
}
