#include "callbacks.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char noted[8][64];
static size_t count;

static void describe(spank_t spank, spank_item_t which, char text[static 16])
{
	uint32_t value;
	if (spank_get_item(spank, which, &value) == ESPANK_SUCCESS)
		snprintf(text, 16, "%u", value);
}

static void log_callback(spank_t spank, const char *name)
{
	static const char *const contexts[] = {
		[S_CTX_ERROR] = "unknown",	 [S_CTX_LOCAL] = "local",   [S_CTX_REMOTE] = "remote",
		[S_CTX_ALLOCATOR] = "allocator", [S_CTX_SLURMD] = "slurmd", [S_CTX_JOB_SCRIPT] = "job_script",
	};
	char job[16] = "-", task[16] = "-", host[HOST_NAME_MAX + 1] = "";
	size_t context = spank_context();
	describe(spank, S_JOB_ID, job);
	describe(spank, S_TASK_GLOBAL_ID, task);
	gethostname(host, sizeof(host) - 1);
	/* On a node, write to Slurm's log. srun, salloc and sbatch show only messages that are meant for the user. */
	(context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR ? slurm_spank_log : slurm_info)(
		"iotrace: callback=%s context=%s job=%s node=%s task=%s", name,
		contexts[context < sizeof(contexts) / sizeof(*contexts) ? context : S_CTX_ERROR], job, host, task);
}

void called(spank_t spank, const char *name, int argc, char **argv)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (count < sizeof(noted) / sizeof(*noted))
		snprintf(noted[count++], sizeof(*noted), "%s:%lld", name, now.tv_sec * 1000000000LL + now.tv_nsec);
	for (int i = 0; i < argc; i++)
		if (strcmp(argv[i], "debug") == 0)
			log_callback(spank, name);
}

void add_callbacks(struct message *request)
{
	for (size_t i = 0; i < count; i++)
		message_add(request, "callback", noted[i]);
	count = 0;
}

void forget_callbacks(void)
{
	count = 0;
}

/* The callbacks in which the plugin has nothing else to do. */
#define ONLY_NOTED(name)                                             \
	int slurm_spank_##name(spank_t spank, int argc, char **argv) \
	{                                                            \
		called(spank, #name, argc, argv);                    \
		return ESPANK_SUCCESS;                               \
	}

ONLY_NOTED(local_user_init)
ONLY_NOTED(slurmd_exit)

/* A plugin that has these makes slurmd start two more processes for every job, so only `make JOB_SCRIPTS=1` builds
 * them. */
#ifdef IOTRACE_JOB_SCRIPTS
ONLY_NOTED(job_prolog)
ONLY_NOTED(job_epilog)
#endif
