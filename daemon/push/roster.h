/* The services that have pushed or been scraped in the last hour, for the status.
 * Not safe from several threads. Times are on the wall clock. */
#pragma once

#include "base/json_writer.h"
#include "profile/kind.h"

struct roster_entry {
	char *service;
	kind_vec kinds;
	uint64_t pushes, last_push;
	int64_t seen;
};

/* All zeroes is an empty one. */
struct roster {
	VEC(struct roster_entry) list;
};

/* `push` is the same for each kind of one push. */
void roster_note(struct roster *roster, const char *service, const struct kind *kind, uint64_t push,
		 int64_t now);
bool roster_has(const struct roster *roster, const char *service, const struct kind *kind);
void roster_expire(struct roster *roster, int64_t now);

/* As an array, in order of name. */
void roster_write(struct roster *roster, const char *key, struct json_writer *json);
void roster_free(struct roster *roster);
