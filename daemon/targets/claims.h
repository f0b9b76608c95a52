/* Decides whose a service's name is.
 *
 * Anyone can name a program or a user unit `shop`. If that were enough to be the service `shop`,
 * any user could put stacks and releases into another's history. So each name has one owner: root,
 * if root or the system has used it, and otherwise the first user who did. The same name from any
 * other user becomes `shop/uid-1000`. The caller locks. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "bpf/shares.h"

struct claimant {
	uid_t owner;
	uint64_t founder; /* as in struct process_sighting; 0 if unknown */
	bool by_system;	  /* the name is a system unit's or a container's, and the owner is root */
};

struct claim {
	char *name;
	struct claimant first;
	uid_t heir;	  /* the user that root's program has changed to; else its owner */
	bool needs_check; /* a user has it, and the system may yet have a unit of that name */
	bool is_lost;	  /* root has taken the name since */
	size_t holders;
	int64_t released;
};

/* It starts as all zeroes. */
struct claims {
	struct map by_name;
	struct shares count;
};

/* NULL if the name is another's, or its claimant has too many. */
struct claim *claims_take(struct claims *claims, const char *name, const struct claimant *claimant);

/* Both accept NULL. */
void claim_release(struct claim *claim);

static inline bool claim_is_lost(const struct claim *claim)
{
	return claim && claim->is_lost;
}

/* The name for a user who cannot have the plain one. The caller frees it. */
char *claims_qualify(const char *name, uid_t owner);

/* Forgets the names that no process has had for a week, or sooner if they are many. */
void claims_end_bucket(struct claims *claims);

/* Every claim must have been released. */
void claims_free(struct claims *claims);
