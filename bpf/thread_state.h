// The state that the programs keep for each followed thread, in one part for each job. Each part names the header that
// owns it. They are declared together because the threads map needs the complete type.
#pragma once

#include "records.h"

// The system call in progress. Owned by syscalls.h.
struct syscall_state {
	struct event event; // start is 0 when no call is being recorded
	struct call_spec spec;
	u64 args[8];
	u64 file;	    // the struct file of the call's descriptor; in io_submit, the AIO context
	s64 storage_before; // storage_read() when the read, the copy or the latest io_uring request began
	u32 number;
	u32 exec_closes; // how many files this exec will close, until a program has reported them
	bool compat;	 // a 32-bit call
	bool appends, positioned, direct;
	bool path_pending; // a path could not be named on entry, and is tried again on exit
};

enum mode {
	MODE_TRACED = 1,
	MODE_ARMED,    // traced from its next exec, so that the launcher's own work is not recorded
	MODE_LAUNCHER, // never traced; its children are armed
};

#define RANK_VARIABLES 4

// Who the thread is, and which task it belongs to. Owned by membership.h.
struct member {
	struct origin origin;
	u32 tid; // in the initial PID namespace; 0 while the slot is free
	u8 mode;
	u8 shard;	 // which of the job's rings carries the thread's records
	bool private;	 // it runs with more rights than the user has, so its paths and stacks are withheld
	bool leads_rank; // its process is the one that took the rank, and not a child of that
	// Another thread sets this to move the thread to a different task: that task's serial, with a mode in the high
	// half. The thread applies it at its next call.
	u64 pending_move;
	u32 uid;
	u32 quota_uid;			    // the user whose limit in spare_threads it counts against
	s32 launcher_ranks[RANK_VARIABLES]; // the rank variables of the environment at the last exec
};

// The root folder and the mounts through which the thread resolves paths. Owned by mounts.h.
struct fs_view {
	u64 root;   // a hash of the root folder
	u32 mounts; // the id of its mount table, or 0 while it has its launcher's root
	bool known; // find_mounts has run since the thread joined its task
};

// The asynchronous requests that the thread is submitting. Owned by uring.h and aio.h.
struct submission_state {
	u64 issuing;	 // the io_uring read that is charged with what the thread now fetches from storage, or 0
	u64 aio_submits; // counts the calls of io_submit
	u64 chain_name;	 // the file that the current chain of linked io_uring requests opens
	u32 chain_slot;	 // the fixed-file slot that it opens the file into, plus one
	bool in_chain;	 // the next io_uring request is linked to the previous one
};

#define FILE_COUNTER_SLOTS 4

// What the thread has produced and not yet passed on. Owned by output.h.
struct output_state {
	u64 operations, events; // still to be added to the task's COUNTER_OPERATIONS and COUNTER_EVENTS
	u32 sent;		// counts the unbatched events, to space out the reader's wake-ups
	struct gap gap;
	struct file_counter counters[FILE_COUNTER_SLOTS];
};

// What a thread had done when a page fault began.
struct fault_start {
	u64 time; // 0 once an event has taken it
	u64 site; // a hash of the instruction and the stack pointer
	s64 storage;
	u32 sleeps;
	u32 access; // as in a fault event's arg
};

// The page fault in progress. Owned by faults.h and fault_times.h.
struct fault_state {
	// The file of a fault that the kernel will retry, and the storage bytes and flags of the attempts so far.
	u64 retry_name;
	s64 retry_storage, retry_arg;
	struct event event; // start is 0 when no fault is in progress
	// Only the tracepoints use the rest.
	struct fault_start start;
	bool mapped;	    // the fault in progress has its page
	bool just_finished; // the latest change to the thread's mapped pages ended a fault
};

// The order matters for speed. A read or write touches the first six cache lines, the start time of the fault and at
// most one counter.
struct thread {
	struct syscall_state syscall;
	struct member member;
	struct fs_view view;
	struct submission_state submission;
	struct output_state output;
	struct fault_state fault;
	u32 sleeps_before_copy; // owned by transfers.h
} __attribute__((aligned(64)));
