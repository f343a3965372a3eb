// The storage of thread state: an array of slots, found by thread id through a hash map, with hints as a fast path.
#pragma once

#include "maps.h"

INLINE struct thread_hint *hint_of(u32 tid)
{
	u32 index = tid % THREAD_HINTS;

	return bpf_map_lookup_elem(&thread_hints, &index);
}

INLINE struct thread *thread_in(u32 slot)
{
	return bpf_map_lookup_elem(&threads, &slot);
}

// slot_of returns a thread's slot, or MAX_THREADS if it is not followed.
GLOBAL int slot_of(u32 tid)
{
	u32 *slot = bpf_map_lookup_elem(&thread_slots, &tid);

	return slot ? *slot : MAX_THREADS;
}

// find_thread returns NULL for a thread that is not followed.
INLINE struct thread *find_thread(u32 tid)
{
	struct thread_hint *hint = hint_of(tid);

	if (!hint || !hint->threads)
		return NULL;
	struct thread *t = thread_in(hint->slot);
	if (t && t->member.tid == tid)
		return tid ? t : NULL;
	u32 slot = slot_of(tid);
	if (slot < MAX_THREADS)
		hint->slot = slot;
	return thread_in(slot);
}

INLINE struct thread *this_thread(void)
{
	return find_thread(current_tid());
}

GLOBAL int bind_slot(u32 tid, u32 slot)
{
	struct thread_hint *hint = hint_of(tid);
	struct thread *t = thread_in(slot);

	if (!hint || !t || bpf_map_update_elem(&thread_slots, &tid, &slot, BPF_NOEXIST))
		return false;
	t->member.tid = tid;
	hint->slot = slot;
	__sync_fetch_and_add(&hint->threads, 1);
	return true;
}

// unbind_slot returns the slot that a thread had, or MAX_THREADS. If two callers race, only one gets the slot.
GLOBAL int unbind_slot(u32 tid)
{
	u32 slot = slot_of(tid);
	struct thread_hint *hint = hint_of(tid);
	struct thread *t = thread_in(slot);

	if (!hint || !t || bpf_map_delete_elem(&thread_slots, &tid))
		return MAX_THREADS;
	t->member.tid = 0;
	__sync_fetch_and_add(&hint->threads, -1);
	return slot;
}

INLINE void free_slot(u32 slot)
{
	struct thread *t = thread_in(slot);

	if (!t)
		return;
	u64 *spare = bpf_map_lookup_elem(&spare_threads, &t->member.quota_uid);
	if (spare)
		add(spare, 1);
	bpf_map_push_elem(&free_slots, &slot, BPF_ANY);
}

INLINE void forget_thread(u32 tid)
{
	free_slot(unbind_slot(tid));
}

// new_slot gives a thread a zeroed state, replacing any that it had, and returns the slot or MAX_THREADS. Callers that
// race can together exceed the user's limit slightly.
GLOBAL int new_slot(u32 tid, u32 uid)
{
	static const struct thread blank;
	u32 slot;

	forget_thread(tid);
	u64 *spare = bpf_map_lookup_elem(&spare_threads, &uid);
	if ((spare && (s64)*spare <= 0) || bpf_map_pop_elem(&free_slots, &slot))
		return MAX_THREADS;
	bpf_map_update_elem(&threads, &slot, &blank, BPF_ANY);
	struct thread *t = thread_in(slot);
	if (t && spare) {
		t->member.quota_uid = uid;
		add(spare, -1);
	}
	if (bind_slot(tid, slot))
		return slot;
	free_slot(slot);
	return MAX_THREADS;
}

// forget is run by user space for a thread whose task has closed. It takes the thread's id and the task.
SEC("raw_tp")
int forget(u64 *ctx)
{
	struct thread *t = find_thread(ctx[0]);
	struct task *task = task_in_slot(ctx[1]);

	if (t && task && t->member.origin.task == ctx[1]) {
		add_to_task_counters(task, &t->output);
		forget_thread(ctx[0]);
	}
	return 0;
}
