#include <stdio.h>

int log_line(FILE *to)
{
	fprintf(to, "%d\n", 42); // from the library
	return ferror(to);
}
