// File names. A name is a hash of what identifies a path, so no id is ever allocated or freed. Its text goes into a
// ring ahead of its first use there. The cache of what was sent may lose an entry, and then the text is sent again.
#pragma once

#include "output.h"
#include "userdata.h"

#define MAX_DEPTH 512

// What the naming functions need to know about their caller. The flags are 16 bits wide to leave no padding.
struct namer {
	u64 salt; // makes the cache's keys specific to one task, one of its rings and one root
	u32 task;
	u32 mounts;
	u8 scratch;
	u8 shard;
	u16 private;
	u16 tentative; // an open's argument, which is needed only if the call fails or hangs
	u16 fresh;     // walk the path even if the file is known: a folder above it may have been renamed
};

INLINE u64 ring_salt(const struct task *task, const struct member *m)
{
	return mix(m->origin.task, (u64)task->name_epoch << 32 | m->shard << 24);
}

INLINE struct namer namer_of(const struct task *task, const struct thread *t, enum scratch_owner owner)
{
	return (struct namer){
		.salt = ring_salt(task, &t->member) + task->renames + t->view.root,
		.task = t->member.origin.task,
		.mounts = t->view.mounts,
		.scratch = owner,
		.shard = t->member.shard,
		.private = t->member.private,
	};
}

INLINE struct known_name *known_slot(u64 key)
{
	u32 index = key % KNOWN_NAMES;

	return bpf_map_lookup_elem(&known_names, &index);
}

// cached_name returns the name that the slot holds for a key, or 0.
INLINE u64 cached_name(const struct known_name *slot, u64 key)
{
	u64 name = *(volatile u64 *)&slot->name;

	return (slot->check ^ name) == key ? name : 0;
}

INLINE void cache_name(struct known_name *slot, u64 key, u64 name)
{
	*slot = (struct known_name){.check = key ^ name, .name = name};
}

// make_name sets bit 1, so that no name is 0 or NAME_UNREADABLE.
INLINE u64 make_name(u64 hash, bool pseudo)
{
	return ((hash | 2) & ~(u64)NAME_PSEUDO) | pseudo;
}

INLINE bool send_name(const struct namer *n, struct scratch *s, u64 length)
{
	struct task *task = task_of(n->task);

	barrier_var(length);
	if (!task || length > TEXT_MAX)
		return false;
	s->name.head.task = n->task;
	return send(task, n->shard, &s->name, sizeof(s->name.head) + length, n->tentative ? ORDINARY : VITAL,
		    (s->name.head.name >> 8) % 16 == 0);
}

// climb goes up one folder or mount, and reports whether the walk goes on. If s is given, it also copies the
// component's text there.
INLINE bool climb(struct walk *w, struct scratch *s)
{
	if (w->dentry == w->root_dentry && w->mount == w->root_mount)
		return false;
	struct dentry *dentry = (void *)w->dentry;
	struct vfsmount *vfsmount = (void *)w->mount;

	if (dentry == READ(vfsmount, mnt_root)) {
		struct mount *mount = CONTAINER(vfsmount, struct mount, mnt);
		struct mount *above = READ(mount, mnt_parent);
		if (above == mount || !above) {
			w->flags |= NAME_OUTSIDE_ROOT;
			return false;
		}
		w->dentry = (u64)READ(mount, mnt_mountpoint);
		w->mount = (u64)&above->mnt;
		w->hash = mix(w->hash, w->mount);
		w->crossed = true;
		return true;
	}
	w->hash = mix(w->hash, READ(dentry, d_name.hash_len));
	if (s) {
		u64 at = w->length;
		barrier_var(at);
		long copied = at > TEXT_MAX ? 0
					    : bpf_probe_read_kernel_str(s->name.text + at, COMPONENT_MAX,
									READ(dentry, d_name.name));
		if (copied <= 0 || at + copied > TEXT_MAX) {
			w->flags |= NAME_CUT;
			return false;
		}
		w->length += copied;
		w->below_mount += !w->crossed;
	}
	w->dentry = (u64)READ(dentry, d_parent);
	if (w->dentry == (u64)dentry) {
		w->flags |= READ(vfsmount, mnt_flags) & MNT_INTERNAL ? NAME_INTERNAL : NAME_CUT;
		return false;
	}
	return true;
}

GLOBAL int climb_copying(struct walk *w, struct scratch *s)
{
	return w && s && climb(w, s);
}

// climb_hashing climbs this many levels at once. Every call with a path hashes it, and a function call for each level
// would cost more than the level's work.
#define HASH_STRIDE 16

GLOBAL int climb_hashing(struct walk *w)
{
#pragma nounroll
	for (int i = 0; i < HASH_STRIDE; i++)
		if (!w || !climb(w, NULL))
			return false;
	return true;
}

INLINE void walk_to_root(struct walk *w, struct scratch *s, u64 mount, u64 dentry)
{
	struct fs_struct *fs = READ(current(), fs);

	*w = (struct walk){
		.dentry = dentry,
		.mount = mount,
		.root_dentry = (u64)READ(fs, root.dentry),
		.root_mount = (u64)READ(fs, root.mnt),
	};
#pragma nounroll
	for (int depth = 0; depth < MAX_DEPTH; depth += s ? 1 : HASH_STRIDE)
		if (!(s ? climb_copying(w, s) : climb_hashing(w)))
			return;
	w->flags |= NAME_CUT;
}

