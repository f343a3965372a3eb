#include "client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
	TIMEOUT_MS = 2500, /* by default, tracing may delay a step by at most 3 s */
	GRACE_MS = 50,	   /* given back after each reply, or many tasks would use up the timeout */
	FINISH_MS = 32000, /* the daemon promises the last reply within 30 s */
	RESTART_MS = 1400, /* for a restart; the rest of the timeout covers the new daemon's first reply */
	RETRY_MS = 10,
};

static long long timeout_ms = TIMEOUT_MS, time_left_ms = TIMEOUT_MS;

bool set_timeout(const char *seconds)
{
	char *unit;
	double value = strtod(seconds, &unit);
	bool valid = value >= MIN_TIMEOUT_S && value <= MAX_TIMEOUT_S && (!*unit || strcmp(unit, "s") == 0);
	if (valid)
		timeout_ms = time_left_ms = (long long)(value * 1000);
	return valid;
}

int get_timeout_ms(void)
{
	return (int)timeout_ms;
}

void message_begin(struct message *message, const char *op)
{
	message->length = 0;
	message->overflowed = message->with_output = false;
	message_add(message, "op", op);
}

void message_add(struct message *message, const char *key, const char *value)
{
	if (!value)
		return;
	size_t room = MESSAGE_MAX - 1 - message->length;
	size_t size = (size_t)snprintf(message->fields + message->length, room, "%s=%s", key, value) + 1;
	if (size > room)
		message->overflowed = true;
	else
		message->length += size;
	message->fields[message->length] = '\0';
}

void message_add_number(struct message *message, const char *key, long long value)
{
	char text[24];
	snprintf(text, sizeof(text), "%lld", value);
	message_add(message, key, text);
}

const char *message_next(const struct message *message, const char *field)
{
	field = field ? field + strlen(field) + 1 : message->fields;
	return field < message->fields + message->length && *field ? field : NULL;
}

const char *value_of(const char *field, const char *key)
{
	size_t length = strlen(key);
	return strncmp(field, key, length) == 0 && field[length] == '=' ? field + length + 1 : NULL;
}

static long long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static long long earlier(long long a, long long b)
{
	return a < b ? a : b;
}

/* Handles a failed call on the socket. If the call should be retried, waits and returns 0; else returns the error. */
static int await(int fd, short events, long long deadline)
{
	if (errno != EAGAIN && errno != EINTR)
		return errno;
	long long left = deadline - now_ms();
	if (left <= 0)
		return ETIMEDOUT;
	poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)(fd < 0 ? earlier(left, RETRY_MS) : left));
	return 0;
}

static int dial(int fd, const char *path, long long deadline)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (strlen(path) >= sizeof(address.sun_path))
		return ENAMETOOLONG;
	strcpy(address.sun_path, path);
	int error = 0;
	/* A full backlog gives EAGAIN, and nothing to poll for. */
	while (!error && connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		error = await(-1, 0, deadline);
	return error;
}

static ssize_t send_with_output(int fd, const char *data, size_t size)
{
	const int descriptors[] = {STDOUT_FILENO, STDERR_FILENO};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(descriptors))];
	} rights = {.header = {.cmsg_len = CMSG_LEN(sizeof(descriptors)),
			       .cmsg_level = SOL_SOCKET,
			       .cmsg_type = SCM_RIGHTS}};
	struct iovec vector = {(void *)data, size};
	struct msghdr message = {
		.msg_iov = &vector, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof(rights)};
	memcpy(CMSG_DATA(&rights.header), descriptors, sizeof(descriptors));
	return sendmsg(fd, &message, MSG_NOSIGNAL);
}

static int transmit(int fd, const struct message *request, long long deadline)
{
	int error = request->overflowed ? EMSGSIZE : 0;
	for (size_t sent = 0; !error && sent <= request->length;) {
		ssize_t count = request->with_output && !sent
					? send_with_output(fd, request->fields, request->length + 1)
					: send(fd, request->fields + sent, request->length + 1 - sent, MSG_NOSIGNAL);
		if (count < 0)
			error = await(fd, POLLOUT, deadline);
		else
			sent += (size_t)count;
	}
	return error;
}

static int receive(int fd, struct message *reply, bool may_wait, long long *deadline)
{
	const long long limit = now_ms() + FINISH_MS;
	char *field = reply->fields;
	int error = 0;
	for (reply->length = 0; !error && reply->length < MESSAGE_MAX;) {
		ssize_t count = recv(fd, reply->fields + reply->length, MESSAGE_MAX - reply->length, 0);
		if (count <= 0) {
			error = count ? await(fd, POLLIN, *deadline) : ECONNRESET;
			continue;
		}
		reply->length += (size_t)count;
		for (char *end; (end = memchr(field, 0, (size_t)(reply->fields + reply->length - field)));
		     field = end + 1) {
			if (end == field)
				return 0;
			if (may_wait && value_of(field, "wait"))
				*deadline = earlier(now_ms() + timeout_ms, limit);
		}
	}
	return error ? error : EMSGSIZE;
}

static int attempt(const char *path, const struct message *request, struct message *reply, bool may_wait,
		   long long *deadline)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return errno;
	int error = dial(fd, path, *deadline);
	if (!error)
		error = transmit(fd, request, *deadline);
	/* A daemon that hung up without reading may have left a refusal. */
	if (!error || error == EPIPE)
		error = receive(fd, reply, may_wait, deadline);
	close(fd);
	return error;
}

bool is_daemon_down(int error)
{
	return error == ENOENT || error == ECONNREFUSED || error == ECONNRESET || error == EPIPE;
}

int exchange(const char *path, const struct message *request, struct message *reply, bool may_wait)
{
	static long long restart_ms = RESTART_MS;
	long long deadline = now_ms() + time_left_ms;
	int error;
	while (is_daemon_down(error = attempt(path, request, reply, may_wait, &deadline)) && may_wait &&
	       restart_ms > 0 && now_ms() < deadline) {
		long long before = now_ms();
		poll(NULL, 0, RETRY_MS);
		restart_ms -= now_ms() - before;
	}
	time_left_ms = earlier(deadline - now_ms() + GRACE_MS, timeout_ms);
	return error;
}
