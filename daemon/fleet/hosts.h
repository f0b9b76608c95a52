/* The hosts of a fleet, as each last described itself. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "fleet/clickhouse.h"
#include "fleet/layout.h"

/* A clock that is further than this from ClickHouse's puts samples in the wrong windows. */
#define CLOCK_TOLERANCE (10 * SECOND)

static inline bool clock_is_wrong(int64_t offset)
{
	return offset > CLOCK_TOLERANCE || offset < -CLOCK_TOLERANCE;
}

/* One store that has shipped. Several may have one name. */
struct fleet_host {
	uint64_t store;
	const char *name, *uuid, *version;
	bool collecting;
	bool silent;		/* it has missed several heartbeats */
	int64_t last_heard;	/* by ClickHouse's clock */
	int64_t clock_offset;	/* how far its own clock was then ahead of that one */
	int64_t oldest, newest; /* of its data; 0 if it has none */
	uint64_t behind;	/* records that were still waiting then */
	/* The store that it began as a copy of, and when it became its own; else zeroes. */
	uint64_t former;
	int64_t parted;
};

struct fleet_hosts {
	VEC(struct fleet_host) list; /* by name */
	struct arena strings;
};

/* A store is left out once a copy of it has taken its place. */
MUST_CHECK int hosts_list(struct clickhouse *server, struct layout_list list,
			  struct fleet_hosts *hosts, struct error *err);
void fleet_hosts_free(struct fleet_hosts *hosts);
DEFINE_AUTO_VALUE(fleet_hosts, fleet_hosts_free);

struct hosts_overview {
	int64_t oldest, newest; /* of all hosts' data; 0 if there is none */
	uint64_t wrong_clocks;	/* among the hosts that are not silent */
};

MUST_CHECK int hosts_survey(struct clickhouse *server, struct layout_list list,
			    struct hosts_overview *overview, struct error *err);
