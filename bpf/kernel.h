// Reading kernel memory, and everything that differs between kernels and architectures.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The verifier checks a global function once, not at each call, which keeps loading quick. Such a function takes kernel
// pointers as numbers, and must test its other pointers for NULL.
//
// Older verifiers add limits. A pointer parameter cannot be a map key, even unreachable functions are checked, and a
// chain of calls may have at most 8 frames and 512 bytes of stack. They also refuse a pointer to stack that is not all
// written, so a struct that is passed from the stack must have no padding.
#define GLOBAL __noinline
#define INLINE static __always_inline

#ifdef DIRECT_READS
// Since 6.2 any address can be given a type and then loaded from, with faults caught and no helper call. The loads are
// volatile, or the compiler would share one with a load from a map, which RHEL 9's verifier refuses.
extern void *bpf_rdonly_cast(const void *address, u32 btf_id) __ksym;

INLINE u64 peek64(const void *address)
{
	volatile struct timespec64 *word = bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64));
	return word->tv_sec;
}

INLINE u32 peek32(const void *address)
{
	volatile struct fdtable *word = bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct fdtable));
	return word->max_fds;
}
#else
INLINE u64 peek64(const void *address)
{
	u64 value;
	bpf_probe_read_kernel(&value, sizeof(value), address);
	return value;
}

INLINE u32 peek32(const void *address)
{
	u32 value;
	bpf_probe_read_kernel(&value, sizeof(value), address);
	return value;
}
#endif

// READ gives 0 where the address is bad. To the verifier the result is always a number, never a pointer.
#define READ(base, field) \
	((typeof((base)->field))(sizeof((base)->field) == 8 ? peek64(&(base)->field) : peek32(&(base)->field)))

#define CONTAINER(member, type, field) ((type *)((u64)(member)-bpf_core_field_offset(((type *)0)->field)))

// argument returns a tracepoint's argument as a number, without the verifier's type.
INLINE u64 argument(const u64 *ctx, int index)
{
	u64 value;
	bpf_probe_read_kernel(&value, sizeof(value), ctx + index);
	return value;
}

#define AT_FDCWD -100
#define AT_REMOVEDIR 0x200
#define O_APPEND 02000
#define O_NONBLOCK 04000
#define O_TMPFILE 020000000
#define RWF_APPEND 0x10
#define RWF_NOAPPEND 0x20
#define CLONE_THREAD 0x10000
#define CLONE_INTO_CGROUP 0x200000000ULL
#define PF_EXITING 0x4
#define PF_MEMALLOC 0x800
#define MNT_INTERNAL 0x4000
#define BINPRM_FLAGS_ENFORCE_NONDUMP 1
#define MAX_ERRNO 4095
#define ERESTARTSYS 512
#define EFAULT 14
#define ENOTDIR 20
#define FMODE_NOACCOUNT (1 << 29)
#define X86_TS_COMPAT 0x2
#define ARM64_MODE32 0x10

enum file_kind {
	KIND_PIPE = 1,
	KIND_CHARACTER = 2,
	KIND_DIRECTORY = 4,
	KIND_BLOCK = 6,
	KIND_REGULAR = 8,
	KIND_SYMLINK = 10
};

INLINE struct task_struct *current(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

INLINE u32 current_tid(void)
{
#ifdef DIRECT_READS
	return READ(current(), pid);
#else
	return bpf_get_current_pid_tgid();
#endif
}

INLINE bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax);
}

INLINE u32 syscall_number(const void *regs)
{
	if (is_x86())
		return ((const struct pt_regs___x86 *)regs)->orig_ax;
	return ((const struct pt_regs___arm64 *)regs)->syscallno;
}

// On x86 even a 64-bit program can make a 32-bit call, so this is a property of the call.
INLINE bool is_compat_call(const void *regs)
{
	if (is_x86())
		return READ(current(), thread_info.status) & X86_TS_COMPAT;
	return ((const struct pt_regs___arm64 *)regs)->pstate & ARM64_MODE32;
}

