/* What each user of this host may do with no token.
 * Groups are read from the user database at each call, so a change needs no new login or restart.
 */
#pragma once

#include <sys/types.h>

#include "options/options.h"

enum user_rights { RIGHTS_NONE, RIGHTS_READ, RIGHTS_FULL };

/* By `allow-user` and `allow-reader` alone. */
enum user_rights local_user_listed_rights(const struct options *options, uid_t uid);

/* For a daemon with no tokens: the lists, and everyone who gets in by default.
 * -EPERM comes with the command that would let this user in. */
MUST_CHECK int local_user_check(const struct options *options, uid_t uid, enum user_rights needed,
				struct error *err);

/* Logs each listed user or group that does not exist. It is no error, since a directory service may
 * start later than the daemon. */
void local_users_warn_of_unknown(const struct options *options);
