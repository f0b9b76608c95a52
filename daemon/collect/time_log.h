/* Keeps the records of fine times until their bucket is named. All zeroes is an empty log. */
#pragma once

#include "bpf/shared.h"
#include "profile/bucket.h"

/* The records of one bucket. Times are on the monotonic clock. */
struct bucket_times {
	VEC(struct time_record) records;
	bool incomplete;
};

struct time_log {
	/* Of the samples that are still in each of BPF's two maps of counts. */
	struct bucket_times undrained[2];
	struct bucket_times open;
};

/* `context` is the log: this is a ring buffer's callback. */
int time_log_add(void *context, void *record, size_t size);

/* Call once a map has been drained, and the ring after it. */
void time_log_drained(struct time_log *log, uint32_t set, const struct set_totals *totals);

/* Takes the open bucket's records up to `end`. A bucket is drained a little after its end, so this
 * leaves the later ones for the next, and cuts a wait that spans the end in two. It offers each to
 * `postpone`, which moves the count or refuses; `is_part` says that the sample stays too. */
struct bucket_times time_log_close(struct time_log *log, int64_t end,
				   bool (*postpone)(void *context, const struct time_record *late,
						    bool is_part),
				   void *context);

/* `places` gives each key's row and node, as row << 32 | node, by sample_key_hash().
 * `to_wall` is what the wall clock is ahead of the monotonic one. */
void bucket_times_fill(const struct bucket_times *times, const struct map *places, int64_t to_wall,
		       struct bucket *bucket);

void time_log_free(struct time_log *log);