INLINE bool is_storage_kind(u8 kind)
{
	return (1 << KIND_REGULAR | 1 << KIND_DIRECTORY | 1 << KIND_BLOCK | 1 << KIND_SYMLINK) >> kind & 1;
}

INLINE u8 kind_of(struct inode *inode)
{
	return READ(inode, i_mode) >> 12;
}

INLINE bool is_pseudo_magic(u32 magic)
{
	switch (magic) {
	case 0x9fa0:	 // proc
	case 0x62656572: // sysfs
	case 0x27e0eb:	 // cgroup
	case 0x63677270: // cgroup2
	case 0x64626720: // debugfs
	case 0x74726163: // tracefs
	case 0x73636673: // securityfs
	case 0xf97cff8c: // selinuxfs
	case 0xcafe4a11: // bpf
	case 0x6e736673: // nsfs
	case 0x19800202: // mqueue
	case 0x1cd1:	 // devpts
		return true;
	}
	return false;
}

#define WORD_DEVTMPFS 0x7366706d74766564ULL
#define WORD_SS0 0x00307373

// GPFS's library sends its requests about files to /dev/ss0, so that device counts as storage.
INLINE bool is_gpfs_device(struct dentry *dentry, u8 kind)
{
	return kind == KIND_CHARACTER && peek32(READ(dentry, d_name.name)) == WORD_SS0;
}

// fill_head fills in a file's kind and identity, and reports whether it is a pseudo file.
GLOBAL int fill_head(struct scratch *s, u64 mount, u64 dentry)
{
	if (!s)
		return true;
	struct inode *inode = READ((struct dentry *)dentry, d_inode);
	struct super_block *sb = READ((struct vfsmount *)mount, mnt_sb);
	struct file_system_type *fs_type = READ(sb, s_type);
	u8 kind = kind_of(inode);

	s->name.head = (struct name_head){
		.type = RECORD_NAME,
		.kind = kind,
		.inode = READ(inode, i_ino),
		.device = READ(sb, s_dev),
		.generation = READ(inode, i_generation),
	};
	if (is_gpfs_device((void *)dentry, kind))
		return false;
	return !is_storage_kind(kind) || is_pseudo_magic(READ(sb, s_magic)) ||
	       (kind != KIND_BLOCK && peek64(READ(fs_type, name)) == WORD_DEVTMPFS);
}

// describe_file_system adds the fields that are needed only when the name is sent.
GLOBAL int describe_file_system(struct scratch *s, u64 mount)
{
	struct super_block *sb = READ((struct vfsmount *)mount, mnt_sb);
	struct file_system_type *fs_type = READ(sb, s_type);
	const char *subtype = READ(sb, s_subtype);

	if (!s)
		return 0;
	struct name_head *head = &s->name.head;
	head->block_size = READ(sb, s_blocksize);
	bpf_probe_read_kernel_str(head->fstype, sizeof(head->fstype), READ(fs_type, name));
	if (subtype)
		bpf_probe_read_kernel_str(head->subtype, sizeof(head->subtype), subtype);
	return 0;
}

// describe walks a path, sends it unless the ring already has it, and returns its name.
GLOBAL u64 describe(const struct namer *n, u64 mount, u64 dentry, u64 key)
{
	struct scratch *s = n ? scratch_of(n->scratch) : NULL;
	struct known_name *slot = known_slot(key);

	if (!n || !s || !slot)
		return 0;
	struct walk *w = &s->walk;
	struct name_head *head = &s->name.head;

	walk_to_root(w, NULL, mount, dentry);
	bool pseudo = fill_head(s, mount, dentry) || (w->flags & NAME_INTERNAL);
	u64 name = make_name(mix(mix(w->hash + w->flags, head->inode), (u64)head->device << 32 | head->generation),
			     pseudo);
	if (n->private || cached_name(slot, key) == name)
		return name;

	walk_to_root(w, s, mount, dentry);
	head->name = name;
	head->base = s->opened_as;
	head->flags = w->flags | NAME_WALKED;
	head->below_mount = w->below_mount;
	head->mounts = n->mounts;
	describe_file_system(s, mount);
	if (send_name(n, s, w->length))
		cache_name(slot, key, name);
	return name;
}

// path_key returns the cache key of a struct path. Addresses and inode numbers are both reused, so it mixes them with
// the last component's hash and the inode's generation.
INLINE u64 path_key(u64 salt, u64 mount, struct dentry *dentry)
{
	struct inode *inode = READ(dentry, d_inode);
	u64 key = mix(salt + mount, (u64)dentry ^ READ(dentry, d_name.hash_len));

	return mix(key, READ(inode, i_ino) ^ (u64)READ(inode, i_generation) << 32);
}