// Volatile keeps the compiler from merging the branches' loads, which CO-RE could not then relocate.
INLINE void syscall_arguments(const void *regs, bool compat, volatile u64 *args)
{
	const volatile struct pt_regs___x86 *x86 = regs;
	const volatile struct pt_regs___arm64 *arm = regs;

	if (!is_x86()) {
		args[0] = arm->orig_x0;
		args[1] = arm->regs[1];
		args[2] = arm->regs[2];
		args[3] = arm->regs[3];
		args[4] = arm->regs[4];
		args[5] = arm->regs[5];
	} else if (compat) {
		args[0] = x86->bx;
		args[1] = x86->cx;
		args[2] = x86->dx;
		args[3] = x86->si;
		args[4] = x86->di;
		args[5] = x86->bp;
		asm volatile("");
	} else {
		args[0] = x86->di;
		args[1] = x86->si;
		args[2] = x86->dx;
		args[3] = x86->r10;
		args[4] = x86->r8;
		args[5] = x86->r9;
	}
	if (compat)
		for (int i = 0; i < 6; i++)
			args[i] = (u32)args[i];
}

// user_registers gives the program counter, the stack and frame pointers, and the link register or 0.
INLINE void user_registers(const void *regs, volatile u64 *out)
{
	const volatile struct pt_regs___x86 *x86 = regs;
	const volatile struct pt_regs___arm64 *arm = regs;

	if (is_x86()) {
		out[0] = x86->ip;
		out[1] = x86->sp;
		out[2] = x86->bp;
		out[3] = 0;
		asm volatile("");
	} else {
		out[0] = arm->pc;
		out[1] = arm->sp;
		out[2] = arm->regs[29];
		out[3] = arm->regs[30];
	}
}

// storage_read_by returns how many bytes a thread has fetched from storage so far, or -1 without
// CONFIG_TASK_IO_ACCOUNTING.
INLINE s64 storage_read_by(struct task_struct *task)
{
	return bpf_core_field_exists(task->ioac.read_bytes) ? (s64)READ(task, ioac.read_bytes) : -1;
}

INLINE s64 storage_read(void)
{
	return storage_read_by(current());
}

// sleeps_of counts the times that a thread has given up its processor to wait for something.
INLINE u32 sleeps_of(struct task_struct *task)
{
	return READ(task, nvcsw);
}

// pipe_is_ready reports whether a pipe has data, or room if it is to be written. Linux 5.5 changed how it counts them.
INLINE bool pipe_is_ready(struct pipe_inode_info *pipe, bool for_writing)
{
	struct pipe_inode_info___old *old = (void *)pipe;

	// The other end holds the lock for as long as its own splice waits.
	if (!bpf_core_field_exists(pipe->mutex.owner.counter) || READ(pipe, mutex.owner.counter))
		return false;
	if (bpf_core_field_exists(pipe->max_usage) && bpf_core_field_exists(pipe->head)) {
		u32 used = READ(pipe, head) - READ(pipe, tail);
		return for_writing ? used < READ(pipe, max_usage) : used;
	}
	if (bpf_core_field_exists(old->nrbufs))
		return for_writing ? READ(old, nrbufs) < READ(old, buffers) : READ(old, nrbufs);
	return false;
}

// pid_at returns a thread's id in the PID namespace at that depth, or 0 if it has none there.
INLINE u32 pid_at(struct task_struct *task, u32 level)
{
	struct pid *pid = READ(task, thread_pid);

	if (READ(pid, level) < level)
		return 0;
	return peek32((void *)&pid->numbers[0].nr + (u64)level * bpf_core_type_size(struct upid));
}

INLINE struct file *file_of(s32 fd)
{
	struct files_struct *files = READ(current(), files);
	struct fdtable *table = READ(files, fdt);

	if ((u32)fd >= READ(table, max_fds))
		return NULL;
	return (struct file *)peek64(READ(table, fd) + (u32)fd);
}

INLINE bool is_direct(struct file *file)
{
	return READ(file, f_flags) & (is_x86() ? 040000 : 0200000);
}

