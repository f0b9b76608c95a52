/* The collector's members of /api/v1/status. */
#pragma once

#include "collect/label_sources.h"
#include "collect/ledger.h"
#include "collect/preflight.h"
#include "collect/programs.h"
#include "collect/tasks.h"
#include "collect/ticker.h"

struct report {
	const struct programs *programs;
	uint64_t events_lost; /* by the collector */
	const struct accounts *accounts;
	struct name_sources *sources;
	const warning_vec *warnings;
	const struct ticker *ticker;
	const struct tasks *tasks;	    /* NULL if they are not read */
	const struct label_sources *labels; /* the same */
	uint64_t highest_level;		    /* of any process's threshold, in the last bucket */
};

/* Appends a JSON object. */
void report_write(const struct report *report, struct buf *out);