// name_path_inline returns a path's name, from the cache if it can. Reads and writes inline it, because a function call
// would cost as much as a cache hit.
INLINE u64 name_path_inline(const struct namer *n, const struct path *path)
{
	u64 mount = (u64)READ(path, mnt);
	struct dentry *dentry = READ(path, dentry);

	if (!n || !dentry)
		return 0;
	u64 key = path_key(n->salt, mount, dentry);
	struct known_name *slot = known_slot(key);
	u64 name = slot && !n->fresh ? cached_name(slot, key) : 0;
	return name ?: describe(n, mount, (u64)dentry, key);
}

GLOBAL u64 name_path(const struct namer *n, u64 address)
{
	return name_path_inline(n, (void *)address);
}

INLINE u64 name_file(const struct namer *n, struct file *file)
{
	return file ? name_path(n, (u64)&file->f_path) : 0;
}

INLINE u64 mapped_offset(struct vm_area_struct *vma, u64 address)
{
	return READ(vma, vm_pgoff) * page_size + address - READ(vma, vm_start);
}

// is_ignored rejects pipes, sockets and terminals before the work of naming them.
INLINE bool is_ignored(const struct task *task, struct file *file)
{
	return file && task->settings.level != LEVEL_VERBOSE && !is_storage_kind(kind_of(READ(file, f_inode)));
}

INLINE u64 root_hash(u64 root_dentry, u64 root_mount)
{
	return mix(mix(0, root_dentry), root_mount);
}

INLINE void update_root(struct fs_view *view)
{
	struct fs_struct *fs = READ(current(), fs);

	view->root = root_hash((u64)READ(fs, root.dentry), (u64)READ(fs, root.mnt));
}

// fresh_namer is for a call that resolves a path: it notices a change of root, and has the path walked again.
INLINE struct namer fresh_namer(const struct task *task, struct thread *t, enum scratch_owner owner)
{
	update_root(&t->view);
	struct namer n = namer_of(task, t, owner);
	n.fresh = true;
	return n;
}

GLOBAL u64 hash_text(const struct scratch *s, u64 length, u64 hash)
{
	if (!s)
		return 0;
#pragma nounroll
	for (u64 at = 0; at < TEXT_MAX; at += 8) {
		u64 word = *(const u64 *)(s->name.text + at);
		u64 left = length - at;
		barrier_var(left);
		if (left <= 8)
			return mix(hash, word << (8 - left) * 8) + length;
		hash = mix(hash, word);
	}
	return hash;
}

INLINE bool is_under(const char *text, const char *folder, const int length)
{
	for (int i = 0; i < length; i++)
		if (text[i] != folder[i])
			return false;
	return text[length] == '/' || !text[length];
}

GLOBAL int is_pseudo_text(const struct scratch *s)
{
	if (!s)
		return false;
	const char *text = s->name.text;
	return is_under(text, "/proc", 5) || is_under(text, "/sys", 4) ||
	       (is_under(text, "/dev", 4) && !is_under(text + 4, "/shm", 4));
}

// Passed as the folder for a symbolic link's target. The collector supplies the link's own folder.
#define NO_FOLDER -1

// Returned for a path whose page is not in memory yet, or for a tentative one that found the ring congested. No name
// has this value.
#define NAME_UNREADABLE 4

INLINE long copy_text(struct scratch *s, u64 address, bool in_kernel)
{
	if (in_kernel)
		return bpf_probe_read_kernel_str(s->name.text, TEXT_MAX + 1, (void *)address);
	return user_text(s->name.text, TEXT_MAX + 1, address);
}

// name_text names a call's path argument. An empty one means the descriptor itself.
GLOBAL u64 name_text(const struct namer *n, s32 dirfd, u64 address, u32 in_kernel)
{
	struct scratch *s = n ? scratch_of(n->scratch) : NULL;
	u64 base = 0;

	if (!n || !s)
		return 0;
	long length = address ? copy_text(s, address, in_kernel) - 1 : 0;
	if (length < 0)
		return NAME_UNREADABLE;
	if (length == 0)
		return name_file(n, file_of(dirfd));
	if (s->name.text[0] != '/') {
		struct fs_struct *fs = READ(current(), fs);
		base = dirfd == AT_FDCWD ? name_path(n, (u64)&fs->pwd) : name_file(n, file_of(dirfd));
		// Naming the folder may have overwritten the text.
		length = copy_text(s, address, in_kernel) - 1;
		if (length <= 0)
			return NAME_UNREADABLE;
	}
	u64 name = make_name(hash_text(s, length, base + n->mounts), base ? base & NAME_PSEUDO : is_pseudo_text(s));
	u64 key = mix(n->salt, name);
	struct known_name *slot = known_slot(key);
	if (!slot || n->private || cached_name(slot, key) == name)
		return name;
	s->name.head = (struct name_head){
		.type = RECORD_NAME,
		.flags = (length >= TEXT_MAX ? NAME_CUT : 0) | (n->tentative ? NAME_TENTATIVE : 0),
		.name = name,
		.base = base,
		.mounts = n->mounts,
	};
	if (send_name(n, s, length))
		cache_name(slot, key, name);
	else if (n->tentative)
		return NAME_UNREADABLE;
	return name;
}
