// Call sites. Unwinding without frame pointers needs tables that only user space has, and a stack's bytes are the
// job's data. So the programs send just the words that may be return addresses, as a file and an offset, and those
// that may be frame pointers. Each different set is sent once.
#pragma once

#include "mounts.h"
#include "userdata.h"

#define STACK_PIECE_WORDS 64
#define STACK_PIECES 32
#define STACK_WINDOW (STACK_PIECES * STACK_PIECE_WORDS * 8)
#define VM_EXEC 0x4

struct stack_scan {
	u64 top;	       // the stack pointer
	u64 start, end;	       // of the mapping that was looked up last
	u64 name, file_offset; // its file and the offset of start, if it maps code
	u64 piece[STACK_PIECE_WORDS];
	struct namer namer;
	struct stack_record record;
};

MAP(stack_scans, PERCPU_ARRAY, u32, struct stack_scan, 1, 0);

// is_code reports whether an address is in an executable mapping of a file, and leaves that mapping in s.
GLOBAL int is_code(struct stack_scan *s, u64 address)
{
	if (!s || address < 0x10000 || address >> 48)
		return false;
	if (address < s->start || address >= s->end) {
		struct vm_area_struct *vma = (void *)mapping_at(address);
		struct file *file = READ(vma, vm_file);
		s->start = READ(vma, vm_start);
		s->end = READ(vma, vm_end);
		s->file_offset = mapped_offset(vma, s->start);
		s->name = file && (READ(vma, vm_flags) & VM_EXEC) ? name_path(&s->namer, (u64)visible_path(file)) : 0;
		if (s->name)
			send_layer(&s->namer, s->name, (u64)file);
	}
	return s->name != 0;
}

GLOBAL int scan_word(struct stack_scan *s, u64 value, u32 slot)
{
	if (!s)
		return 0;
	struct stack_word word = {.slot = slot};

	if (value - s->top < STACK_WINDOW) {
		// A frame pointer points just below a return address.
		if (value % 8 || !is_code(s, user_s64(value + 8, 0)))
			return 0;
		word.offset = value - s->top;
	} else if (is_code(s, value)) {
		word.name = s->name;
		word.offset = s->file_offset + value - s->start;
	} else {
		return 0;
	}
	u64 count = s->record.count;
	barrier_var(count);
	if (count < MAX_STACK_WORDS) {
		s->record.words[count] = word;
		s->record.count++;
		s->record.id = mix(s->record.id + word.name, (u64)word.offset << 32 | slot);
	}
	return 0;
}

// scan_piece scans one piece of the stack, and reports whether to go on. Pieces are aligned, so that none crosses the
// end of the stack.
GLOBAL int scan_piece(struct stack_scan *s, u64 index, u32 enough)
{
	if (!s || s->record.count >= enough)
		return false;
	u64 address = (s->top & ~(sizeof(s->piece) - 1)) + index * sizeof(s->piece);
	if (bpf_probe_read_user(s->piece, sizeof(s->piece), (void *)address))
		return false;
#pragma nounroll
	for (int i = 0; i < STACK_PIECE_WORDS; i++) {
		u64 slot = address + i * 8 - s->top;
		if (s->piece[i] && slot < STACK_WINDOW)
			scan_word(s, s->piece[i], slot);
	}
	return true;
}

// record_call_site sets the stack id of the call in progress. The caller has replaced the call's arguments with the
// output of user_registers.
GLOBAL int record_call_site(struct task *task, struct thread *t)
{
	u32 zero = 0;
	struct stack_scan *s = bpf_map_lookup_elem(&stack_scans, &zero);

	if (!task || !t || !s)
		return 0;
	s->namer = namer_of(task, t, SCRATCH_EXIT);
	s->top = t->syscall.args[2];
	s->start = s->end = s->name = s->record.id = s->record.count = 0;
	scan_word(s, t->syscall.args[1], SLOT_PC);
	scan_word(s, t->syscall.args[3], SLOT_FP);
	scan_word(s, t->syscall.args[4], SLOT_LR);
	// Collect more words than frames: libc's frames come first, and stale return addresses lie between true ones.
	u32 enough = 64 + 4 * task->settings.stack_depth;
#pragma nounroll
	for (int i = 0; i < STACK_PIECES && scan_piece(s, i, enough); i++)
		;
	u64 id = s->record.id = make_name(s->record.id, false), key = mix(s->namer.salt, id), count = s->record.count;
	struct known_name *slot = known_slot(key);
	barrier_var(count);
	if (!slot || count > MAX_STACK_WORDS)
		return 0;
	if (cached_name(slot, key) != id) {
		s->record.type = RECORD_STACK;
		s->record.task = t->member.origin.task;
		u64 size = __builtin_offsetof(struct stack_record, words) + count * sizeof(struct stack_word);
		if (!send(task, t->member.shard, &s->record, size, ORDINARY, true))
			return 0;
		cache_name(slot, key, id);
	}
	t->syscall.event.stack = id;
	return 0;
}