// visible_path gives the path by which a mapped file was opened. Overlayfs maps the file of a layer, which since 6.7
// has that layer's path in f_path.
INLINE struct path *visible_path(struct file *file)
{
	struct backing_file *backing = (void *)file;
	struct vfsmount *mount = READ(file, f_path.mnt);

	if (bpf_core_field_exists(backing->user_path) && (READ(file, f_mode) & FMODE_NOACCOUNT) &&
	    !(READ(mount, mnt_flags) & MNT_INTERNAL))
		return &backing->user_path;
	return &file->f_path;
}

INLINE struct mnt_namespace *namespace_of(struct vfsmount *mount)
{
	return READ(CONTAINER(mount, struct mount, mnt), mnt_ns);
}

// namespace_id returns an id that, unlike the namespace's address, is never reused. Newer kernels keep it in ns.ns_id.
INLINE u64 namespace_id(struct mnt_namespace *namespace)
{
	if (bpf_core_field_exists(namespace->seq))
		return READ(namespace, seq);
	return bpf_core_field_exists(namespace->ns.ns_id) ? READ(namespace, ns.ns_id) : 0;
}

// first_dentry gives one of an inode's names, or NULL. Newer kernels have the link outside the union d_u.
INLINE struct dentry *first_dentry(struct inode *inode)
{
	struct hlist_node *link = READ(inode, i_dentry.first);

	if (link && bpf_core_field_exists(((struct dentry___old *)0)->d_u.d_alias))
		return (void *)CONTAINER(link, struct dentry___old, d_u.d_alias);
	if (link && bpf_core_field_exists(((struct dentry *)0)->d_alias))
		return CONTAINER(link, struct dentry, d_alias);
	return NULL;
}

#define MAPLE_LEAF 1
#define MAPLE_ARANGE 3
#define MAPLE_TYPE(node) ((node) >> 3 & 15)

// maple_child returns the slot of a maple tree's node that covers an address.
GLOBAL u64 maple_child(u64 node, u64 address)
{
	if (!bpf_core_type_exists(struct maple_range_64))
		return 0;
	struct maple_arange_64 *arange = (void *)(node & ~255ULL);
	struct maple_range_64 *range = (void *)arange;
	const unsigned long *pivots = range->pivot;
	void *const *slots = range->slot;
	u64 count = 15, i;

	if (MAPLE_TYPE(node) == MAPLE_ARANGE) {
		slots = arange->slot;
		count = 9;
	}
	for (i = 0; i < count; i++) {
		u64 pivot = peek64(pivots + i);
		if (pivot >= address || (i && !pivot))
			break;
	}
	return peek64(slots + i);
}

// mapping_at finds the running process's mapping of an address. 6.1 replaced a red-black tree with a maple tree.
GLOBAL u64 mapping_at(u64 address)
{
	struct mm_struct *mm = READ(current(), mm);
	struct vm_area_struct *vma = NULL;

	if (bpf_core_field_exists(mm->mm_mt)) {
		u64 node = (u64)READ(mm, mm_mt.ma_root);
		for (int depth = 0; depth < 8 && MAPLE_TYPE(node) != MAPLE_LEAF; depth++)
			node = maple_child(node, address);
		vma = (void *)maple_child(node, address);
	} else {
		u64 node = (u64)READ(mm, mm_rb.rb_node);
		for (int depth = 0; depth < 48 && node; depth++) {
			struct rb_node *branch = (void *)node;
			vma = CONTAINER(node, struct vm_area_struct, vm_rb);
			if (address < READ(vma, vm_start))
				node = (u64)READ(branch, rb_left);
			else if (address >= READ(vma, vm_end))
				node = (u64)READ(branch, rb_right);
			else
				break;
		}
	}
	return address >= READ(vma, vm_start) && address < READ(vma, vm_end) ? (u64)vma : 0;
}

INLINE s64 size_of(struct file *file)
{
	struct inode *inode = READ(file, f_inode);

	return READ(inode, i_size);
}
