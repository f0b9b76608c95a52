/* Which releases of a service to compare, and over which windows. */
#pragma once

#include "diff/side.h"

#define RELEASE_MAX_WINDOW DAY

/* A stretch of time in which a release ran. One that was rolled back to has two. */
struct spell {
	const struct source_release *release;
	struct window life;
};

struct release_history {
	struct source *source;
	const struct source_releases *releases;
	const struct budget *budget;
};

/* Takes the target's release, and the base's or else NULL for the one that the target replaced,
 * which stays NULL if there is none. Fills in when each ran. */
MUST_CHECK int release_find_spells(const struct release_history *history,
				   struct spell spells[SIDES], struct error *err);

/* A spell past its warm-up; empty if it never got that far. */
struct window spell_window(const struct spell *spell, int64_t warmup);

/* The base's window to hold against the target's: at most its last `longest` until the target's
 * end. Where the two ran side by side for most of the target's time, both become that time. */
void release_match_windows(const struct spell *base, int64_t warmup, int64_t longest,
			   struct window windows[SIDES]);

void release_select(const struct source_release *release, struct selector *selector);
