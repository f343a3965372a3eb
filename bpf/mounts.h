// Mount tables, for threads whose root is not their launcher's, as in a container. A table lists the thread's mounts
// and the launcher's, so that the collector can translate a path to the host's. Each mount's place, which says where it
// lies in its file system, is sent once.
#pragma once

#include "files.h"

// These limit the time that building a table can take.
#define MAX_PLACE_DEPTH 48
#define MAX_MOUNT_NESTING 32

struct mount_scan {
	struct namer namer;
	struct root root;
	u64 mount; // the one to list next
	bool overflowed;
	struct mount_table table;
};

MAP(mount_scans, PERCPU_ARRAY, u32, struct mount_scan, 1, 0);

INLINE struct root root_of(struct task_struct *thread)
{
	struct fs_struct *fs = READ(thread, fs);
	struct vfsmount *mount = READ(fs, root.mnt);

	return (struct root){(u64)mount, (u64)READ(fs, root.dentry), namespace_id(namespace_of(mount))};
}

// send_place sends where a folder or file lies in its file system. The first point_length bytes of the scratch text
// already hold its mount point.
GLOBAL int send_place(const struct namer *n, u64 id, u64 dentry, u32 point_length)
{
	struct scratch *s = n ? scratch_of(n->scratch) : NULL;

	if (!n || !s)
		return false;
	struct inode *inode = READ((struct dentry *)dentry, d_inode);
	struct walk *w = &s->walk;

	// With no mount to stop at, the walk ends with the top of the file system.
	*w = (struct walk){.dentry = dentry, .length = point_length};
#pragma nounroll
	for (int depth = 0; depth < MAX_PLACE_DEPTH && climb_copying(w, s); depth++)
		;
	struct dentry *top = (void *)w->dentry;
	s->name.head = (struct name_head){
		.type = RECORD_PLACE,
		.name = id,
		.base = READ(top, d_parent) == top && w->length < TEXT_MAX - COMPONENT_MAX ? mix(0, (u64)top) : 0,
		.inode = READ(inode, i_ino),
		.below_mount = point_length,
	};
	return send_name(n, s, w->length);
}

INLINE void start_at_mount(struct walk *w, const struct mount_scan *scan, struct vfsmount *mount)
{
	*w = (struct walk){
		.dentry = (u64)mount == scan->root.mount ? scan->root.dentry : (u64)READ(mount, mnt_root),
		.mount = (u64)mount,
		.root_dentry = scan->root.dentry,
		.root_mount = scan->root.mount,
	};
}

// list_mount adds a mount to the table, unless it is not reachable from the root or is a pseudo file system.
GLOBAL int list_mount(struct mount_scan *scan)
{
	struct scratch *s = scratch_of(SCRATCH_ENTER);

	if (!scan || !s)
		return 0;
	struct vfsmount *mount = &((struct mount *)scan->mount)->mnt;
	struct super_block *sb = READ(mount, mnt_sb);
	struct walk *w = &s->walk;
	bool more = true;

	start_at_mount(w, scan, mount);
	struct dentry *shown = (void *)w->dentry;
#pragma nounroll
	for (int depth = 0; depth < MAX_PLACE_DEPTH && more; depth += HASH_STRIDE)
		more = climb_hashing(w);
	if (more || w->flags || is_pseudo_magic(READ(sb, s_magic)))
		return 0;
	u64 id = make_name(mix(mix(mix(w->hash, scan->root.namespace), (u64)mount), path_key(0, 0, shown)), false);
	u64 key = mix(scan->namer.salt, id), count = scan->table.count;
	struct known_name *slot = known_slot(key);
	barrier_var(count);
	if (!slot || count >= MAX_MOUNTS) {
		scan->overflowed = true;
		return 0;
	}
	scan->table.mounts[count] = id;
	scan->table.count++;
	if (cached_name(slot, key) == id)
		return 0;
	start_at_mount(w, scan, mount);
#pragma nounroll
	for (int depth = 0; depth < MAX_PLACE_DEPTH && climb_copying(w, s); depth++)
		;
	if (send_place(&scan->namer, id, (u64)shown, w->length))
		cache_name(slot, key, id);
	return 0;
}

