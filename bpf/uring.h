// io_uring. A request is keyed by its address, not by thread, because any thread of its io_uring instance may submit or
// complete it.
#pragma once

#include "io_uring.h"
#include "requests.h"

enum uring_opcode {
	URING_READV = 1,
	URING_WRITEV = 2,
	URING_FSYNC = 3,
	URING_READ_FIXED = 4,
	URING_WRITE_FIXED = 5,
	URING_SYNC_FILE_RANGE = 8,
	URING_FALLOCATE = 17,
	URING_OPENAT = 18,
	URING_CLOSE = 19,
	URING_STATX = 21,
	URING_READ = 22,
	URING_WRITE = 23,
	URING_FADVISE = 24,
	URING_OPENAT2 = 28,
	URING_SPLICE = 30,
	URING_RENAMEAT = 35,
	URING_UNLINKAT = 36,
	URING_MKDIRAT = 37,
	URING_SYMLINKAT = 38,
	URING_LINKAT = 39,
	URING_FSETXATTR = 41,
	URING_SETXATTR = 42,
	URING_FGETXATTR = 43,
	URING_GETXATTR = 44,
	URING_CMD = 46,
	URING_FTRUNCATE = 55,
	URING_READV_FIXED = 60,
	URING_WRITEV_FIXED = 61,
	URING_CMD128 = 64,
	URING_OPCODES,
};

static const u8 uring_ops[URING_OPCODES] = {
	[URING_READV] = OP_READ,	  [URING_WRITEV] = OP_WRITE,	  [URING_FSYNC] = OP_SYNC,
	[URING_READ_FIXED] = OP_READ,	  [URING_WRITE_FIXED] = OP_WRITE, [URING_SYNC_FILE_RANGE] = OP_SYNC,
	[URING_FALLOCATE] = OP_FALLOCATE, [URING_OPENAT] = OP_OPEN,	  [URING_CLOSE] = OP_CLOSE,
	[URING_STATX] = OP_STAT,	  [URING_READ] = OP_READ,	  [URING_WRITE] = OP_WRITE,
	[URING_FADVISE] = OP_ADVISE,	  [URING_OPENAT2] = OP_OPEN,	  [URING_SPLICE] = OP_COPY,
	[URING_RENAMEAT] = OP_RENAME,	  [URING_UNLINKAT] = OP_UNLINK,	  [URING_MKDIRAT] = OP_MKDIR,
	[URING_SYMLINKAT] = OP_SYMLINK,	  [URING_LINKAT] = OP_LINK,	  [URING_FSETXATTR] = OP_XATTR,
	[URING_SETXATTR] = OP_XATTR,	  [URING_FGETXATTR] = OP_XATTR,	  [URING_GETXATTR] = OP_XATTR,
	[URING_FTRUNCATE] = OP_TRUNCATE,  [URING_READV_FIXED] = OP_READ,  [URING_WRITEV_FIXED] = OP_WRITE,
};

// A request's low flags are those of its SQE.
#define URING_FIXED_FILE (1 << 0)
#define URING_LINKS (1 << 2 | 1 << 3)
#define URING_SKIP_SUCCESS (1 << 6)
#define URING_ANY_SLOT (~0U)
#define SPLICE_FIXED_SOURCE (1U << 31)
#define KIND_SOCKET 12

