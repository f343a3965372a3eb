#include "job.h"

#include <pwd.h>
#include <slurm/slurm.h>
#include <string.h>

#include "components.h"

/* A longer command line is cut, so that the request still fits a message. */
enum {
	ARGUMENT_BYTES = 64 * 1024
};

const char *job_variable(spank_t spank, const char *name)
{
	char **entry = NULL;
	const char *value = NULL;
	spank_get_item(spank, S_JOB_ENV, &entry);
	while (!value && entry && *entry)
		value = value_of(*entry++, name);
	return value;
}

uint32_t job_item(spank_t spank, spank_item_t which)
{
	uint32_t value = NO_VAL;
	spank_get_item(spank, which, &value);
	return value;
}

static uint32_t job_number(spank_t spank, const char *name, uint32_t otherwise)
{
	const char *text = job_variable(spank, name);
	if (!text || !*text)
		return otherwise;
	/* Not strtoul: built against a new glibc, that would keep the plugin from loading with an older one. */
	uint32_t number = 0;
	for (; '0' <= *text && *text <= '9'; text++)
		number = number * 10 + (uint32_t)(*text - '0');
	return number;
}

static void add_user(spank_t spank, struct message *request)
{
	gid_t *groups = NULL;
	int count = 0;
	message_add_number(request, "uid", job_item(spank, S_JOB_UID));
	message_add_number(request, "gid", job_item(spank, S_JOB_GID));
	spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count);
	for (int i = 0; groups && i < count; i++)
		message_add_number(request, "group", groups[i]);

	/*
	 * Prefer the environment, which spares the site's directory service a query from every node. A batch step's
	 * environment does not have the name yet.
	 */
	const char *name = job_variable(spank, "SLURM_JOB_USER");
	struct passwd entry, *found = NULL;
	char strings[16384];
	if (!name && getpwuid_r(job_item(spank, S_JOB_UID), &entry, strings, sizeof(strings), &found) == 0 && found)
		name = found->pw_name;
	message_add(request, "user", name);
}

static void add_command(spank_t spank, struct message *request)
{
	char **argv = NULL;
	int argc = 0;
	size_t bytes = 0;
	spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
	for (int i = 0; i < argc && argv[i] && (bytes += sizeof("arg=") + strlen(argv[i])) <= ARGUMENT_BYTES; i++)
		message_add(request, "arg", argv[i]);
}

static bool is_batch(spank_t spank)
{
	return job_item(spank, S_JOB_STEPID) == SLURM_BATCH_SCRIPT;
}

void job_describe(spank_t spank, struct message *request)
{
	message_add_number(request, "job", job_item(spank, S_JOB_ID));
	message_add_number(request, "step", job_item(spank, S_JOB_STEPID));
	add_user(spank, request);
	/* For a batch script Slurm gives the whole job's count. */
	message_add_number(request, "tasks", is_batch(spank) ? 1 : job_item(spank, S_JOB_TOTAL_TASK_COUNT));
	message_add(request, "job_name", job_variable(spank, "SLURM_JOB_NAME"));
	/* The item S_SLURM_RESTART_COUNT is always 0. */
	message_add(request, "attempt", job_variable(spank, "SLURM_RESTART_COUNT"));
	if (job_item(spank, S_JOB_ARRAY_ID) != 0 && job_item(spank, S_JOB_ARRAY_TASK_ID) != NO_VAL) {
		message_add_number(request, "array_job", job_item(spank, S_JOB_ARRAY_ID));
		message_add_number(request, "array_task", job_item(spank, S_JOB_ARRAY_TASK_ID));
	}
	add_command(spank, request);
}

/* Reports whether the step is part of a heterogeneous job or step. SPANK's items then describe only this component. */
static bool is_component(spank_t spank)
{
	uint32_t own = job_item(spank, S_JOB_TOTAL_TASK_COUNT);
	return job_item(spank, S_JOB_STEPID) < SLURM_INTERACTIVE_STEP &&
	       (job_variable(spank, "SLURM_HET_SIZE") || job_number(spank, "SLURM_STEP_NUM_TASKS", own) != own);
}

bool job_is_described_late(spank_t spank)
{
	return is_batch(spank) || is_component(spank);
}

uint32_t job_describe_late(spank_t spank, struct message *request)
{
	message_add(request, "attempt", job_variable(spank, "SLURM_RESTART_COUNT"));
	if (!is_component(spank))
		return 0;
	uint32_t id = job_item(spank, S_TASK_GLOBAL_ID), own = job_item(spank, S_JOB_TOTAL_TASK_COUNT);
	uint32_t first = job_number(spank, "SLURM_PROCID", id) - id,
		 all = job_number(spank, "SLURM_STEP_NUM_TASKS", own);
	message_add(request, "job", job_variable(spank, "SLURM_JOB_ID"));
	message_add_number(request, "tasks", all);
	message_add_number(request, "first_task", first);
	message_add(request, "flags", components_flags(first == 0, first + own >= all));
	return first;
}
