// All programs are in one object, so that they share the maps. The loader picks those that the kernel accepts.
//
// A read() passes through syscalls.h (entry and exit), threads.h (is the thread traced?), files.h (the file's name),
// transfers.h (offset and bytes), filters.h (event or counter?), and batches.h or output.h (into a ring).
#include "faults.h"
#include "processes.h"
#include "syscalls.h"
#include "uring.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

// This keeps in the object's BTF the types that no map refers to, so that bpf2go can generate them.
const volatile struct {
	enum record_type *record_type;
	enum name_flag *name_flag;
	enum level *level;
	enum task_counter *counter;
	enum mode *mode;
	enum lane *lane;
} exported_types;
