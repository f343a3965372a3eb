#include <stdio.h>
#include <unistd.h>

int log_line(FILE *to);

__attribute__((noinline)) static int save(FILE *to)
{
	long written = write(fileno(to), "x", 1); // direct
	return written != 1;
}

__attribute__((noinline)) static int checkpoint(FILE *to)
{
	int failed = save(to); // to save
	return failed + ferror(to);
}

int main(int argc, char **argv)
{
	(void)argv;
	FILE *direct = fopen("direct", "w"), *buffered = fopen("buffered", "w");
	int failed = setvbuf(buffered, NULL, _IOLBF, 0);

	for (int i = 0; i < 20000; i++)
		failed |= checkpoint(direct);			// to checkpoint
	failed |= log_line(buffered);				// to the library
	return argc > 1 ? failed | (getchar() == EOF) : failed; // an argument has it wait for input
}
