/*
 * The SPANK plugin: offers --iotrace, and tells the node's daemon about the steps that use it. On a node every
 * callback returns success, because a failure there can drain the node.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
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
#include "components.h"
#include "flags.h"
#include "job.h"
#include "note.h"

SPANK_PLUGIN(iotrace, 1)

/* How the option reaches a batch step under --export=NONE, where its callback does not run. */
#define OPTION_VARIABLE "SLURM_SPANK__SLURM_SPANK_OPTION_iotrace_iotrace"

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
	bool unasked; /* the job did not give --iotrace, so it gets no messages */
	bool described_late;
	pid_t slurmstepd; /* with contain_spank, some callbacks run in children that share its memory */
	char *option;
	char host[HOST_NAME_MAX + 1];
	char cwd[PATH_MAX];
} step;

/*
 * State in memory shared with the tasks. They are forked before the daemon has replied, so they cannot inherit the
 * reply.
 */
static struct shared {
	atomic_bool entered;		 /* the node's first task has entered the job's mount namespace */
	atomic_bool launching, launched; /* one task sends the launch request, and the others wait for it */
	bool deferred;			 /* the daemon opens the capture only at the launch request */
	bool launch_agreed;
	uint32_t first_task; /* of a component of a heterogeneous step */
	bool wants_output;
	atomic_bool warned;
	atomic_uint last_refusal; /* a hash of the last refusal's messages */
} unshared, *shared = &unshared;

enum {
	ENTRY_TIMEOUT_MS = 400,
	LAUNCH_MARGIN_MS = 100, /* the other tasks wait longer than the one that sends the launch request */
};

static struct message request, reply;

/* Slurm passes a bare --iotrace as NULL, "" or "(null)". */
static const char *option_text(const char *argument)
{
	return argument && strcmp(argument, "(null)") != 0 ? argument : "";
}

static int on_option(int value, const char *argument, int remote)
{
	(void)value;
	if (!remote && flags_refused(config.bin, option_text(argument)))
		return -1;
	free(step.option);
	step.option = strdup(option_text(argument));
	return ESPANK_SUCCESS;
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
	message_begin(&request, op);
	add_callbacks(&request);
}

/* Begins a request that slurmstepd makes, itself or through a child. */
static void begin_for_step(const char *op)
{
	begin(op);
	if (getpid() != step.slurmstepd)
		message_add(&request, "for_parent", "1");
}

/* Waits for another process of the step to set a flag, with a timeout so that the job is never held up for long. */
static void await(const atomic_bool *done, int timeout_ms)
{
	while (shared != &unshared && !*done && timeout_ms-- > 0)
		poll(NULL, 0, 1);
}

/*
 * Reports whether the reply has the same messages as the last refusal. Every task may get one, and once is enough to
 * show.
 */
static bool repeats_refusal(void)
{
	unsigned hash = 1;
	for (const char *field = NULL, *text; (field = message_next(&reply, field));)
		for (text = value_of(field, "message"); text && *text; text++)
			hash = hash * 33 + (unsigned char)*text;
	return atomic_exchange(&shared->last_refusal, hash) == hash;
}

/*
 * Sends the request, shows the daemon's messages to the user, and reports whether the daemon agreed. If there is no
 * reply the step is no longer traced, unless a restarted daemon can still continue the capture.
 */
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
		if (!may_wait || !is_daemon_down(error))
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

static const char *step_flags(spank_t spank)
{
	return step.option ? step.option : job_variable(spank, OPTION_VARIABLE);
}

/* Opens the step's capture if the job or the site asked for one, and reports whether the step is traced. */
static bool open_step(spank_t spank)
{
	if (job_item(spank, S_JOB_STEPID) == SLURM_EXTERN_CONT)
		return false;
	begin_for_step("step");
	job_describe(spank, &request);
	message_add(&request, "host", step.host);
	message_add(&request, "cwd", step.cwd);
	if (step.described_late)
		message_add(&request, "deferred", "1");
	if (step.unasked) {
		note_append(&request);
		message_add(&request, "unasked", "1");
		if (!site_traces_all(config.socket))
			return false;
	} else {
		message_add(&request, "flags", option_text(step_flags(spank)));
		message_add(&request, "defaults", job_variable(spank, "IOTRACE"));
		/* The log folder is resolved as this task sees it, so wait until it is in its mount namespace. */
		await(&shared->entered, ENTRY_TIMEOUT_MS);
		message_add_number(&request, "pid", job_item(spank, S_TASK_PID));
	}
	bool traced = submit(false);
	shared->deferred = traced && reply_value("deferred");
	shared->wants_output = traced && reply_value("output");
	return traced;
}

