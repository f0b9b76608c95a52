/* Decides each process's `release`.
 *
 * The processes of one service in one unit or container are a group, which has a main program: that
 * of its oldest process, passing over shells and inits. A process that runs a program of that name
 * has a release of its own, so old and new builds can run side by side. Any other is a helper, and
 * takes the release of a main process. So does an interpreter that runs no code from files. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"
#include "targets/container_image.h"

#define RELEASE_ID_LENGTH 12

/* The caller fills the first part, keeps it current, and does not move it while it is in a group.
 */
struct release_member {
	pid_t pid;
	int64_t start_time;		   /* on the boot clock */
	const char *program;		   /* its executable's name */
	char build[RELEASE_ID_LENGTH + 1]; /* "" if unknown */
	/* For an interpreter: whether its code is still to be read, and then its hash, or 0. */
	bool code_unread;
	uint64_t code;
	const struct container_image *image; /* which its program is from; NULL for none */
	bool names_service;   /* its service is called after it, and not after a unit or a rule */
	bool launcher;	      /* it has become another program, by exec */
	const char *declared; /* by its environment; NULL for none */
	bool maybe_declared;  /* its environment was wanted, but could not be read */
	bool superseded;      /* it has exec'd or moved, or its pid is reused */

	struct release_group *group;
	bool main;
	int64_t reloaded; /* on the boot clock; 0 for never */
	char *release;
	char *derived;
};

struct releases;

ALLOCATES struct releases *releases_new(void);

/* Every member must have left. */
void releases_free(struct releases *releases);

/* `since` is a wall-clock time. */
void releases_announce(struct releases *releases, const char *service, const char *version,
		       int64_t since);

/* Moves the member to the group of that service and place. Returns whether the group is new. */
bool releases_join(struct releases *releases, struct release_member *member, const char *service,
		   uint64_t place);
void releases_leave(struct release_member *member);

/* For an interpreter that has taken up other code, with that hash. Its release is found anew. */
void releases_reload(struct release_member *member, uint64_t code);

/* "" if unknown. Once known, it changes only with a reload or with the member's group. */
const char *releases_find(struct releases *releases, struct release_member *member);

bool release_member_lives(const struct release_member *member);

/* Notes which main processes are still alive, and forgets all but a few empty groups. */
void releases_end_bucket(struct releases *releases);
