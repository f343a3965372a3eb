// The time of page faults, on kernels without fentry. No tracepoint marks the end of a fault. So its event is held, and
// is lengthened whenever the thread is seen to be still in it: when its page is mapped, and when it wakes from a wait.
//
// Mapping is not always the end: a write may then wait for dirty pages to be written back. And a fault whose page
// another thread has mapped meanwhile maps nothing. So the event is sent at the thread's next fault, traced call or
// exit.
#pragma once

#include "files.h"
#include "membership.h"

// The flags in a fault event's arg.
#define FAULT_WRITE 1
#define FAULT_MAJOR 2
#define FAULT_ANY_ACCESS 4 // it is not known whether it was a write

#define X86_FAULT_PRESENT 1
#define X86_FAULT_WRITE 2
#define VM_SHARED 0x8
#define NO_SYSCALL (~0U)

// site_of tells one fault of a thread from the next, unless both come from the same instruction.
INLINE u64 site_of(struct task_struct *thread)
{
	const void *regs = (void *)bpf_task_pt_regs(thread);
	u64 words[4];

	user_registers(regs, words);
	return mix(mix(syscall_number(regs), words[0]), words[1]);
}

INLINE u64 current_site(void)
{
	return site_of(bpf_get_current_task_btf());
}

// finish_fault sends the fault that a thread holds. One without a time never got its page, or awaits a retry that did
// not come, and is discarded.
GLOBAL int finish_fault(struct thread *t)
{
	if (!t)
		return 0;
	struct event *e = &t->fault.event;

	if (e->start && e->duration)
		emit(task_of(e->origin.task), e->origin.task == t->member.origin.task ? t : NULL, e);
	e->start = 0;
	return 0;
}

INLINE void note_start(struct fault_start *start, u32 access)
{
	start->time = bpf_ktime_get_ns();
	start->site = current_site();
	start->storage = storage_read();
	start->sleeps = sleeps_of(current());
	start->access = access;
}

// start_clock dates a new event from the start of its fault, or from now if that was not seen.
GLOBAL int start_clock(struct thread *t)
{
	if (!t)
		return 0;
	struct fault_state *fault = &t->fault;

	if (!fault->start.time || fault->start.site != current_site())
		note_start(&fault->start, FAULT_ANY_ACCESS);
	fault->event.start = fault->start.time;
	fault->event.arg = fault->start.access;
	fault->start.time = 0;
	fault->mapped = false;
	return 0;
}

// note_progress lengthens a thread's fault up to now.
GLOBAL int note_progress(struct thread *t, u64 address)
{
	struct task_struct *thread = (void *)address;

	if (!t)
		return 0;
	struct fault_start *start = &t->fault.start;
	struct event *e = &t->fault.event;

	e->duration = bpf_ktime_get_ns() - e->start ?: 1;
	if (start->storage != NONE)
		e->storage = storage_read_by(thread) - start->storage;
	if (e->storage > 0 || (sleeps_of(thread) != start->sleeps && !t->fault.mapped))
		e->arg |= FAULT_MAJOR;
	start->sleeps = sleeps_of(thread);
	return 0;
}

// is_new_fault reports whether a filemap tracepoint begins an event, and if so first sends the one that is held.
GLOBAL int is_new_fault(struct thread *t, u32 call, s64 offset)
{
	if (!t)
		return false;
	struct fault_state *fault = &t->fault;
	struct event *e = &fault->event;

	// A fault that has waited is tried again, and then usually gets its page along with those around it.
	if (call == CALL_FAULT_AROUND && fault->just_finished) {
		fault->just_finished = false;
		return false;
	}
	bool continues = call == CALL_PAGE_FAULT && e->start && offset >= e->offset && offset < e->offset + e->size &&
			 fault->start.site == current_site();
	if (continues && e->call == CALL_FAULT_AROUND) {
		// The pages around it were cached, but its own was not.
		e->call = CALL_PAGE_FAULT;
		e->offset = offset;
		e->size = page_size;
		e->duration = fault->mapped = 0;
		return false;
	}
	if (continues && !fault->mapped) {
		e->arg |= FAULT_MAJOR;
		return false;
	}
	finish_fault(t);
	return true;
}

// note_mapped records that the running thread's fault has mapped pages. If a system call made the fault, it is sent at
// once, or it would be lengthened by whatever else that call waits for.
GLOBAL int note_mapped(struct thread *t)
{
	if (!t)
		return 0;
	note_progress(t, (u64)current());
	t->fault.mapped = true;
	if (syscall_number((void *)bpf_task_pt_regs(bpf_get_current_task_btf())) != NO_SYSCALL)
		finish_fault(t);
	return 0;
}

// This tracepoint fires whenever the number of a process's mapped pages changes.
SEC("tp_btf/rss_stat")
int on_pages_mapped(void)
{
	struct thread *t = this_thread();

	if (!t)
		return 0;
	struct fault_state *fault = &t->fault;

	fault->just_finished = false;
	// To find memory for its page, a fault may first have to unmap others.
	if (!fault->event.start || fault->mapped || (READ(current(), flags) & PF_MEMALLOC))
		return 0;
	if (fault->start.site != current_site())
		return finish_fault(t);
	fault->just_finished = true;
	return note_mapped(t);
}

SEC("tp_btf/sched_switch")
int on_switch(u64 *ctx)
{
	struct task_struct *next = (void *)ctx[2];
	struct thread *t = find_thread(next->pid);

	if (!t || !t->fault.event.start || (u32)next->nvcsw == t->fault.start.sleeps)
		return 0;
	if (site_of(next) == t->fault.start.site)
		note_progress(t, argument(ctx, 2));
	else
		t->fault.start.site = 0; // it has gone on, even if it comes back to that instruction
	return 0;
}

// begin_write_fault begins the event of a write to a page that is mapped, but only for reading. The page cache has no
// part in that, but the file system must allow it, and may make it wait.
GLOBAL int begin_write_fault(struct task *task, struct thread *t, u64 address)
{
	struct vm_area_struct *vma = (void *)mapping_at(address);
	struct file *file = READ(vma, vm_file);

	if (!task || !t || !file || !(READ(vma, vm_flags) & VM_SHARED))
		return 0;
	struct namer n = namer_of(task, t, SCRATCH_USER_FAULT);
	struct event *e = &t->fault.event;

	start_event(e, &t->member, OP_FAULT, CALL_PAGE_FAULT);
	e->name = name_path(&n, (u64)visible_path(file));
	e->offset = mapped_offset(vma, address & ~((u64)page_size - 1));
	e->size = page_size;
	start_clock(t);
	return note_mapped(t);
}

// Only x86 has this tracepoint. Without it a fault is timed from when it asks the page cache.
SEC("tp_btf/page_fault_user")
int on_user_fault(u64 *ctx)
{
	struct thread *t = this_thread();
	struct task *task = t && t->member.mode == MODE_TRACED ? task_of(t->member.origin.task) : NULL;
	u64 cause = ctx[2];

	if (!t || !task)
		return 0;
	if (t->fault.event.start)
		finish_fault(t);
	note_start(&t->fault.start, cause & X86_FAULT_WRITE ? FAULT_WRITE : 0);
	if ((cause & X86_FAULT_WRITE) && (cause & X86_FAULT_PRESENT))
		begin_write_fault(task, t, ctx[0]);
	return 0;
}
