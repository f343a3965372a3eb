/* The check of capture flags at submission. */
#ifndef IOTRACE_FLAGS_H
#define IOTRACE_FLAGS_H

#include <stdbool.h>

/*
 * Reports whether `bin flags` refuses the text; it prints the reason itself. A NULL bin is looked for next to the
 * plugin, then on PATH. Where it cannot run nothing is refused, since the daemon checks again.
 */
bool flags_refused(const char *bin, const char *text);

#endif
