/*
 * For a heterogeneous srun, Slurm keeps only the last component's value of an option. These functions carry the other
 * components' flags to the nodes, in environment variables.
 */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

/*
 * Called in srun for each component, with its flags or NULL if there are none so far. Prints an error and returns false
 * if the flags cannot be carried.
 */
bool components_add(const char *flags);

/* On a node: takes what srun noted out of the job's environment. */
void components_receive(spank_t spank);

/* Returns the flags of the first, last or another component, or NULL if the option's own value applies. */
const char *components_flags(bool is_first, bool is_last);
