/* Stands in for SlurmdParameters=contain_spank on a Slurm before 24.05: a plugin that loads the real one, named by
 * REAL_PLUGIN, and runs three of its callbacks each in a new process that shares this one's memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <slurm/spank.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef REAL_PLUGIN
#define REAL_PLUGIN "iotrace.so"
#endif

SPANK_PLUGIN(iotrace, 1)

struct call {
	const char *name;
	spank_t spank;
	int argc;
	char **argv;
};

static int directly(void *argument)
{
	static void *real;
	const struct call *call = argument;
	if (!real)
		real = dlopen(REAL_PLUGIN, RTLD_LAZY);
	spank_f *callback = (spank_f *)dlsym(real, call->name);
	return callback(call->spank, call->argc, call->argv);
}

static int contained(void *call)
{
	static _Alignas(16) char stack[1 << 20];
	int status = 1;
	waitpid(clone(directly, stack + sizeof(stack), CLONE_VM | SIGCHLD, call), &status, 0);
	return status ? -1 : 0;
}

#define FORWARD(how, name)                                                           \
	int slurm_spank_##name(spank_t spank, int argc, char **argv)                 \
	{                                                                            \
		return how(&(struct call){"slurm_spank_" #name, spank, argc, argv}); \
	}

FORWARD(directly, init)
FORWARD(directly, init_post_opt)
FORWARD(contained, user_init)
FORWARD(contained, task_post_fork)
FORWARD(directly, task_init_privileged)
FORWARD(directly, task_init)
FORWARD(contained, task_exit)
FORWARD(directly, exit)
