#include "targets/claims.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/labels.h"

#define MAX_CLAIMS 16384
#define MEMORY	   (7 * DAY)
#define QUALIFIER  "/uid-"

/* A long name is cut in its label, so only this much of it counts. That leaves room for an id. */
#define COUNTED_LENGTH (LABEL_VALUE_MAX - (int)sizeof(QUALIFIER "4294967295"))

static void free_if_unused(struct claim *claim)
{
	if (claim->holders || !claim->is_lost)
		return;
	free(claim->name);
	free(claim);
}

static void give_up(struct claims *claims, struct claim *claim)
{
	shares_charge(&claims->count, payer_of(claim->first.owner), -1);
	claim->is_lost = true;
	free_if_unused(claim);
}

/* A server that root starts may go on as another user, and next time be first seen as that. */
static bool admits(struct claim *claim, const struct claimant *claimant)
{
	if (!claim->first.owner && claimant->founder && claimant->founder == claim->first.founder)
		claim->heir = claimant->owner ?: claim->heir;
	return claimant->owner == claim->first.owner || claimant->owner == claim->heir;
}

struct claim *claims_take(struct claims *claims, const char *name, const struct claimant *claimant)
{
	uint64_t key = hash_bytes(name, strnlen(name, COUNTED_LENGTH), 0);
	struct claim *claim = map_pointer(&claims->by_name, key);

	if (claim && admits(claim, claimant)) {
		if (!claimant->owner && !claim->first.by_system)
			claim->first = *claimant;
		claim->holders++;
		return claim;
	}
	if ((claimant->owner && (claim || strstr(name, QUALIFIER))) ||
	    !shares_take(&claims->count, payer_of(claimant->owner), 1, MAX_CLAIMS))
		return NULL;
	if (claim)
		give_up(claims, claim);
	claim = xmalloc(sizeof(*claim));
	*claim = (struct claim){ xstrdup(name), *claimant, claimant->owner,
				 .needs_check = claimant->owner != 0, .holders = 1 };
	map_insert(&claims->by_name, key, NULL)->pointer = claim;
	return claim;
}

void claim_release(struct claim *claim)
{
	if (!claim)
		return;
	claim->holders--;
	claim->released = clock_monotonic();
	free_if_unused(claim);
}

char *claims_qualify(const char *name, uid_t owner)
{
	return xasprintf("%.*s" QUALIFIER "%u", COUNTED_LENGTH, name, owner);
}

struct claim_sweep {
	struct claims *claims;
	int64_t now;
};

static bool forget_if_old(struct map_entry *entry, void *context)
{
	const struct claim_sweep *sweep = context;
	struct claim *claim = entry->pointer;
	bool has_many = sweep->claims->count.held[payer_of(claim->first.owner)] > MAX_CLAIMS / 8;

	if (claim->holders ||
	    sweep->now - claim->released < (has_many && !claim->first.by_system ? MINUTE : MEMORY))
		return false;
	give_up(sweep->claims, claim);
	return true;
}

void claims_end_bucket(struct claims *claims)
{
	map_remove_if(&claims->by_name, forget_if_old,
		      &(struct claim_sweep){ claims, clock_monotonic() });
}

void claims_free(struct claims *claims)
{
	map_for_each(entry, &claims->by_name)
		give_up(claims, entry->pointer);
	map_free(&claims->by_name);
}
