/* Single events that are kept one by one, and outlast the buckets: a stall is one type.
 *
 * Repeats are often alike in all but their time, so each episode is a few numbers and refers to a
 * detail that they share. */
#pragma once

#include "base/budget.h"
#include "base/clock.h"
#include "profile/labels.h"
#include "profile/profile.h"

#define EPISODE_STALL "stall"

/* The length of one that is an instant, such as a crash. */
#define EVENT_LENGTH 1

/* A read gives no more than this many of the longest. */
#define EPISODES_MAX 20000

struct episode {
	/* One that still goes on comes again with the same id, and replaces its earlier self. */
	uint64_t id;
	int64_t start, length;
	uint64_t sort; /* the same for repeats of one thing */
	uint32_t tid;
	/* How many times its sort occurred, as this one counts. That is 0 if it overlaps a longer
	 * one, and over 1 if shorter ones were dropped in its favour. */
	uint32_t occurrences;
	uint32_t detail; /* an index in `details` */
};

struct episode_detail {
	uint64_t hash; /* of the rest */
	char *type;
	struct labels labels;
	struct buf story; /* from episode_story_encode() */
};

/* All zeroes is an empty list. */
struct episodes {
	VEC(struct episode) list;
	VEC(struct episode_detail) details;
	bool truncated; /* a read left out shorter ones */

	struct map detail_index;
};

/* What happened, and where. */
struct episode_story {
	char *cause;
	struct profile *stacks; /* only the tree is used */
	uint32_t node;
	uint32_t other_node; /* another thread's stack that explains it, or PROFILE_ROOT */
};

/* Those of one type that overlap a window, longest first. */
struct episode_request {
	const char *type;
	struct window window;
	int64_t min_length;
	/* Returns 1 to take those with these labels, 0 to leave them out, or an error. */
	int (*choose)(void *context, const struct labels *labels, struct error *err);
	void *context;
	const struct budget *budget; /* may be NULL */
};

/* Finds or adds a detail, copying it, and returns its index. */
uint32_t episodes_detail(struct episodes *episodes, const char *type, const struct labels *labels,
			 const void *story, size_t size);

/* The memory that they hold, roughly, for budgets. */
size_t episodes_bytes(const struct episodes *episodes);

void episodes_free(struct episodes *episodes);
DEFINE_AUTO_VALUE(episodes, episodes_free);

void episode_story_free(struct episode_story *story);
DEFINE_AUTO_VALUE(episode_story, episode_story_free);
