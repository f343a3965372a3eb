// Where the state of followed threads is kept: in the slots of an array, found by a hash and, quicker, by hints.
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

GLOBAL int slot_of(u32 tid)
{
	u32 *slot = bpf_map_lookup_elem(&thread_slots, &tid);

	return slot ? *slot : MAX_THREADS;
}

INLINE struct thread *find_thread(u32 tid)
{
	struct thread_hint *hint = hint_of(tid);

	if (!hint || !hint->threads)
		return NULL;
	struct thread *t = thread_in(hint->slot);
	if (t && t->tid == tid)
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
	t->tid = tid;
	hint->slot = slot;
	__sync_fetch_and_add(&hint->threads, 1);
	return true;
}

// unbind_slot returns the slot that a thread had. Of two callers, only one gets it.
GLOBAL int unbind_slot(u32 tid)
{
	u32 slot = slot_of(tid);
	struct thread_hint *hint = hint_of(tid);
	struct thread *t = thread_in(slot);

	if (!hint || !t || bpf_map_delete_elem(&thread_slots, &tid))
		return MAX_THREADS;
	t->tid = 0;
	__sync_fetch_and_add(&hint->threads, -1);
	return slot;
}

INLINE void free_slot(u32 slot)
{
	struct thread *t = thread_in(slot);

	if (!t)
		return;
	u64 *spare = bpf_map_lookup_elem(&spare_threads, &t->payer);
	if (spare)
		add(spare, 1);
	bpf_map_push_elem(&free_slots, &slot, BPF_ANY);
}

INLINE void forget_thread(u32 tid)
{
	free_slot(unbind_slot(tid));
}

// new_slot gives a thread a blank state, in place of any that it had. Racing callers may each take a user's last.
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
		t->payer = uid;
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

	if (t && task && t->origin.task == ctx[1]) {
		hand_in_counts(task, t);
		forget_thread(ctx[0]);
	}
	return 0;
}