// visit_mount lists one mount and reports whether another follows. Parents come before their children.
GLOBAL int visit_mount(struct mount_scan *scan)
{
	if (!scan)
		return false;
	list_mount(scan);
	struct mount *parent = (void *)scan->mount;
	struct list_head *next = READ(parent, mnt_mounts.next);
#pragma nounroll
	for (int depth = 0; depth < MAX_MOUNT_NESTING && next; depth++) {
		if (next != &parent->mnt_mounts) {
			scan->mount = (u64)CONTAINER(next, struct mount, mnt_child);
			return true;
		}
		if ((u64)&parent->mnt == scan->root.mount)
			return false;
		next = READ(parent, mnt_child.next);
		parent = READ(parent, mnt_parent);
	}
	scan->overflowed = true;
	return false;
}

GLOBAL int list_mounts(struct mount_scan *scan)
{
	if (!scan)
		return 0;
	scan->mount = (u64)CONTAINER(scan->root.mount, struct mount, mnt);
#pragma nounroll
	for (int i = 0; i < MAX_MOUNTS / 2; i++)
		if (!visit_mount(scan))
			return 0;
	scan->overflowed = true;
	return 0;
}

// send_mounts builds and sends a table, and returns false if that should be tried again. If no table can be built, the
// collector reports that the host's paths are not known.
GLOBAL int send_mounts(struct task *task, struct mount_scan *scan)
{
	if (!task || !scan)
		return false;
	struct mount_table *table = &scan->table;

	// The launcher's namespace may have ended with it.
	if (namespace_id(namespace_of((void *)task->launcher_root.mount)) != task->launcher_root.namespace)
		return true;
	scan->overflowed = false;
	table->count = 0;
	list_mounts(scan);
	table->inside = table->count;
	scan->root = task->launcher_root;
	list_mounts(scan);
	table->type = RECORD_MOUNTS;
	table->task = scan->namer.task;
	table->id = scan->namer.mounts;
	u64 size = __builtin_offsetof(struct mount_table, mounts) + table->count * sizeof(u64);
	barrier_var(size);
	return scan->overflowed || size > sizeof(*table) || send(task, scan->namer.shard, table, size, VITAL, true);
}

// mount_changes returns a number that changes with each mount and unmount in a root's namespace.
INLINE u64 mount_changes(const struct root *root)
{
	struct mnt_namespace *namespace = namespace_of((void *)root->mount);

	return READ(namespace, event);
}

// find_mounts gives a thread the id of its mount table, and sends the table unless the ring has it. It runs at the
// start of a thread's first call, of each call that resolves a path, and of io_uring's calls.
GLOBAL int find_mounts(struct task *task, struct thread *t)
{
	if (!task || !t)
		return 0;
	update_root(&t->view);
	t->view.known = true;
	t->view.mounts = 0;
	if (t->view.root == root_hash(task->launcher_root.dentry, task->launcher_root.mount) || t->member.private)
		return 0;
	u32 zero = 0;
	struct mount_scan *scan = bpf_map_lookup_elem(&mount_scans, &zero);
	if (!scan)
		return 0;
	scan->root = root_of(current());
	// Each number is mixed in separately: combined in one step, their small differences could cancel.
	u64 hash = mix(mix(t->view.root, scan->root.namespace), mount_changes(&scan->root));
	t->view.mounts = mix(hash, mount_changes(&task->launcher_root)) | 1;
	scan->namer = namer_of(task, t, SCRATCH_ENTER);
	scan->namer.salt = ring_salt(task, &t->member);

	u64 key = mix(scan->namer.salt, t->view.mounts);
	struct known_name *slot = known_slot(key);
	if (slot && cached_name(slot, key) != t->view.mounts && send_mounts(task, scan))
		cache_name(slot, key, t->view.mounts);
	return 0;
}

// send_layer sends the place of the file behind a mapping, if that file is in a layer beneath an overlay. A container's
// programs can be read there after the container has ended.
GLOBAL int send_layer(const struct namer *n, u64 name, u64 address)
{
	struct file *file = (void *)address;
	struct dentry *visible = READ(visible_path(file), dentry);
	struct inode *real = READ(file, f_inode);

	if (!n || !n->mounts || real == READ(visible, d_inode))
		return 0;
	u64 id = ~name, key = mix(n->salt, id);
	struct known_name *slot = known_slot(key);
	struct dentry *dentry = first_dentry(real);
	if (slot && dentry && cached_name(slot, key) != id && send_place(n, id, (u64)dentry, 0))
		cache_name(slot, key, id);
	return 0;
}
