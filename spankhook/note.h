/* What the plugin and the daemon tell each other through files beside the socket, so that no job waits. */
#ifndef IOTRACE_NOTE_H
#define IOTRACE_NOTE_H

#include "client.h"

/* Reports whether the site traces every job. */
bool site_traces_all(const char *socket);

/* Makes this step's note, from which `iotrace attach` learns of it. A failure costs only that. Call it in slurmstepd.
 */
void note_create(const char *socket, unsigned job, unsigned step);

/* Adds a request to the note, if there is one. Children of slurmstepd may call it too. */
void note_append(const struct message *request);

void note_remove(void);

#endif
