/*
 * The SPANK plugin: offers --iotrace, and tells the node's daemon about the steps that use it. On a node every
 * callback returns success, because a failure there can drain the node.
 */
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "callbacks.h"
#include "client.h"
#include "flags.h"
#include "note.h"

SPANK_PLUGIN(iotrace, 1)

/* How the option reaches a batch step under --export=NONE, where its callback does not run. */
#define OPTION_VARIABLE "SLURM_SPANK__SLURM_SPANK_OPTION_iotrace_iotrace"

/* A longer command line is cut, so that the request still fits a message. */
enum {
	ARGUMENT_BYTES = 64 * 1024
};

static struct {
	const char *socket, *bin;
	bool debug;
} config = {.socket = "/run/iotrace/control.sock"};

static struct {
	enum {
		UNDECIDED,
		TRACED,
		UNTRACED
	} state;
	bool unasked; /* the job lacks the option, and so hears nothing */
	char *option;
	char host[HOST_NAME_MAX + 1];
	char cwd[PATH_MAX];
} step;

/* Shared with the tasks, which are forked before the daemon has said whether it wants to hear from them. */
static struct shared {
	bool wants_output;
	atomic_bool warned;
	atomic_uint last_refusal; /* a hash */
} unshared, *shared = &unshared;

static struct message request, reply;

/* Slurm passes a bare --iotrace as NULL, "" or "(null)". */
static const char *option_text(const char *argument)
{
	return argument && strcmp(argument, "(null)") != 0 ? argument : "";
}

static int on_option(int value, const char *argument, int remote)
{
	(void)value;
	if (!remote)
		return flags_refused(config.bin, option_text(argument)) ? -1 : ESPANK_SUCCESS;
	free(step.option);
	step.option = strdup(option_text(argument));
	return ESPANK_SUCCESS;
}

static const char *job_variable(spank_t spank, const char *name)
{
	char **entry = NULL;
	const char *value = NULL;
	spank_get_item(spank, S_JOB_ENV, &entry);
	while (!value && entry && *entry)
		value = value_of(*entry++, name);
	return value;
}

/* Returns a 32-bit item, or NO_VAL. */
static uint32_t item(spank_t spank, spank_item_t which)
{
	uint32_t value = NO_VAL;
	spank_get_item(spank, which, &value);
	return value;
}

static const char *reply_value(const char *key)
{
	const char *field = NULL, *value = NULL;
	while (!value && (field = message_next(&reply, field)))
		value = value_of(field, key);
	return value;
}

static void begin(const char *op)
{
	request.length = 0;
	request.overflowed = request.with_output = false;
	message_add(&request, "op", op);
	add_callbacks(&request);
}

/* Reports whether the reply refuses in the words of the last refusal, as it may for every task. */
static bool repeats_refusal(void)
{
	unsigned hash = 1;
	for (const char *field = NULL, *text; (field = message_next(&reply, field));)
		for (text = value_of(field, "message"); text && *text; text++)
			hash = hash * 33 + (unsigned char)*text;
	return atomic_exchange(&shared->last_refusal, hash) == hash;
}

/* Sends the request, passes the daemon's messages on, and reports whether it agreed. No reply ends the tracing,
 * unless the next daemon can carry it on. */
static bool submit(bool may_wait)
{
	for (const char *field = NULL; config.debug && (field = message_next(&request, field));)
		slurm_info("iotrace: sending %s", field);

	int error = exchange(config.socket, &request, &reply, may_wait);
	const char *status = error ? NULL : reply_value("status");
	if (!status) {
		if (!step.unasked && !atomic_exchange(&shared->warned, true))
			slurm_spank_log("iotrace: warning: %s on %s: no answer from the daemon at %s: %s",
					step.state == TRACED ? "logs may be incomplete" : "not tracing", step.host,
					config.socket, strerror(error ? error : EPROTO));
		if (!may_wait || !is_absence(error))
			step.state = UNTRACED;
		return false;
	}
	bool agreed = strcmp(status, "ok") == 0;
	if (step.unasked || (!agreed && repeats_refusal()))
		return agreed;
	for (const char *field = NULL, *text; (field = message_next(&reply, field));)
		if ((text = value_of(field, "message")))
			slurm_spank_log("iotrace: %s", text);
		else if ((text = value_of(field, "report")))
			slurm_spank_log("%s", text);
	return agreed;
}

static void find_host(void)
{
	gethostname(step.host, sizeof(step.host) - 1);
	step.host[strcspn(step.host, ".")] = '\0';
}

static void add_user(spank_t spank)
{
	gid_t *groups = NULL;
	int count = 0;
	message_add_number(&request, "uid", item(spank, S_JOB_UID));
	message_add_number(&request, "gid", item(spank, S_JOB_GID));
	spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count);
	for (int i = 0; groups && i < count; i++)
		message_add_number(&request, "group", groups[i]);

	/* A batch step's environment has no name yet. Others spare the site's directory a query from every node. */
	const char *name = job_variable(spank, "SLURM_JOB_USER");
	struct passwd entry, *found = NULL;
	char strings[16384];
	if (!name && getpwuid_r(item(spank, S_JOB_UID), &entry, strings, sizeof(strings), &found) == 0 && found)
		name = found->pw_name;
	message_add(&request, "user", name);
}