// A struct filename begins with the pointer to its text.
#define PATH_TEXT(type, request, field)                                            \
	peek64((void *)peek64(bpf_core_field_exists(((struct type *)0)->field)     \
				      ? (void *)&((struct type *)(request))->field \
				      : (void *)&((struct type##___delayed *)(request))->field))
#define NAME_AT(type, folder, field) name_text(n, READ((struct type *)req, folder), PATH_TEXT(type, req, field), true)

// fixed_file looks up a registered file in the io_uring instance's table, whose layout changed in Linux 6.13. The low
// bits of its pointers are flags.
GLOBAL u64 fixed_file(u64 address, u32 slot)
{
	struct io_ring_ctx *ring = READ((struct io_kiocb *)address, ctx);

	if (!bpf_core_field_exists(ring->file_table.data))
		return slot < READ(ring, nr_user_files) ? peek64((u64 *)READ(ring, file_table.files) + slot) & ~7ULL
							: 0;
	if (slot >= READ(ring, file_table.data.nr))
		return 0;
	struct io_rsrc_node *node = (void *)peek64(READ(ring, file_table.data.nodes) + slot);
	return READ(node, file_ptr) & ~7ULL;
}

INLINE struct file *uring_file(struct io_kiocb *req, bool fixed, s32 fd)
{
	return fixed ? (void *)fixed_file((u64)req, fd) : file_of(fd);
}

INLINE u64 uring_guard(struct io_kiocb *req)
{
	return mix((u64)READ(req, ctx) + READ(req, opcode), READ(req, cqe.user_data));
}

// name_uring_paths names a request's paths, or returns false if it takes none.
GLOBAL int name_uring_paths(const struct namer *n, struct request *r, u64 req, u32 opcode)
{
	if (!r)
		return false;
	struct event *e = &r->event;

	switch (opcode) {
	case URING_OPENAT:
	case URING_OPENAT2:
		e->name = NAME_AT(io_open, dfd, filename);
		e->arg = READ((struct io_open *)req, how.flags);
		r->slot = READ((struct io_open *)req, file_slot);
		return true;
	case URING_STATX:
		e->name = NAME_AT(io_statx, dfd, filename);
		return true;
	case URING_UNLINKAT:
		e->name = NAME_AT(io_unlink, dfd, filename);
		if (READ((struct io_unlink *)req, flags) & AT_REMOVEDIR)
			e->op = OP_RMDIR;
		return true;
	case URING_MKDIRAT:
		e->name = NAME_AT(io_mkdir, dfd, filename);
		return true;
	case URING_RENAMEAT:
		e->name = NAME_AT(io_rename, old_dfd, oldpath);
		e->name2 = NAME_AT(io_rename, new_dfd, newpath);
		return true;
	case URING_LINKAT:
		e->name = NAME_AT(io_link, old_dfd, oldpath);
		e->name2 = NAME_AT(io_link, new_dfd, newpath);
		return true;
	case URING_SYMLINKAT:
		e->name = NAME_AT(io_link, new_dfd, newpath);
		e->name2 = name_text(n, NO_FOLDER, PATH_TEXT(io_link, req, oldpath), true);
		return true;
	case URING_SETXATTR:
	case URING_GETXATTR:
		e->name = name_text(n, AT_FDCWD, PATH_TEXT(io_xattr, req, filename), true);
		return true;
	}
	return false;
}

GLOBAL int describe_uring_range(struct request *r, u64 req, u32 opcode, u32 compat)
{
	struct io_rw *rw = (void *)req;
	struct io_sync *sync = (void *)req;
	struct io_ftrunc *truncation = (void *)req;
	struct io_fadvise *advice = (void *)req;

	if (!r)
		return 0;
	struct event *e = &r->event;
	if (e->op == OP_READ || e->op == OP_WRITE) {
		s64 size = READ(rw, len);
		if (opcode <= URING_WRITEV || opcode >= URING_READV_FIXED)
			size = vector_size(READ(rw, addr), size, compat);
		describe_transfer(r, READ(rw, kiocb.ki_pos), size, READ(rw, flags));
	} else if (opcode == URING_FALLOCATE || opcode == URING_SYNC_FILE_RANGE) {
		e->offset = READ(sync, off);
		e->size = READ(sync, len);
		if (opcode == URING_FALLOCATE)
			e->arg = READ(sync, mode);
	} else if (opcode == URING_FADVISE && bpf_core_field_exists(advice->len)) {
		e->offset = READ(advice, offset);
		e->size = peek64(&advice->len);
		if (bpf_core_field_size(advice->len) == sizeof(u32))
			e->size = (u32)e->size;
		e->arg = READ(advice, advice);
	} else if (opcode == URING_FTRUNCATE && bpf_core_field_exists(truncation->len)) {
		e->size = READ(truncation, len);
	}
	return 0;
}

// name_uring_files names the files of a request that takes descriptors, and reports whether to record it. A linked
// request may get its file only from the one before it, so it is kept and named again on completion.
GLOBAL int name_uring_files(struct task *task, const struct namer *n, struct request *r, u64 address)
{
	struct io_kiocb *req = (void *)address;
	struct io_splice *splice = (void *)req;
	struct io_close *close = (void *)req;

	if (!task || !r)
		return false;
	struct event *e = &r->event;
	bool fixed = READ(req, flags) & URING_FIXED_FILE;
	s32 fd = READ(req, cqe.fd);
	if (e->op == OP_CLOSE) {
		u32 slot = READ(close, file_slot);
		fixed = slot;
		fd = fixed ? (s32)slot - 1 : READ(close, fd);
	}
	struct file *file = uring_file(req, fixed, fd);
	r->file = (u64)file;
	if (e->op != OP_COPY) {
		r->slot = fixed ? fd + 1 : 0;
		if (is_ignored(task, file) && !r->linked)
			return false;
		e->name = name_file(n, file);
		return true;
	}
	struct file *source = uring_file(req, READ(splice, flags) & SPLICE_FIXED_SOURCE, READ(splice, splice_fd_in));
	if (is_ignored(task, source) && is_ignored(task, file))
		return false;
	e->name = name_file(n, source);
	e->name2 = name_file(n, file);
	struct file *stream = stream_of(e, source, file);
	if (stream && !r->linked && is_ready((u64)stream, stream == file))
		e->flags |= EVENT_STREAM_READY;
	e->size = READ(splice, len);
	e->offset = READ(splice, off_in) != NONE ? READ(splice, off_in) : position_of(source, e->name);
	e->offset2 = READ(splice, off_out) != NONE ? READ(splice, off_out) : position_of(file, e->name2);
	return true;
}

// follow_chain names a request that uses a fixed-file slot which an earlier open in its chain has yet to fill. That
// cannot wait for completion, because a close has no file by then.
INLINE void follow_chain(struct submission_state *submission, struct request *r)
{
	if (!r->slot)
		return;
	if (r->event.op == OP_OPEN) {
		submission->chain_slot = r->slot;
		submission->chain_name = r->event.name;
	} else if (r->slot == submission->chain_slot) {
		r->event.name = submission->chain_name;
		r->file = 0;
	}
}

// The loader attaches this to io_uring_submit_sqe on kernels before 6.4.
SEC("tp_btf/io_uring_submit_req")
int on_uring_submit(u64 *ctx)
{
	struct thread *t = this_thread();
	struct task *task = traced_task(t);

	if (!t || !task)
		return 0;
	u64 key = argument(ctx, 0);
	struct io_kiocb *req = (void *)key;
	u64 opcode = READ(req, opcode);
	u32 flags = READ(req, flags);
	bool linked = t->submission.in_chain || (flags & URING_LINKS);

	if (!t->submission.in_chain)
		t->submission.chain_slot = 0;
	t->submission.in_chain = flags & URING_LINKS;
	if (t->submission.issuing)
		charge_issued_read(t);
	// The address is being reused, so any request still tracked under it ended without a completion.
	complete_request(t, key, NO_RESULT, NONE, SCRATCH_SUBMIT);
	if (opcode == URING_CMD || opcode == URING_CMD128) {
		struct file *file = uring_file(req, flags & URING_FIXED_FILE, READ(req, cqe.fd));
		add(&task->counters[COUNTER_URING_COMMANDS], kind_of(READ(file, f_inode)) != KIND_SOCKET);
	}
	barrier_var(opcode);
	u8 op = opcode < URING_OPCODES ? uring_ops[opcode] : 0;
	struct request *r = op ? new_request(t, SCRATCH_SUBMIT, op, CALL_IO_URING) : NULL;
	if (!r)
		return 0;
	struct namer n = op == OP_READ || op == OP_WRITE ? namer_of(task, t, SCRATCH_SUBMIT)
							 : fresh_namer(task, t, SCRATCH_SUBMIT);
	r->guard = uring_guard(req);
	r->silent = flags & URING_SKIP_SUCCESS;
	r->linked = linked;
	if (!name_uring_paths(&n, r, key, opcode) && !name_uring_files(task, &n, r, key))
		return 0;
	follow_chain(&t->submission, r);
	describe_uring_range(r, key, opcode, t->syscall.compat);
	// An unlinked read is issued next, by this thread, unless it goes to a worker.
	t->syscall.storage_before = storage_read();
	if (op == OP_READ && !linked && !r->direct && t->syscall.storage_before != NONE) {
		r->event.storage = 0;
		t->submission.issuing = key;
	}
	track_request(task, key, r);
	return 0;
}

// A request is passed to a worker thread, whose reads from storage cannot be attributed to single requests.
SEC("tp_btf/io_uring_queue_async_work")
int on_uring_handover(u64 *ctx)
{
	u64 key = argument(ctx, 0);
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	if (r)
		r->event.storage = NONE;
	return 0;
}

// name_on_completion names the file that a request really used, where that was not known at submission.
GLOBAL int name_on_completion(struct thread *t, struct request *r, u64 address)
{
	struct io_kiocb *req = (void *)address;
	struct task *task = r ? task_of(r->event.origin.task) : NULL;

	if (!t || !r || !task || t->member.origin.task != r->event.origin.task ||
	    t->member.origin.pid != r->event.origin.pid)
		return 0;
	struct event *e = &r->event;
	struct file *file = READ(req, file);
	s32 result = READ(req, cqe.res);
	struct namer n = namer_of(task, t, SCRATCH_COMPLETE);

	// Later links may have closed a fixed file by now, and opened another in its slot.
	if (e->op == OP_OPEN && result >= 0 && !(r->slot && r->linked)) {
		file = uring_file(req, r->slot, r->slot && r->slot != URING_ANY_SLOT ? (s32)r->slot - 1 : result);
		n = fresh_namer(task, t, SCRATCH_COMPLETE);
	}
	if (!file || (u64)file == r->file || e->op == OP_COPY)
		return 0;
	e->name = name_file(&n, file);
	e->shard = t->member.shard;
	r->direct = is_direct(file);
	return 0;
}

GLOBAL int finish_uring(struct thread *t, u64 key, s64 result, s64 end)
{
	struct event e;

	return finish_request(t, key, result, end, &e, true);
}

// Only the request is taken from the tracepoint, whose other arguments change between releases.
SEC("tp_btf/io_uring_complete")
int on_uring_complete(u64 *ctx)
{
	u64 key = argument(ctx, 1);
	struct io_kiocb *req = (void *)key;
	struct request *r = bpf_map_lookup_elem(&requests, &key);

	if (!r || r->guard != uring_guard(req))
		return 0;
	struct thread *t = this_thread();
	if (t && t->submission.issuing == key)
		charge_issued_read(t);
	if (r->linked || r->event.op == OP_OPEN || r->file != (u64)READ(req, file))
		name_on_completion(t, r, key);
	finish_uring(t, key, READ(req, cqe.res), READ((struct io_rw *)req, kiocb.ki_pos));
	return 0;
}
