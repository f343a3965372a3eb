// The arguments of the system call that a thread is in.
#pragma once

#include "files.h"
#include "userdata.h"

// These read an argument by its role in the call_spec. args[0] stays 0, and serves for roles that a call does not have.
#define ARG(call, role) ((call)->args[(call)->spec.role % 8])
#define WIDE_ARG(call, role) ((call)->spec.role ? (s64)(ARG(call, role) | ARG(call, role##_high) << 32) : NONE)
#define FOLDER_ARG(call, role) ((call)->spec.role ? (s32)ARG(call, role) : AT_FDCWD)

// name_paths names the call's path arguments. It runs on entry, so that a call that hangs has a name, and again on exit
// if a path could not be read or sent then.
GLOBAL int name_paths(struct task *task, struct thread *t, u32 scratch)
{
	if (!task || !t)
		return 0;
	struct syscall_state *call = &t->syscall;
	struct namer n = namer_of(task, t, scratch);
	struct event *e = &call->event;

	n.fresh = true;
	n.tentative = e->op == OP_OPEN && scratch == SCRATCH_ENTER;
	if (!e->name)
		e->name = name_text(&n, FOLDER_ARG(call, fd), ARG(call, path), false);
	if (!e->name2 && call->spec.path2)
		e->name2 =
			name_text(&n, e->op == OP_SYMLINK ? NO_FOLDER : FOLDER_ARG(call, fd2), ARG(call, path2), false);
	call->path_pending = e->name == NAME_UNREADABLE || e->name2 == NAME_UNREADABLE;
	if (e->name == NAME_UNREADABLE)
		e->name = 0;
	if (e->name2 == NAME_UNREADABLE)
		e->name2 = 0;
	return 0;
}
