/* What slurmstepd tells a plugin about its step. */
#pragma once

#include <slurm/spank.h>
#include <stdint.h>

#include "client.h"

/* Returns a 32-bit item, or NO_VAL. */
uint32_t job_item(spank_t spank, spank_item_t which);

/* Returns a variable of the job's environment, or NULL. */
const char *job_variable(spank_t spank, const char *name);

/* Adds the fields of a step request that come from Slurm. */
void job_describe(spank_t spank, struct message *request);

/* Reports whether some facts about the step are known only in a task, just before its exec. */
bool job_is_described_late(spank_t spank);

/* Called in a task just before its exec: adds those facts, and returns the id of its component's first task. */
uint32_t job_describe_late(spank_t spank, struct message *request);
