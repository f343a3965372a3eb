/* The client side of the control socket (docs/protocol.md). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MESSAGE_MAX (256 * 1024)

enum {
	MIN_TIMEOUT_S = 2, /* a busy daemon sends wait= only once a second */
	MAX_TIMEOUT_S = 30,
};

struct message {
	size_t length;
	bool overflowed;
	bool with_output; /* the descriptors of standard output and error are sent with it */
	char fields[MESSAGE_MAX];
};

void message_begin(struct message *message, const char *op);
void message_add(struct message *message, const char *key, const char *value);
void message_add_number(struct message *message, const char *key, long long value);

/* Returns the field after `field`, or the first for NULL; NULL at the end. */
const char *message_next(const struct message *message, const char *field);

/* Returns the value of a "key=value" field if it has that key, else NULL. */
const char *value_of(const char *field, const char *key);

/* Sets the timeout of exchange. Returns false, and changes nothing, unless the text is a number of seconds in range. */
bool set_timeout(const char *seconds);
int get_timeout_ms(void);

/*
 * Sends the request and reads the reply. Returns 0 or an errno, which is ETIMEDOUT if the daemon does not answer. All
 * exchanges of a process share one timeout; with `may_wait`, each wait= field from the daemon renews it.
 */
int exchange(const char *path, const struct message *request, struct message *reply, bool may_wait);

/* Reports whether an error of exchange means that the daemon has stopped, and so may be back soon. */
bool is_daemon_down(int error);
