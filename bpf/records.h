// The records and map values that the programs share with user space. bpf2go derives the Go types from these.
#pragma once

#include "vmlinux.h"

#include "operations.h"

#define NONE -1

enum record_type {
	RECORD_EVENT = 1,
	RECORD_NAME,
	RECORD_FILE_COUNTER,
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
	EVENT_STREAM_READY = 1 << 6,
	EVENT_ENDS_RANK = 1 << 7,
	EVENT_UNKEPT = 1 << 15, // the filters reject it: it is sent for a notice, and never logged
};

// A name is a 64-bit hash that stands for a path, or 0 for none. Its low bit marks a pseudo file, which is not storage:
// a pipe, a socket, a device, or something under /proc or /sys.
#define NAME_PSEUDO 1

// The task, rank, process and thread that an event comes from.
struct origin {
	u32 task; // a serial number whose low bits index the tasks map
	s32 rank;
	u32 pid, tid; // as the collector's PID namespace sees them
};

// One operation. In a ring, an exec is followed by its command line and a mark by its text.
struct event {
	u8 type;
	u8 op;
	u8 call;
	u8 shard; // which of the job's rings carries the event and its names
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

// Events that are buffered on one processor, to enter a ring together. Only the first count are sent.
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
	NAME_WALKED = 1 << 2,	 // the text is path components, leaf first, each ended by NUL; else a call's argument
	NAME_INTERNAL = 1 << 3,	 // on a mount that no process can see, such as that of pipes
	NAME_TENTATIVE = 1 << 4, // the argument of an open that has only begun
};

// The header of a name record. The text follows it.
//
// A place record says where a mount's root or a file lies in its file system, and has the same header. Its text is two
// paths, each leaf first: below_mount bytes for the mount point, then the path from the top of the file system. base
// identifies that top, or is 0 if the walk did not reach it.
struct name_head {
	u8 type;
	u8 kind;
	u8 flags;
	u8 unused;
	u32 task;
	u64 name;
	u64 base; // the folder that a relative argument starts from; of a walked path, the argument that opened it
	u64 inode;
	u32 device, generation;
	u64 below_mount; // how many of the components lie below the mount point
	u32 mounts;	 // the table of mounts that the path is in, or 0 for the launcher's
	u32 block_size;
	u8 fstype[16];
	u8 subtype[32];
};

#define MAX_MOUNTS 2048

// The ids of the places of a thread's mounts (the first `inside` of them), and then of its launcher's mounts. Only the
// first count are sent.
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

// The slots of the registers. Any other slot is a distance in bytes above the stack pointer.
enum {
	SLOT_PC = 1 << 20,
	SLOT_FP,
	SLOT_LR
};

// With a name, this is a code address at offset in that file. Without, it is a frame pointer to the slot at offset.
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

struct file_counter_key {
	u8 type;
	u8 op;
	u8 shard;
	u8 unused[5];
	u32 task;
	s32 rank;
	u64 name;
};

// The sums of one operation on one file, for the calls that were aggregated instead of sent as events.
struct file_counter {
	struct file_counter_key key;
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

// User space sets these when it opens the task.
struct task_settings {
	u64 ops;	  // a bit for each operation whose events are kept
	u64 notice_after; // a call this slow is sent even if it is not kept
	u32 uid;
	u32 owner; // the process that launched the task, and is never part of it
	u32 first_ring, ring_count, ring_size;
	u32 level;
	bool selective; // one of the next four is set
	bool errors_only;
	bool by_path;	// user space enters the rejected names in the muted map
	bool unbatched; // the events must arrive in order
	u64 min_duration, min_size;
	u64 notice_errors[4]; // a bit for each error number that is sent even if the event is not kept
	u32 stack_depth;
	u16 sees_aio_completions; // if 0, libaio's results are taken from io_getevents
	u16 times_faults;	  // the programs of fault_times.h are attached
};

enum task_counter {
	COUNTER_UNTRACED_THREADS,
	COUNTER_HANDED_OVER,
	COUNTER_UNOBSERVED, // operations that could be neither sent nor counted
	COUNTER_UNSEEN_CLOSES,
	COUNTER_URING_USED,
	COUNTER_URING_COMMANDS,
	COUNTER_UNKNOWN_RESULTS,
	COUNTER_OPERATIONS, // all operations, for checking the collector's totals
	COUNTER_EVENTS,	    // all events that the filters kept, whether sent or lost
	COUNTER_COUNT = 16,
};

struct task {
	u32 serial;	// 0 once the task is closed
	u32 name_epoch; // user space raises it to have every name sent again
	u32 renames;	// counts renames, since each may change the path of an open file
	u32 paused;
	struct task_settings settings;
	u32 issued; // a copy of the serial that is not cleared on closing
	u32 unused[3];
	// What follows is written often, and so is kept off the cache lines that every call reads.
	u64 threads_started;
	struct gap gap; // lost events that no thread could report itself
	u64 counters[COUNTER_COUNT];
	u64 last_exit;
	u32 first_pid; // the process that the launcher started
	u32 first_ended, first_status;
	u32 unused_too;
	struct root launcher_root;
	u32 padding[10];
};

// The sums, by operation alone, of the counters that found no room in the ring or in the spill map.
struct unattributed {
	struct counts by_op[OP_COUNT];
};

// How to read a system call's arguments. Each role holds an argument's position, counted from 1, or 0 if the call has
// no such argument.
struct call_spec {
	u8 call, op, shape;
	u8 fd, path, fd2, path2;
	u8 size, size_high, offset, offset_high;
	u8 pointer, pointer2, arg;
	u8 unused[2];
};

// An asynchronous request that has not completed.
struct request {
	struct event event;
	u64 file;
	u64 guard;	    // distinguishes it from a later request with the same key
	u32 slot;	    // the fixed file that it opens or uses, plus one
	bool offset_at_end; // an append, or a transfer at the file's position
	bool direct;
	bool silent; // the kernel posts no completion if it succeeds
	bool linked;
};

struct cgroup_key {
	u32 hierarchy; // 0 for v2
	u32 inode;
};
