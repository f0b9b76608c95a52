/* What enters the store: the stacks of one span of time, in rows by kind and label set.
 * The collector makes one at each tick of --bucket, and an import makes one of a file. */
#pragma once

#include "base/clock.h"
#include "profile/episode.h"
#include "profile/labels.h"
#include "profile/profile.h"

struct bucket_entry {
	uint32_t node; /* in the bucket's `stacks` */
	uint64_t samples;
	uint64_t weight; /* in its kind's unit */
	/* How many things happened, such as waits, where they can be counted. Else 0. */
	uint64_t events;
};

/* What the kernel knows of a wait, beyond its cause. */
enum time_mark {
	MARK_NONE,
	MARK_THROTTLED, /* in the run queue, since its cgroup had used up its CPU quota */
	MARK_POLLING,	/* an event loop's wait for events */
};

/* When one sample was taken, and of which thread. */
struct sample_time {
	int64_t start, length; /* a wait's true ones; a tick has no length */
	uint64_t weight;       /* a short wait that was sampled weighs more than its length */
	uint32_t node, tid;
	enum time_mark mark;
};

/* A long time for which a thread was busy, as the kernel saw it. */
struct busy_stretch {
	int64_t start, length;
	uint32_t tid;
	/* If so, it ran from one wait for events to the next, and any other waits are within it.
	 * If not, it ran from any wait to the next. */
	bool event_loop;
	/* For an event loop, the stretches since the last long one: how many, and their sum. */
	uint32_t short_count;
	int64_t short_length;
};

struct bucket_row {
	const struct kind *kind;
	struct labels labels;
	/* A sample's usual weight, or the greatest where that varied, as the threshold of waits
	 * does. An entry's weight need not be its samples times this. */
	int64_t period;
	/* In any order; a node may repeat. */
	VEC(struct bucket_entry) entries;
	/* In a timed bucket, one for each sample, in any order. Or none, if they have no place. */
	VEC(struct sample_time) times;
};

/* Among a bucket's losses, this one counts no samples but seconds: those for which the collector
 * was held up, so that the samples of several buckets were spread evenly over them. */
#define LOSS_PAUSED "paused"

/* Samples that were taken but are in no row. */
struct loss {
	char cause[32]; /* in snake case, such as "stack_map_full" */
	uint64_t count;
};

typedef VEC(struct loss) loss_vec;

/* Adds to the count of the loss with the same cause, or else appends it. */
void losses_add(loss_vec *losses, const struct loss *loss);

struct bucket {
	int64_t start, length;
	/* False for an import, which does not show that the daemon ran. */
	bool collected;
	bool timed; /* its rows have fine times */
	/* Only the tree is used: weights are in the rows. */
	struct profile *stacks;
	VEC(struct bucket_row) rows;
	loss_vec losses;
	VEC(struct busy_stretch) stretches;
	struct episodes episodes; /* those that ended in it, or still go on */

	struct map row_index;
};

ALLOCATES struct bucket *bucket_new(int64_t start, int64_t length);
void bucket_free(struct bucket *bucket);
DEFINE_AUTO(bucket, bucket_free);

/* Finds or adds a row, copying the labels, and returns its index. */
size_t bucket_row(struct bucket *bucket, const struct kind *kind, const struct labels *labels,
		  int64_t period);

void bucket_add(struct bucket *bucket, size_t row, struct bucket_entry entry);
void bucket_add_loss(struct bucket *bucket, const char *cause, uint64_t count);
