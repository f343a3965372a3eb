#include "flags.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STATUS_REFUSED = 2
};

static char path[PATH_MAX];

/* Finds the library that holds `path`, and so this plugin. dladdr would need glibc 2.34. */
static int find_plugin(struct dl_phdr_info *library, size_t size, void *name)
{
	(void)size;
	for (int i = 0; i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)path - library->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			*(const char **)name = library->dlpi_name;
			return 1;
		}
	}
	return 0;
}

static const char *default_bin(void)
{
	const char *plugin = "";
	dl_iterate_phdr(find_plugin, &plugin);
	const char *slash = strrchr(plugin, '/');
	if (!slash)
		return "iotrace";
	snprintf(path, sizeof(path), "%.*s/iotrace", (int)(slash - plugin), plugin);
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
