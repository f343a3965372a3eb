// What the programs and user space exchange. bpf2go derives the Go types from these.
#pragma once

#include "vmlinux.h"

#include "operations.h"

#define NONE -1

enum record_type {
	RECORD_EVENT = 1,
	RECORD_NAME,
	RECORD_TALLY,
	RECORD_BATCH,
	RECORD_STACK,
	RECORD_PLACE,
	RECORD_MOUNTS,
};

// The same values as tracelog's.
enum event_flag {
	EVENT_OFFSET_UNCERTAIN = 1 << 0,
	EVENT_RESULT_UNKNOWN = 1 << 2,
	EVENT_PRIVATE = 1 << 3,
	EVENT_TEXT_CUT = 1 << 4,
	EVENT_INTERRUPTED = 1 << 5,
	EVENT_UNKEPT = 1 << 15, // sent only for a notice; never in a log
};

// A name is a 64-bit hash that stands for a path, or 0 for none. Its low bit says that the path is no storage: a pipe,
// a socket, a device, or something under /proc or /sys.
#define NAME_PSEUDO 1

// Who made an event.
struct origin {
	u32 task; // a serial number whose low bits index the tasks map
	s32 rank;
	u32 pid, tid; // as the collector's PID namespace sees them
};

// An exec is followed by its command line.
struct event {
	u8 type;
	u8 op;
	u8 call;
	u8 shard; // which of the job's rings carries the event, and so its names
	u16 flags;
	u16 error;
	struct origin origin;
	u64 start, duration;
	u64 name;
	s64 offset, size, bytes, storage;
	s64 arg;
	u64 name2;
	s64 offset2;
	u64 stack; // the id of a stack record, or 0
};

#define BATCH_SIZE 32

// Events that wait on one processor to enter a ring together. Only the first count are sent.
struct batch {
	u8 type;
	bool busy; // a program is changing it
	u16 count;
	u32 ring;
	struct event events[BATCH_SIZE];
	u64 padding[7];
};

enum name_flag {
	NAME_CUT = 1 << 0,
	NAME_OUTSIDE_ROOT = 1 << 1,
	NAME_WALKED = 1 << 2, // the text is the components, leaf first, each ended by NUL; else it is a call's argument
	NAME_INTERNAL = 1 << 3, // on a mount that no process can see, such as that of pipes
};

// The text follows.
//
// A place, which says where a mount's root or a file lies in its file system, has the same head. Its text is two paths,
// each leaf first: below_mount bytes for the mount point, then the path from the top of the file system. base stands
// for that top, or is 0 if it was not reached.
struct name_head {
	u8 type;
	u8 kind;
	u8 flags;
	u8 unused;
	u32 task;
	u64 name;
	u64 base; // the folder that a relative argument starts from
	u64 inode;
	u32 device, generation;
	u64 below_mount; // how many of the components lie below the mount point
	u32 mounts;	 // the table of mounts that the path is in, or 0 for the launcher's
	u32 block_size;
	u8 fstype[16];
	u8 subtype[32];
};

#define MAX_MOUNTS 2048

// The places of a thread's mounts, and after them those of its launcher's. Only the first count are sent.
struct mount_table {
	u8 type;
	u8 unused[3];
	u16 count, inside;
	u32 task;
	u32 id;
	u64 mounts[MAX_MOUNTS];
};

// A process's root folder.
struct root {
	u64 mount, dentry, namespace;
};

#define MAX_STACK_WORDS 192

// Where a word was, if not at that many bytes above the stack pointer.
enum {
	SLOT_PC = 1 << 20,
	SLOT_FP,
	SLOT_LR
};

// With a name, an address of code in that file. Without, a frame pointer to the slot in offset.
struct stack_word {
	u64 name;
	u32 offset;
	u32 slot;
};

// Only the first count words are sent.
struct stack_record {
	u8 type;
	u8 unused;
	u16 count;
	u32 task;
	u64 id;
	struct stack_word words[MAX_STACK_WORDS];
};

struct counts {
	u64 calls, errors, bytes, storage, time;
};

struct tally_key {
	u8 type;
	u8 op;
	u8 shard;
	u8 unused[5];
	u32 task;
	s32 rank;
	u64 name;
};

// A tally sums operations whose events were not sent.
struct tally {
	struct tally_key key;
	struct counts counts;
};

// A gap is a run of events that found no room in the ring.
struct gap {
	u64 count, first, last;
};

enum level {
	LEVEL_TERSE,
	LEVEL_TYPICAL,
	LEVEL_VERBOSE
};

