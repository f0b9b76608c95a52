#include "serve/upkeep.h"

#include <malloc.h>

#include "api/losses.h"
#include "api/verdicts.h"
#include "base/log.h"
#include "base/monitor.h"
#include "store/store.h"

#define FAILURE_PAUSE (5 * SECOND)
/* A store that lives at its cap evicts all the time. */
#define EVICTION_LOG_PAUSE HOUR
#define JUDGING_TIME	   (15 * SECOND)

struct upkeep {
	const struct api *api;
	const struct options *options;
	pthread_t maintainer, judge;

	/* The maintainer's own: each sort of eviction as it was last logged, and when it may be
	 * next. */
	struct eviction logged[EVICTION_SORTS];
	int64_t quiet_until[EVICTION_SORTS];

	struct monitor monitor;
	bool stopping;
};

/* False once it is time to stop. */
static bool rest(struct upkeep *upkeep, int64_t duration)
{
	int64_t deadline = clock_monotonic() + duration;
	HOLD(&upkeep->monitor);

	while (!upkeep->stopping && duration && monitor_wait(&upkeep->monitor, deadline))
		;
	return !upkeep->stopping;
}

/* Any write can evict, so this looks at what the store has noted. It also tells of those from
 * before the daemon's start, once. */
static void log_evictions(struct upkeep *upkeep)
{
	struct store_status status;
	int64_t now = clock_monotonic();

	store_get_status(upkeep->api->store, &status);
	for (enum eviction_sort sort = 0; sort < EVICTION_SORTS; sort++) {
		const struct eviction *eviction = &status.evictions[sort];
		AUTO_FREE char *text = NULL;

		if (!eviction->count || eviction->at == upkeep->logged[sort].at ||
		    now < upkeep->quiet_until[sort])
			continue;
		text = eviction_describe(sort, eviction);
		log_warning(NULL, "%s", text);
		upkeep->logged[sort] = *eviction;
		upkeep->quiet_until[sort] = now + EVICTION_LOG_PAUSE;
	}
}

static void *maintain(void *context)
{
	struct upkeep *upkeep = context;
	uint64_t evictions = UINT64_MAX;
	int previous = 0;

	for (int64_t pause = 0; rest(upkeep, pause);) {
		struct error err = {};
		int r = store_maintain(upkeep->api->store, &err);

		if (r < 0 && r != previous)
			log_warning(&err, "cannot maintain the store");
		if (evictions != store_count_evictions(upkeep->api->store)) {
			evictions = store_count_evictions(upkeep->api->store);
			log_evictions(upkeep);
		}
		if (r <= 0 && previous > 0)
			malloc_trim(0);
		pause = r > 0 ? 0 : r == 0 ? SECOND : FAILURE_PAUSE;
		previous = r;
	}
	return NULL;
}

static void *judge(void *context)
{
	struct upkeep *upkeep = context;
	const struct options *options = upkeep->options;
	/* Short buckets give enough data sooner. */
	int64_t interval = MIN(6 * options->collector.bucket, MINUTE);
	/* A fleet's reads are far longer, and can be cancelled when the daemon stops. */
	int64_t allowed = options->fleet.read_from ? options->query_timeout : JUDGING_TIME;

	while (rest(upkeep, interval)) {
		struct budget budget = budget_start(allowed, options->query_memory);
		struct error err = {};

		if (releases_judge(upkeep->api, options->release_warmup, clock_wall(), &budget,
				   &err) < 0)
			log_warning(&err, "cannot compare releases");
		malloc_trim(0);
	}
	return NULL;
}

struct upkeep *upkeep_start(const struct api *api, const struct options *options)
{
	struct upkeep *upkeep = xmalloc(sizeof(*upkeep));

	*upkeep = (struct upkeep){ api, options, .monitor = MONITOR_INIT };
	upkeep->maintainer = thread_start("maintain", maintain, upkeep);
	upkeep->judge = thread_start("judge", judge, upkeep);
	return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
	if (!upkeep)
		return;
	monitor_enter(&upkeep->monitor);
	upkeep->stopping = true;
	monitor_wake(&upkeep->monitor);
	monitor_leave(&upkeep->monitor);
	pthread_join(upkeep->maintainer, NULL);
	pthread_join(upkeep->judge, NULL);
	free(upkeep);
}