/* Runs in each task of a step that is described late. The first task to get here sends the launch request for all. */
static void launch(spank_t spank)
{
	if (atomic_exchange(&shared->launching, true)) {
		if (shared->deferred)
			await(&shared->launched, get_timeout_ms() + LAUNCH_MARGIN_MS);
		return;
	}
	/* Unlike begin, this leaves the recorded callbacks for the task's own request. */
	message_begin(&request, "launch");
	uint32_t first_task = job_describe_late(spank, &request);
	note_append(&request);
	if (shared->deferred) {
		shared->first_task = first_task;
		shared->launch_agreed = submit(false);
		shared->wants_output = shared->launch_agreed && reply_value("output");
	}
	shared->launched = true;
}

static uint32_t task_id(spank_t spank)
{
	return shared->first_task + job_item(spank, S_TASK_GLOBAL_ID);
}

static bool is_traced(void)
{
	return step.state == TRACED && (!shared->deferred || shared->launch_agreed);
}

/* Applies one argument of the plugin's line in plugstack.conf. */
static void configure(const char *argument)
{
	const char *value;
	if ((value = value_of(argument, "socket"))) {
		config.socket = strdup(value) ?: config.socket;
	} else if ((value = value_of(argument, "bin"))) {
		config.bin = strdup(value);
	} else if ((value = value_of(argument, "timeout"))) {
		if (!set_timeout(value))
			slurm_error("iotrace: plugstack.conf: ignoring \"%s\": expected from %d to %d seconds",
				    argument, MIN_TIMEOUT_S, MAX_TIMEOUT_S);
	} else if (strcmp(argument, "debug") == 0) {
		config.debug = true;
	} else {
		slurm_error("iotrace: plugstack.conf: ignoring \"%s\": expected socket=, bin=, timeout= or debug",
			    argument);
	}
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
	for (int i = 0; i < argc; i++)
		configure(argv[i]);
	called(spank, "init", argc, argv);
	spank_option_register(spank, &option);
	return ESPANK_SUCCESS;
}

/*
 * In srun, this runs after each component's options. On a node, it is the last callback that is sure to run in
 * slurmstepd itself.
 */
int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	called(spank, "init_post_opt", argc, argv);
	/* srun ignores an optional plugin's failure, so exit instead. Nothing has been allocated yet. */
	if (spank_context() == S_CTX_LOCAL && !components_add(step.option))
		exit(EXIT_FAILURE);
	if (spank_context() != S_CTX_REMOTE || job_item(spank, S_JOB_STEPID) == SLURM_EXTERN_CONT)
		return ESPANK_SUCCESS;
	components_receive(spank);
	find_host();
	step.slurmstepd = getpid();
	step.described_late = job_is_described_late(spank);
	step.unasked = !step_flags(spank);
	if (step.unasked)
		note_create(config.socket, job_item(spank, S_JOB_ID), job_item(spank, S_JOB_STEPID));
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
	begin_for_step("task");
	message_add_number(&request, "task", task_id(spank));
	message_add_number(&request, "pid", job_item(spank, S_TASK_PID));
	note_append(&request);
	if (step.state == TRACED)
		submit(false);
	if (step.state != TRACED)
		shared->wants_output = shared->deferred = false;
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
	forget_callbacks(); /* those before the fork are the step's */
	called(spank, "task_init_privileged", argc, argv);
	if (job_item(spank, S_TASK_ID) == 0)
		shared->entered = true;
	return ESPANK_SUCCESS;
}

/* Runs in the task's own process, with its final descriptors, once every task is registered. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	called(spank, "task_init", argc, argv);
	if (step.described_late)
		launch(spank);
	if (!shared->wants_output)
		return ESPANK_SUCCESS;
	step.state = TRACED;
	begin("output");
	message_add_number(&request, "task", task_id(spank));
	request.with_output = true;
	submit(false);
	return ESPANK_SUCCESS;
}

/* srun learns of a task's end only after this returns, so the logs are complete by then. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	called(spank, "task_exit", argc, argv);
	if (!is_traced())
		return ESPANK_SUCCESS;
	begin_for_step("exit");
	message_add_number(&request, "task", task_id(spank));
	message_add_number(&request, "status", job_item(spank, S_TASK_EXIT_STATUS));
	const char *dir = submit(true) ? reply_value("dir") : NULL;
	if (dir && job_item(spank, S_JOB_NODEID) == 0 && shared->first_task == 0)
		slurm_spank_log("iotrace: logs are in %s", dir);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	called(spank, "exit", argc, argv);
	note_remove();
	if (is_traced()) {
		begin("end");
		submit(true);
	}
	return ESPANK_SUCCESS;
}