// Set by user space before it stores the serial.
struct task_settings {
	u64 ops;	  // a bit for each operation whose events are kept
	u64 notice_after; // a call this slow is sent even if it is not kept
	u32 uid;
	u32 owner; // the process that launched the task, and is never part of it
	u32 first_ring, ring_count, ring_size;
	u32 level;
	bool selective; // one of the next four is set
	bool errors_only;
	bool by_path;	// user space fills the muted map
	bool unbatched; // the events must arrive in order
	u64 min_duration, min_size;
	u64 notice_errors[4]; // a bit for each error number that is sent even if the event is not kept
	u32 stack_depth;
	u32 sees_aio_completions; // else their results come from io_getevents
};

enum counter {
	COUNTER_UNTRACED_THREADS,
	COUNTER_HANDED_OVER,
	COUNTER_UNOBSERVED, // operations that could be neither sent nor counted
	COUNTER_UNSEEN_CLOSES,
	COUNTER_URING_USED,
	COUNTER_URING_COMMANDS,
	COUNTER_UNKNOWN_RESULTS,
	COUNTER_OPERATIONS, // what the totals must add up to
	COUNTER_EVENTS,	    // what the events, recorded and lost, must add up to
	COUNTER_COUNT = 16,
};

struct task {
	u32 serial;	// 0 once the task is closed
	u32 name_epoch; // user space raises it to have every name sent again
	u32 renames;	// any of them may have changed the path of an open file
	u32 paused;
	struct task_settings settings;
	u32 issued; // the serial, which here stays once the task is closed
	u32 unused[3];
	// What follows is written often, and so is kept off the cache lines that every call reads.
	u64 threads_started;
	struct gap gap; // of threads that could not send their own
	u64 counters[COUNTER_COUNT];
	u64 last_exit;
	u32 first_pid; // the process that the launcher started
	u32 first_ended, first_status;
	u32 unused_too;
	struct root home; // the launcher's
	u32 padding[10];
};

// The operations for which not even the spill map had room.
struct unattributed {
	struct counts by_op[OP_COUNT];
};

// How to read a system call's arguments. Registers count from 1, and 0 means that the call has no such argument.
struct call_spec {
	u8 call, op, shape;
	u8 fd, path, fd2, path2;
	u8 size, size_high, offset, offset_high;
	u8 pointer, pointer2, arg;
	u8 unused[2];
};

enum mode {
	MODE_TRACED = 1,
	MODE_ARMED,    // traced from its next exec, so that the launcher's own work stays out
	MODE_LAUNCHER, // never traced; its children are armed
};

#define TALLY_SLOTS 4
#define RANK_VARIABLES 4

struct thread {
	struct event call; // the system call in progress, while start is not 0
	struct origin origin;
	u32 tid; // the kernel's own; 0 while the slot is free
	u8 mode;
	u8 shard;
	bool private; // runs with more rights than the user has
	bool compat;
	u32 syscall;
	u64 move;   // set by others: a task's serial, with a mode in the high half. The thread obeys at its next call.
	u64 view;   // stands for the root folder
	u32 mounts; // the id of its table of mounts, or 0 while it has its launcher's root
	bool has_looked; // for its mounts, since it entered the task
	u32 sent;
	u32 uid;
	struct call_spec spec;
	u64 operations, events; // its part of the task's counters
	u64 args[8];
	u64 file;
	s64 storage_before;
	bool appends, positioned, direct;
	bool path_pending;
	bool in_chain;	// the next io_uring request is linked to the one before
	u32 closing;	// files that the pending exec will close
	u32 chain_slot; // the fixed file that this chain of requests opens, plus one
	u64 chain_name;
	u64 unfinished_name;	// the file of a fault that is to be tried again
	s64 unfinished_storage; // what that fault has fetched so far
	s64 unfinished_arg;
	u64 submissions;		    // calls of io_submit
	u64 issuing;			    // the io_uring read to which the thread's storage reads are due
	s32 launcher_ranks[RANK_VARIABLES]; // as the environment had them at the last exec
	u32 payer;			    // the user whose spare threads it came out of
	struct gap gap;
	struct tally tallies[TALLY_SLOTS];
	struct event fault; // the page fault in progress, while start is not 0
} __attribute__((aligned(64)));

// An asynchronous request that has not completed.
struct request {
	struct event event;
	u64 file;
	u64 guard;	    // tells it from a later request at the same address
	u32 slot;	    // the fixed file that it opens or uses, plus one
	bool offset_at_end; // an append, or a transfer at the file's position
	bool direct;
	bool silent; // will show no completion if it succeeds
	bool linked;
};

struct cgroup_key {
	u32 hierarchy; // 0 for v2
	u32 inode;
};
