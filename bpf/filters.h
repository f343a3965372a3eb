// The filters: which operations are counted at all, and which of those are kept as events. The others are aggregated in
// counters.
#pragma once

#include "maps.h"

// is_wanted reports whether operations on a name are counted. Pseudo files count only at the verbose level.
INLINE bool is_wanted(const struct task *task, u64 name)
{
	return !(name & NAME_PSEUDO) || task->settings.level == LEVEL_VERBOSE;
}

// is_muted reports whether user space has said that the path filter rejects the event's file.
INLINE bool is_muted(const struct event *e)
{
	u64 key = e->name ^ e->origin.task;
	u32 index = (key >> 32) % MUTED_NAMES;
	u64 *entry = bpf_map_lookup_elem(&muted, &index);

	return entry && *entry == key && !e->name2;
}

INLINE bool is_kept(const struct task *task, const struct event *e)
{
	const struct task_settings *s = &task->settings;

	if (task->paused || !(s->ops >> e->op & 1))
		return false;
	if (!s->selective)
		return true;
	s64 size = e->bytes != NONE ? e->bytes : e->size;
	return e->duration >= s->min_duration && (!s->min_size || size >= (s64)s->min_size) &&
	       (!s->errors_only || e->error) && !(s->by_path && is_muted(e));
}

// needs_notice reports whether an event is slow or failed in a way that the collector must see at once, even if the
// filters reject it. The collector must also see where each new link leads, and what each rename does.
INLINE bool needs_notice(const struct task *task, const struct event *e)
{
	return e->duration >= task->settings.notice_after || e->op == OP_SYMLINK || e->op == OP_RENAME ||
	       (e->error && task->settings.notice_errors[e->error / 64 % 4] >> e->error % 64 & 1);
}
