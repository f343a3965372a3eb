#include "components.h"

#include <stdlib.h>
#include <string.h>

/*
 * A task can tell only whether its component is the first, the last or one in between. The last needs no variable,
 * since its flags are the value that Slurm keeps for the option.
 */
enum {
	FIRST,
	BETWEEN,
	PLACES
};

/* srun passes on variables with this prefix whatever --export says. */
static const char *const variables[PLACES] = {"SLURM_SPANK_IOTRACE_FIRST", "SLURM_SPANK_IOTRACE_BETWEEN"};
static char *flags_at[PLACES];

bool components_add(const char *flags)
{
	static int count;
	static char *previous;

	/* The component before is now known not to be the last. */
	char **place = &flags_at[count++ == 1 ? FIRST : BETWEEN];
	if (previous && *place && strcmp(*place, previous) != 0) {
		slurm_error("iotrace: the components between the first and the last must have the same flags, "
			    "not \"%s\" and \"%s\"",
			    *place, previous);
		return false;
	}
	if (previous && !*place)
		*place = previous;
	else
		free(previous);
	previous = flags ? strdup(flags) : NULL;
	for (int i = 0; i < PLACES; i++)
		if (flags_at[i] && flags && strcmp(flags_at[i], flags) != 0)
			setenv(variables[i], flags_at[i], 1);
		else
			unsetenv(variables[i]);
	return true;
}

void components_receive(spank_t spank)
{
	static char values[PLACES][64 * 1024];
	for (int i = 0; i < PLACES; i++)
		if (spank_getenv(spank, variables[i], values[i], sizeof(values[i])) == ESPANK_SUCCESS) {
			flags_at[i] = values[i];
			spank_unsetenv(spank, variables[i]);
		}
}

const char *components_flags(bool is_first, bool is_last)
{
	return is_last ? NULL : flags_at[is_first ? FIRST : BETWEEN];
}
