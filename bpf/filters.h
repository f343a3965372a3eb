// Which operations count at all, and which of those are kept as events. The rest are only tallied.
#pragma once

#include "maps.h"

INLINE bool is_wanted(const struct task *task, u64 name)
{
	return !(name & NAME_PSEUDO) || task->settings.level == LEVEL_VERBOSE;
}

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

// is_noteworthy reports whether the collector wants an event at once, kept or not.
INLINE bool is_noteworthy(const struct task *task, const struct event *e)
{
	return e->duration >= task->settings.notice_after ||
	       (e->error && task->settings.notice_errors[e->error / 64 % 4] >> e->error % 64 & 1);
}
