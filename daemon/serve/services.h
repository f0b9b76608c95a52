/* Running totals of time, calls, requests and deaths by service, and its latest memory,
 * for /metrics. Safe from any thread. */
#pragma once

#include "profile/bucket.h"
#include "profile/capture.h"

/* Each is a series in Prometheus, so their number is capped; later ones count as SERVICE_OTHERS. */
#define SERVICES_MAX   300
#define SERVICE_OTHERS "[other]"

/* One that has been unseen this long is forgotten, and makes room. */
#define SERVICE_MEMORY HOUR

struct service_total {
	char *name;
	double seconds[WAIT_CAUSE_COUNT]; /* WAIT_NONE holds the time on the CPU */
	double remote_seconds, remote_calls, requests;
	double crashes, oom_kills;
	/* In the last bucket: its resident bytes, and the most that it has of any one limit. */
	double resident, limit_ratio;
	int64_t last_seen;
};

struct services;

struct services *services_new(void);
void services_free(struct services *services);
DEFINE_AUTO(services, services_free);

/* `now` is on the monotonic clock. */
void services_add(struct services *services, const struct bucket *bucket, int64_t now);

/* Whether a service of this name has been sampled within SERVICE_MEMORY. */
bool services_has(struct services *services, const char *name);

/* `visit` runs under a lock. */
void services_for_each(struct services *services,
		       void (*visit)(const struct service_total *total, void *context),
		       void *context);
