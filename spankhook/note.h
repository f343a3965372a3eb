/*
 * Files beside the socket, through which the plugin and the daemon communicate without making a job wait. A note is
 * such a file: it holds the requests of a step that did not ask to be traced.
 */
#pragma once

#include "client.h"

/* Reports whether the site traces every job. */
bool site_traces_all(const char *socket);

/*
 * Makes this step's note, which `iotrace attach` needs to trace the step later. A failure has no other effect. Call it
 * in slurmstepd.
 */
void note_create(const char *socket, unsigned job, unsigned step);

/* Adds a request to the note, if there is one. Children of slurmstepd may call it too. */
void note_append(const struct message *request);

void note_remove(void);
