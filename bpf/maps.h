// The maps, and the constants that user space sets before loading. All are preallocated and of fixed size.
#pragma once

#include "kernel.h"
#include "thread_state.h"

#define MAX_TASKS 2048
#define MAX_THREADS 16384
#define THREAD_HINTS 65536
#define MAX_SYSCALL 512
#define KNOWN_NAMES (1 << 17)
#define MUTED_NAMES 16384
#define TEXT_MAX 4096
#define COMPONENT_MAX 256

// Indexed by system call number: first the native calls, then the 32-bit ones.
const volatile struct call_spec call_specs[2][MAX_SYSCALL];
// The nesting depth of the collector's PID namespace.
const volatile u32 pid_level;
const volatile u32 page_size;

#define MAP(name, kind, key_type, value_type, size, flags) \
	struct {                                           \
		__uint(type, BPF_MAP_TYPE_##kind);         \
		__type(key, key_type);                     \
		__type(value, value_type);                 \
		__uint(max_entries, size);                 \
		__uint(map_flags, flags);                  \
	} name SEC(".maps")

// A slot in the cache of names that were already sent; a collision overwrites it. Writers can race, so check holds the
// key XORed with the name, and a half-written slot matches no key.
struct known_name {
	u64 check, name;
};

// A summary of the thread ids that share their low bits. It answers most lookups without the helper call that a hash
// map needs.
struct thread_hint {
	u32 threads; // how many are followed
	u32 slot;    // of the thread that was looked up last
};

// The programs that batch their events. One can preempt another on the same processor, so each has its own batch.
enum lane {
	LANE_SYSCALLS,
	LANE_URING,
	LANE_COUNT
};

// The users of scratch space, which holds what does not fit on the stack. One program can preempt another on the same
// processor, so each has its own.
enum scratch_owner {
	SCRATCH_ENTER,
	SCRATCH_EXIT,
	SCRATCH_EXEC,
	SCRATCH_EXEC_CLOSE,
	SCRATCH_END,
	SCRATCH_SUBMIT,
	SCRATCH_COMPLETE,
	SCRATCH_AIO_COMPLETE,
	SCRATCH_FAULT,
	SCRATCH_FAULT_AROUND,
	SCRATCH_USER_FAULT,
	SCRATCH_COUNT
};

// The state of a walk from a file up to the root folder.
struct walk {
	u64 dentry, mount;
	u64 root_dentry, root_mount;
	u64 hash;
	u32 length;
	u16 below_mount;
	u8 flags;
	bool crossed;
};

struct scratch {
	union {
		struct {
			struct name_head head;
			char text[TEXT_MAX + COMPONENT_MAX];
		} name;
		struct {
			struct event event;
			char text[TEXT_MAX];
		} exec;
	};
	struct request request;
	struct event finished; // a request that is being reported
	struct walk walk;
	u64 opened_as; // the argument of the open whose file is being named, or 0
};

MAP(tasks, ARRAY, u32, struct task, MAX_TASKS, BPF_F_MMAPABLE);
// BPF_F_MMAPABLE aligns an array to a page, so that no two threads or processors share a cache line.
MAP(threads, ARRAY, u32, struct thread, MAX_THREADS, BPF_F_MMAPABLE);
MAP(thread_slots, HASH, u32, u32, MAX_THREADS, 0);
// How many more threads each user may have followed. A user without an entry has no limit.
MAP(spare_threads, HASH, u32, u64, MAX_TASKS, 0);
MAP(thread_hints, ARRAY, u32, struct thread_hint, THREAD_HINTS, 0);
// The loader sizes this to LANE_COUNT for each processor.
MAP(batches, ARRAY, u32, struct batch, 1, BPF_F_MMAPABLE);
// A process's entry is deleted when its last thread exits. The thread whose delete succeeds reports the exit.
MAP(processes, HASH, u32, u32, MAX_THREADS, 0);
MAP(requests, HASH, u64, struct request, 16384, 0);
MAP(cgroups, HASH, struct cgroup_key, u32, 4 * MAX_TASKS, 0);
MAP(known_names, ARRAY, u32, struct known_name, KNOWN_NAMES, 0);
// Names that a task's path filter rejects, XORed with its serial. After a collision their events are sent again, and
// user space filters them.
MAP(muted, ARRAY, u32, u64, MUTED_NAMES, 0);
// Counters that found no room in the ring.
MAP(spill, HASH, struct file_counter_key, struct counts, 65536, 0);
MAP(unattributed, ARRAY, u32, struct unattributed, MAX_TASKS, 0);
MAP(scratches, PERCPU_ARRAY, u32, struct scratch, SCRATCH_COUNT, 0);

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__type(value, u32);
	__uint(max_entries, MAX_THREADS);
} free_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, u32);
	__uint(max_entries, 4096);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, 65536);
		});
} rings SEC(".maps");

// task_of returns NULL once the task is closed.
INLINE struct task *task_of(u32 serial)
{
	u32 slot = serial % MAX_TASKS;
	struct task *task = bpf_map_lookup_elem(&tasks, &slot);

	return task && serial && task->serial == serial ? task : NULL;
}

// task_in_slot also finds a task that user space is closing.
INLINE struct task *task_in_slot(u32 serial)
{
	u32 slot = serial % MAX_TASKS;

	return bpf_map_lookup_elem(&tasks, &slot);
}

INLINE struct scratch *scratch_of(u32 owner)
{
	return bpf_map_lookup_elem(&scratches, &owner);
}

// RHEL 8 on arm64 has no atomic add that returns a value, so nothing may use one.
INLINE void add(u64 *counter, u64 amount)
{
	__sync_fetch_and_add(counter, amount);
}

// add_to_task_counters moves a thread's counts of operations and events to its task.
INLINE void add_to_task_counters(struct task *task, struct output_state *out)
{
	add(&task->counters[COUNTER_OPERATIONS], out->operations);
	add(&task->counters[COUNTER_EVENTS], out->events);
	out->operations = out->events = 0;
}

INLINE u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}
