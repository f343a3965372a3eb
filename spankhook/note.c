#include "note.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
	int folder, file;
	char name[64];
} note = {.folder = -1, .file = -1};

bool site_traces_all(const char *socket)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s.always", socket);
	return access(path, F_OK) == 0;
}

void note_create(const char *socket, unsigned job, unsigned step)
{
	char path[PATH_MAX];
	struct statx status; /* fstat would need glibc 2.33 */
	snprintf(path, sizeof(path), "%s.steps", socket);
	mkdir(path, 0700);
	note.folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (note.folder < 0 || statx(note.folder, "", AT_EMPTY_PATH, STATX_UID | STATX_MODE, &status) < 0 ||
	    status.stx_uid != 0 || (status.stx_mode & 077))
		return;
	/* The process id alone is not unique: with a PID namespace for each job, slurmstepds can have the same one. */
	snprintf(note.name, sizeof(note.name), "%u.%u.%d", job, step, (int)getpid());
	unlinkat(note.folder, note.name, 0);
	note.file = openat(note.folder, note.name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* The lock lasts as long as this process, and tells the daemon its id. */
	if (note.file >= 0)
		fcntl(note.file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
}

void note_append(const struct message *request)
{
	ssize_t size = (ssize_t)request->length + 1;
	if (note.file >= 0 && (request->overflowed || write(note.file, request->fields, (size_t)size) != size))
		note_remove();
}

void note_remove(void)
{
	if (note.file < 0)
		return;
	unlinkat(note.folder, note.name, 0);
	close(note.file);
	note.file = -1;
}