static void add_command(spank_t spank)
{
	char **argv = NULL;
	int argc = 0;
	size_t bytes = 0;
	spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
	for (int i = 0; i < argc && argv[i] && (bytes += sizeof("arg=") + strlen(argv[i])) <= ARGUMENT_BYTES; i++)
		message_add(&request, "arg", argv[i]);
}

/* Opens the step's capture if it or the site asked for one, and reports whether it is traced. */
static bool open_step(spank_t spank)
{
	const char *flags = step.option ? step.option : job_variable(spank, OPTION_VARIABLE);
	uint32_t id = item(spank, S_JOB_STEPID);
	if (id == SLURM_EXTERN_CONT)
		return false;
	step.unasked = !flags;
	find_host();

	begin("step");
	message_add_number(&request, "job", item(spank, S_JOB_ID));
	message_add_number(&request, "step", id);
	add_user(spank);
	message_add(&request, "host", step.host);
	message_add(&request, "cwd", step.cwd);
	/* For a batch script Slurm gives the whole job's count. */
	message_add_number(&request, "tasks", id == SLURM_BATCH_SCRIPT ? 1 : item(spank, S_JOB_TOTAL_TASK_COUNT));
	message_add(&request, "job_name", job_variable(spank, "SLURM_JOB_NAME"));
	if (item(spank, S_JOB_ARRAY_ID) != 0 && item(spank, S_JOB_ARRAY_TASK_ID) != NO_VAL) {
		message_add_number(&request, "array_job", item(spank, S_JOB_ARRAY_ID));
		message_add_number(&request, "array_task", item(spank, S_JOB_ARRAY_TASK_ID));
	}
	add_command(spank);
	if (step.unasked) {
		note_append(config.socket, &request);
		message_add(&request, "unasked", "1");
		return site_traces_all(config.socket) && submit(false);
	}
	message_add(&request, "flags", option_text(flags));
	message_add(&request, "defaults", job_variable(spank, "IOTRACE"));
	bool traced = submit(false);
	shared->wants_output = traced && reply_value("output");
	return traced;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	static struct spank_option option = {
		.name = "iotrace",
		.arginfo = "flags",
		.usage = "Record each task's file I/O (see `iotrace flags`).",
		.has_arg = 2,
		.cb = on_option,
	};
	for (int i = 0; i < argc; i++) {
		const char *value;
		if ((value = value_of(argv[i], "socket")))
			config.socket = strdup(value) ?: config.socket;
		else if ((value = value_of(argv[i], "bin")))
			config.bin = strdup(value);
		else if (strcmp(argv[i], "debug") == 0)
			config.debug = true;
		else
			slurm_error("iotrace: plugstack.conf: ignoring \"%s\": expected socket=, bin= or debug",
				    argv[i]);
	}
	called(spank, "init", argc, argv);
	spank_option_register(spank, &option);
	return ESPANK_SUCCESS;
}

/* The only callback of slurmstepd itself that runs in the job's working directory. */
int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
	called(spank, "user_init", argc, argv);
	void *page = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (page != MAP_FAILED)
		shared = page;
	if (!getcwd(step.cwd, sizeof(step.cwd)))
		step.cwd[0] = '\0';
	return ESPANK_SUCCESS;
}

/* Runs as root, and no task calls exec before the last of these calls has returned. */
int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
	if (step.state == UNDECIDED)
		step.state = open_step(spank) ? TRACED : UNTRACED;
	called(spank, "task_post_fork", argc, argv);
	if (step.state != TRACED && !step.unasked)
		return ESPANK_SUCCESS;
	begin("task");
	message_add_number(&request, "task", item(spank, S_TASK_GLOBAL_ID));
	message_add_number(&request, "pid", item(spank, S_TASK_PID));
	if (step.unasked)
		note_append(config.socket, &request);
	if (step.state == TRACED)
		submit(false);
	if (step.state != TRACED)
		shared->wants_output = false;
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
	forget_callbacks(); /* those before the fork are the step's */
	called(spank, "task_init_privileged", argc, argv);
	return ESPANK_SUCCESS;
}

/* Runs in the task's own process, with its final descriptors, once every task is registered. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	called(spank, "task_init", argc, argv);
	if (!shared->wants_output)
		return ESPANK_SUCCESS;
	step.state = TRACED;
	find_host();
	begin("output");
	message_add_number(&request, "task", item(spank, S_TASK_GLOBAL_ID));
	request.with_output = true;
	submit(false);
	return ESPANK_SUCCESS;
}

/* srun hears of a task's end only after this returns, so the logs are whole by the time it does. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	called(spank, "task_exit", argc, argv);
	if (step.state != TRACED)
		return ESPANK_SUCCESS;
	begin("exit");
	message_add_number(&request, "task", item(spank, S_TASK_GLOBAL_ID));
	message_add_number(&request, "status", item(spank, S_TASK_EXIT_STATUS));
	const char *dir = submit(true) ? reply_value("dir") : NULL;
	if (dir && item(spank, S_JOB_NODEID) == 0)
		slurm_spank_log("iotrace: logs are in %s", dir);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	called(spank, "exit", argc, argv);
	note_remove();
	if (step.state == TRACED) {
		begin("end");
		submit(true);
	}
	return ESPANK_SUCCESS;
}
