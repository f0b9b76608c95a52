/* Which releases of a service to compare, and over which windows. */
#pragma once

#include "diff/side.h"

#define RELEASE_MAX_WINDOW DAY

/* The release of the same service that was first seen before this one of the list; or NULL. */
const struct source_release *release_before(const struct source_releases *releases,
					    const struct source_release *release);

/* When a release ran, past its warm-up; empty if it never got that far. */
struct window release_window(const struct source_release *release, int64_t warmup);

/* The base's window to hold against the target's: at most its last `longest` until the target's
 * end. Where the two ran side by side for most of the target's time, both become that time. */
void release_match_windows(const struct source_release *base, int64_t warmup, int64_t longest,
			   struct window windows[SIDES]);

void release_select(const struct source_release *release, struct selector *selector);
