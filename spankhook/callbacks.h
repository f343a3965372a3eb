/* Which SPANK callbacks ran, and when: for class=lifecycle, and for the plugin's debug argument. */
#pragma once

#include <slurm/spank.h>

#include "client.h"

/* Notes the time of a callback, and logs it if the plugin's arguments hold "debug". */
void called(spank_t spank, const char *name, int argc, char **argv);

/* Moves the callbacks noted so far into a request. */
void add_callbacks(struct message *request);

void forget_callbacks(void);
