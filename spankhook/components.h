/* Slurm keeps one value of an option for all components of a heterogeneous srun. This carries the others to the nodes.
 */
#ifndef IOTRACE_COMPONENTS_H
#define IOTRACE_COMPONENTS_H

#include <slurm/spank.h>
#include <stdbool.h>

/* In srun, once for each component: notes its flags, or NULL for none so far. Reports whether they can be carried. */
bool components_add(const char *flags);

/* On a node: takes what srun noted out of the job's environment. */
void components_receive(spank_t spank);

/* Returns the flags of the component at that place among the step's tasks, or NULL where the option's value holds. */
const char *components_flags(bool is_first, bool is_last);

#endif
