// All programs in one object, so that they share the maps. The loader picks the ones that the kernel can take.
#include "faults.h"
#include "processes.h"
#include "syscalls.h"
#include "uring.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

// Keeps the types that only user space needs by name in the object's BTF.
const volatile struct {
	enum record_type *record_type;
	enum name_flag *name_flag;
	enum level *level;
	enum counter *counter;
	enum mode *mode;
	enum lane *lane;
	struct name_head *name_head;
	struct mount_table *mount_table;
} exported_types;
