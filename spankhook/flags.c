#include "flags.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STATUS_REFUSED = 2
};

static const char *default_bin(void)
{
	static char path[PATH_MAX];
	Dl_info plugin;
	const char *slash = dladdr(path, &plugin) ? strrchr(plugin.dli_fname, '/') : NULL;
	if (!slash)
		return "iotrace";
	snprintf(path, sizeof(path), "%.*s/iotrace", (int)(slash - plugin.dli_fname), plugin.dli_fname);
	return access(path, X_OK) == 0 ? path : "iotrace";
}

bool flags_refused(const char *bin, const char *text)
{
	char *argv[] = {(char *)(bin ? bin : default_bin()), "flags", "--", (char *)text, NULL};
	posix_spawn_file_actions_t actions;
	if (posix_spawn_file_actions_init(&actions))
		return false;
	/* Standard input may hold the batch script, and standard output belongs to the job. */
	pid_t child;
	bool failed = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
		      posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
		      posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (failed)
		return false;

	int status;
	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return false;
	return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_REFUSED;
}
