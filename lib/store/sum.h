/* Adds the chosen rows of one record after another into a result: its cells, sets and stacks. */
#pragma once

#include "profile/stack_batch.h"
#include "store/choose.h"
#include "store/levels.h"
#include "store/line_mapper.h"
#include "store/state.h"
#include "store/thin.h"

/* The slice under which a level's snapshots are counted for the whole window. */
#define WHOLE_WINDOW UINT32_MAX

/* What is kept beside each cell while it fills. */
struct cell_state {
	int64_t record;	   /* the last that added to it */
	int64_t active;	   /* and for how long */
	size_t tidy_count; /* of entries, when no node was there twice */
};

struct result_sum {
	struct store *store;
	struct db *db;
	const struct source_request *request;
	struct source_result *result;

	/* The caller reads each record through `reader` into `rows`, and chooses among those. */
	struct body_reader reader;
	struct rows rows;
	struct set_chooser chooser;
	struct snapshot_counts snapshots; /* of all records, before the first is added */

	struct frame_reader frames;
	struct node_mapper mapper;
	struct stack_batch batch;
	struct line_mapper lines;
	entry_vec entries;
	struct map cell_index;
	VEC(struct cell_state) cells;
	VEC(struct thin_share) shares; /* for each chosen row, if the record is being thinned */
	size_t other_bytes;
	size_t work; /* entries read since the budget was checked */
};

/* `sum` starts as all zeroes but for its first four members, and must not move afterwards. */
void sum_start(struct result_sum *sum);

/* False once the connection has failed, as it does when the request's budget runs out. */
bool sum_may_go_on(struct result_sum *sum);

/* Reads the record's stacks, if the request needs them. Nothing is added yet. */
void sum_read_stacks(struct result_sum *sum, const struct record *record);

/* Adds one chosen row, or a part of it. If the request needs stacks, they are in `entries`. */
void sum_add_row(struct result_sum *sum, const struct record *record, uint32_t slice,
		 const struct row *row, struct set_choice *choice);

/* Adds the chosen rows, thinned to about `max_stacks` unless that is 0. */
void sum_add_rows(struct result_sum *sum, const struct record *record, uint64_t max_stacks);

void sum_finish(struct result_sum *sum);
void sum_free(struct result_sum *sum);
