/* What the store is told about releases: announcements and verdicts. When each release was seen
 * comes from the buckets, through source_list_releases(). All three expire once a release has been
 * unseen for the retention, but a service's latest announcement is kept. */
#pragma once

#include "profile/source.h"
#include "store/store.h"

/* The source's `releases`. */
MUST_CHECK int store_list_releases(struct store *store, const char *service,
				   struct source_releases *result, struct error *err);

/* Splits the releases of a store that began as a copy: `inherited` has their sums at that moment,
 * and `own` lists every release with what was added since. Neither list is in order. */
MUST_CHECK int store_split_releases(struct store *store, struct source_releases *own,
				    struct source_releases *inherited, struct error *err);

struct announcement {
	char *service, *version;
	int64_t since; /* it names the processes that start from then on */
};

struct announcements {
	VEC(struct announcement) list; /* oldest first; a version repeats after a rollback */
};

MUST_CHECK int store_announce(struct store *store, const char *service, const char *version,
			      int64_t since, struct error *err);

/* A NULL service lists those of all services. */
MUST_CHECK int store_list_announcements(struct store *store, const char *service,
					struct announcements *result, struct error *err);
void announcements_free(struct announcements *announcements);
DEFINE_AUTO_VALUE(announcements, announcements_free);

/* How a release compared with the one before it. */
struct stored_verdict {
	const char *service, *release, *base;
	const char *verdict; /* "changed", "unchanged" or "inconclusive" */
	const char *report;  /* a JSON object, which the store does not look into */
	int64_t compared_at;
};

struct stored_verdicts {
	VEC(struct stored_verdict) list; /* oldest first */
	struct arena strings;
};

/* Replaces any earlier verdict on that release. */
MUST_CHECK int store_put_verdict(struct store *store, const struct stored_verdict *verdict,
				 struct error *err);

/* A NULL service lists those of all services. */
MUST_CHECK int store_list_verdicts(struct store *store, const char *service,
				   struct stored_verdicts *result, struct error *err);
void stored_verdicts_free(struct stored_verdicts *verdicts);
DEFINE_AUTO_VALUE(stored_verdicts, stored_verdicts_free);
