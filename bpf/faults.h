// Page faults on mapped files. Where the kernel allows it the loader uses fentry, which sees every fault and its
// duration. Otherwise it uses the filemap tracepoints, which see only faults that the page cache serves, and
// fault_times.h finds out how long those took.
#pragma once

#include "fault_times.h"

#define FAULT_FLAG_WRITE (1 << 0)
#define FAULT_FLAG_TRIED (1 << 5)
#define VM_FAULT_SIGBUS 0x2
#define VM_FAULT_MAJOR 0x4
#define VM_FAULT_RETRY 0x400

SEC("fentry/handle_mm_fault")
int on_fault_entry(u64 *ctx)
{
	struct vm_area_struct *vma = (void *)argument(ctx, 0);
	struct file *file = READ(vma, vm_file);
	struct thread *t = file ? this_thread() : NULL;
	struct task *task = t && t->member.mode == MODE_TRACED ? task_of(t->member.origin.task) : NULL;
	u32 flags = ctx[2];

	// A fault that had to wait for storage is tried a second time, and is still one fault.
	if (!t || !task || (t->fault.event.start && (flags & FAULT_FLAG_TRIED)))
		return 0;
	struct event *e = &t->fault.event;
	struct namer n = namer_of(task, t, SCRATCH_FAULT);

	start_event(e, &t->member, OP_FAULT, CALL_PAGE_FAULT);
	e->name = name_path(&n, (u64)visible_path(file));
	e->offset = mapped_offset(vma, ctx[1] & ~((u64)page_size - 1));
	e->size = page_size;
	e->arg = flags & FAULT_FLAG_WRITE ? FAULT_WRITE : 0;
	e->storage = storage_read();
	e->start = bpf_ktime_get_ns();
	return 0;
}

// save_attempt saves what an attempt that must be retried has done. The retry can look like a new fault: after a
// signal, or after an attempt under the mapping's own lock.
INLINE void save_attempt(struct fault_state *fault)
{
	struct event *e = &fault->event;
	s64 now = storage_read();

	if (now == e->storage && !(e->arg & FAULT_MAJOR))
		return;
	if (fault->retry_name != e->name)
		fault->retry_storage = fault->retry_arg = 0;
	fault->retry_name = e->name;
	fault->retry_arg |= e->arg;
	fault->retry_storage += now - e->storage;
	e->storage = now;
}

SEC("fexit/handle_mm_fault")
int on_fault_exit(u64 *ctx)
{
	struct thread *t = this_thread();
	u32 outcome = ctx[4];

	if (!t || !t->fault.event.start)
		return 0;
	struct event *e = &t->fault.event;
	if (outcome & VM_FAULT_MAJOR)
		e->arg |= FAULT_MAJOR;
	if (outcome & VM_FAULT_RETRY) {
		save_attempt(&t->fault);
		return 0;
	}
	// The kernel counts a fault that was tried again as major too. Lustre shows it in no other way.
	if ((u32)ctx[2] & FAULT_FLAG_TRIED)
		e->arg |= FAULT_MAJOR;
	e->duration = bpf_ktime_get_ns() - e->start;
	if (e->storage != NONE)
		e->storage = storage_read() - e->storage;
	if (t->fault.retry_name == e->name) {
		e->storage += t->fault.retry_storage;
		e->arg |= t->fault.retry_arg & FAULT_MAJOR;
		t->fault.retry_storage = t->fault.retry_arg = 0;
	}
	if (outcome & VM_FAULT_SIGBUS)
		e->error = EFAULT;
	emit(task_of(e->origin.task), t, e);
	e->start = 0;
	return 0;
}

struct bpf_iter_task_vma {
	u64 opaque;
};

extern int bpf_iter_task_vma_new(struct bpf_iter_task_vma *it, struct task_struct *task, u64 address) __ksym;
extern struct vm_area_struct *bpf_iter_task_vma_next(struct bpf_iter_task_vma *it) __ksym;
extern void bpf_iter_task_vma_destroy(struct bpf_iter_task_vma *it) __ksym;

// mapped_file finds the file through which the running process maps a page cache.
GLOBAL u64 mapped_file(u64 mapping)
{
	struct bpf_iter_task_vma iterator;
	struct vm_area_struct *vma;
	u64 found = 0;

	bpf_iter_task_vma_new(&iterator, bpf_get_current_task_btf(), 0);
	while (!found && (vma = bpf_iter_task_vma_next(&iterator))) {
		struct file *file = READ(vma, vm_file);
		if ((u64)READ(file, f_mapping) == mapping)
			found = (u64)file;
	}
	bpf_iter_task_vma_destroy(&iterator);
	return found;
}

GLOBAL int emit_cache_fault(u64 mapping, u64 first, u64 last, u32 call)
{
	struct thread *t = this_thread();
	struct task *task = t && t->member.mode == MODE_TRACED ? task_of(t->member.origin.task) : NULL;

	if (!t || !task)
		return 0;
	bool timed = task->settings.times_faults;
	if (timed && !is_new_fault(t, call, first * page_size))
		return 0;
	struct namer n = namer_of(task, t, call == CALL_PAGE_FAULT ? SCRATCH_FAULT : SCRATCH_FAULT_AROUND);
	struct inode *inode = READ((struct address_space *)mapping, host);
	u64 key = mix(mix(n.salt, mapping), READ(inode, i_ino) ^ (u64)READ(inode, i_generation) << 32);
	struct known_name *slot = known_slot(key);
	struct event *e = &t->fault.event;

	if (!slot)
		return 0;
	start_event(e, &t->member, OP_FAULT, call);
	if (timed)
		start_clock(t);
	e->name = cached_name(slot, key);
	if (!e->name) {
		struct file *file = (void *)mapped_file(mapping);
		e->name = file ? name_path(&n, (u64)visible_path(file)) : 0;
		if (e->name && !n.private)
			cache_name(slot, key, e->name);
	}
	e->offset = first * page_size;
	e->size = (last - first + 1) * page_size;
	if (!timed) {
		e->start = bpf_ktime_get_ns();
		emit(task, t, e);
		e->start = 0;
	} else if (call == CALL_FAULT_AROUND) {
		// Only a read maps pages around it, and its tracepoint comes once they are mapped.
		e->arg = 0;
		note_mapped(t);
	}
	return 0;
}

SEC("tp_btf/mm_filemap_fault")
int on_cache_fault(u64 *ctx)
{
	emit_cache_fault(argument(ctx, 0), ctx[1], ctx[1], CALL_PAGE_FAULT);
	return 0;
}

// Fault-around: a fault on a cached page maps the neighbouring pages too.
SEC("tp_btf/mm_filemap_map_pages")
int on_fault_around(u64 *ctx)
{
	emit_cache_fault(argument(ctx, 0), ctx[1], ctx[2], CALL_FAULT_AROUND);
	return 0;
}
