// io_uring's types since Linux 6.0. A request begins with the structure of its operation.
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_rsrc_node {
	unsigned long file_ptr;
};

struct io_rsrc_data {
	unsigned int nr;
	struct io_rsrc_node **nodes;
};

struct io_file_table {
	struct io_fixed_file *files;
	struct io_rsrc_data data;
};

struct io_ring_ctx {
	struct io_file_table file_table;
	unsigned int nr_user_files;
};

struct io_cqe {
	u64 user_data;
	s32 res;
	int fd;
};

struct io_kiocb {
	struct file *file;
	u8 opcode;
	unsigned int flags;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
};

struct io_rw {
	struct kiocb kiocb;
	u64 addr;
	u32 len;
	int flags;
};

struct io_sync {
	s64 len, off;
	int mode;
};

struct io_fadvise {
	u64 offset;
	u32 len; // 64 bits since Linux 6.11
	u32 advice;
};

struct io_ftrunc {
	s64 len;
};

struct io_close {
	int fd;
	u32 file_slot;
};

struct io_splice {
	s64 off_out, off_in;
	u64 len;
	int splice_fd_in;
	unsigned int flags;
};

struct open_how {
	u64 flags;
};

struct delayed_filename {
	struct filename *__incomplete_filename;
};

// Linux 7.0 wrapped each pointer to a file name in a structure.
#define WITH_FILENAMES(type, fields, ...)            \
	struct type {                                \
		fields;                              \
		filename_pointer __VA_ARGS__;        \
	};                                           \
	struct type##___delayed {                    \
		struct delayed_filename __VA_ARGS__; \
	}

typedef struct filename *filename_pointer;

WITH_FILENAMES(io_open, int dfd; u32 file_slot; struct open_how how, filename);
WITH_FILENAMES(io_statx, int dfd, filename);
WITH_FILENAMES(io_unlink, int dfd; int flags, filename);
WITH_FILENAMES(io_mkdir, int dfd, filename);
WITH_FILENAMES(io_xattr, struct file *file, filename);
WITH_FILENAMES(io_rename, int old_dfd; int new_dfd, oldpath, newpath);
WITH_FILENAMES(io_link, int old_dfd; int new_dfd, oldpath, newpath);

#pragma clang attribute pop
