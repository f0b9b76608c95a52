/* Whom the server's process runs as, and how it gives up every privilege. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct user {
	uid_t uid;
	gid_t gid;
	char name[64];
	bool known; /* to the user database, so it may have further groups */
};

/* For root: `name`, or if that is NULL the owner of the folder of `db`. Otherwise the caller. */
MUST_CHECK int user_choose(const char *name, const char *db, struct user *ret, struct error *err);

/* Makes the folder of `db` if it is missing, though not the folders above it. */
MUST_CHECK int user_make_folder(const struct user *user, const char *db, struct error *err);

/* Becomes the user for good, with no capability even if it is root's.
 * Capabilities belong to threads, so call it before starting any. */
MUST_CHECK int user_assume(const struct user *user, struct error *err);

/* Whether the user, once assumed, can write the store or make it. */
MUST_CHECK int user_check_store(const struct user *user, const char *db, struct error *err);
