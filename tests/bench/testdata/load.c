// The benchmark's workloads. They are in C, and go through libc, so that a preload tracer can see them too.
//
//     load MODE PATH COUNT
//
// makes COUNT calls on PATH, and prints the seconds that the loop took.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	SMALL = 4096,
	LARGE = 1 << 20,
	THREADS = 32,
	DEPTH = 32,
	STORM_FILES = 100
};

static const char *path;
static long count;
static int fd;
static off_t length;
static char buffer[LARGE] __attribute__((aligned(SMALL)));

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void read_in_order(char *to, long calls, long size)
{
	for (long i = 0; i < calls; i++)
		check(pread(fd, to, size, i * size % length) == size, "pread");
}

static void small_reads(void)
{
	read_in_order(buffer, count, SMALL);
}

static void stream(void)
{
	read_in_order(buffer, count, LARGE);
}

static void random_reads(void)
{
	for (long i = 0; i < count; i++)
		check(pread(fd, buffer, SMALL, random() % (length / SMALL) * SMALL) == SMALL, "pread");
}

static void small_writes(void)
{
	for (long i = 0; i < count; i++)
		check(pwrite(fd, buffer, SMALL, i * SMALL % length) == SMALL, "pwrite");
}

// Three calls a round, on the files PATH.0 and up.
static void storm(void)
{
	static char names[STORM_FILES][1024];
	struct stat status;

	for (int i = 0; i < STORM_FILES; i++)
		snprintf(names[i], sizeof(names[i]), "%s.%d", path, i);
	for (long i = 0; i < count / 3; i++) {
		check(!stat(names[i % STORM_FILES], &status), "stat");
		check(!close(open(names[i % STORM_FILES], O_RDONLY)), "open");
	}
}

static void *thread_reads(void *to)
{
	read_in_order(to, count / THREADS, SMALL);
	return NULL;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	for (int i = 0; i < THREADS; i++)
		check(!pthread_create(&ids[i], NULL, thread_reads, buffer + i * SMALL), "pthread_create");
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

// Each process makes one read.
static void processes(void)
{
	for (long i = 0; i < count; i++) {
		int status;
		if (!fork()) {
			close(STDOUT_FILENO);
			execl("/proc/self/exe", "load", "read", path, "1", NULL);
			_exit(1);
		}
		check(wait(&status) > 0 && !status, "child");
	}
}

static void uring(void)
{
	struct io_uring_params p = {0};
	int ring = syscall(SYS_io_uring_setup, DEPTH, &p);

	check(ring >= 0, "io_uring_setup");
	size_t size = p.cq_off.cqes + p.cq_entries * sizeof(struct io_uring_cqe) + p.sq_entries * sizeof(unsigned);
	char *queues = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *sqes =
		mmap(NULL, DEPTH * sizeof(*sqes), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	check(queues != MAP_FAILED && sqes != MAP_FAILED, "mmap");
	struct io_uring_cqe *cqes = (void *)(queues + p.cq_off.cqes);

	for (long done = 0; done < count; done += DEPTH) {
		for (int i = 0; i < DEPTH; i++) {
			sqes[i] = (struct io_uring_sqe){.opcode = IORING_OP_READ,
							.fd = fd,
							.off = (done + i) * SMALL % length,
							.addr = (unsigned long)(buffer + i * SMALL),
							.len = SMALL};
			((unsigned *)(queues + p.sq_off.array))[i] = i;
		}
		__atomic_store_n((unsigned *)(queues + p.sq_off.tail), done + DEPTH, __ATOMIC_RELEASE);
		check(syscall(SYS_io_uring_enter, ring, DEPTH, DEPTH, IORING_ENTER_GETEVENTS, NULL, 0) == DEPTH,
		      "io_uring_enter");
		for (int i = 0; i < DEPTH; i++)
			check(cqes[(done + i) % p.cq_entries].res == SMALL, "request");
		__atomic_store_n((unsigned *)(queues + p.cq_off.head), done + DEPTH, __ATOMIC_RELEASE);
	}
}

// The cheapest file call there is, so that what a probe adds to it stands out.
static void seeks(void)
{
	for (long i = 0; i < count; i++)
		check(!lseek(fd, 0, SEEK_SET), "lseek");
}

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{"read", small_reads},	  {"random", random_reads}, {"write", small_writes},
		{"stream", stream},	  {"storm", storm},	    {"threads", threads},
		{"processes", processes}, {"uring", uring},	    {"seek", seeks},
	};

	for (size_t i = 0; argc == 4 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		path = argv[2];
		count = atol(argv[3]);
		fd = open(path, O_RDWR);
		length = lseek(fd, 0, SEEK_END);
		check(length > 0, path);
		double start = now();
		modes[i].run();
		printf("%.9f\n", now() - start);
		return 0;
	}
	fputs("usage: load MODE PATH COUNT\n", stderr);
	return 2;
}
