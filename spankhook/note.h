/* What the plugin and the daemon tell each other through files beside the socket, so that no job waits. */
#ifndef IOTRACE_NOTE_H
#define IOTRACE_NOTE_H

#include "client.h"

/* Reports whether the site traces every job. */
bool site_traces_all(const char *socket);

/* Adds a request to this step's note, from which `iotrace attach` learns of it. A failure costs only that. */
void note_append(const char *socket, const struct message *request);

void note_remove(void);

#endif
