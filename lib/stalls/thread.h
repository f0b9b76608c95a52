/* Decides which of one thread's waits and busy stretches are stalls. */
#pragma once

#include "profile/bucket.h"
#include "profile/capture.h"
#include "stalls/usual.h"

/* A sample of the thread, on the CPU or off it. */
struct beat {
	struct window time;
	double weight;
	const struct labels *labels;
	uint32_t node;
	enum wait_cause wait;
	enum time_mark mark;
	int64_t threshold; /* under which waits were sampled; 0 for a tick */

	/* Set by usual_calls_note(). */
	double usual; /* the length of its call; 0 if that is not known */
	bool is_frequent;

	/* Set by thread_judge(). */
	bool is_rest;
	bool holds_loop; /* a rest that keeps its thread's event loop from polling */
};

/* How much of the thread's time it is good evidence for. */
double beat_time(const struct beat *beat);

/* Whether it is for another process or thread to do some work. */
bool wait_is_call(enum wait_cause wait);

/* What is remembered of a thread. Set the first two members. */
struct thread_history {
	uint32_t tid;
	int64_t first_seen, last_seen;
	double relayed;	   /* its time in waits for a pipe, a child, a result or a socket */
	double unpolled;   /* its time in rests other than an event loop's poll */
	int64_t threshold; /* the highest in the last bucket that had its waits */
	int64_t idled_at;  /* the end of its last rest that held up no loop, before this bucket */
	bool has_polled;
	bool idles_elsewhere; /* it has been idle outside a poll, as Go's threads are */

	/* A spell is the time between two rests that have samples. A turn is an event loop's. */
	struct usual_length spells, turns;
	int64_t judged_until; /* the end of the last long turn */

	/* Of the spell that is still open. */
	int64_t rested_at; /* 0 if it has never rested */
	bool was_polling;
	double forgotten;	   /* the weight of its beats that are no longer kept */
	struct window longest_run; /* with no sleep at all */
	uint64_t reported;	   /* the id under which it has been reported; else 0 */
};

struct stall {
	uint64_t id;
	struct window time;
	uint32_t tid;
	const struct beat *beats; /* those that show what it did */
	size_t beat_count;
};

typedef VEC(struct stall) stall_list;

/* What one bucket has of a thread, each in order of time. */
struct thread_bucket {
	struct window span;
	struct profile *stacks;
	struct beat *beats; /* after those that were kept from the last bucket */
	size_t beat_count;
	const struct busy_stretch *stretches;
	size_t stretch_count;
};

/* Appends the stalls, which point into `bucket`'s beats. It joins the parts of a wait, and so may
 * lower `beat_count`. Returns how many of the last beats to pass in again with the next bucket. */
size_t thread_judge(struct thread_history *thread, struct thread_bucket *bucket,
		    stall_list *stalls);
