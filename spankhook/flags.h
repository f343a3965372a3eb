/* The check of capture flags at submission. */
#pragma once

#include <stdbool.h>

/*
 * Runs `bin flags` and reports whether it refuses the text; that command prints the reason. If bin is NULL, it is
 * looked for next to the plugin and then on PATH. If it cannot run nothing is refused, since the daemon checks again.
 */
bool flags_refused(const char *bin, const char *text);
