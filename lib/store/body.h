/* Reads and writes what a record holds. Failures are the connection's. */
#pragma once

#include "store/record.h"
#include "store/tree.h"
#include "store/waits.h"

/* Stores the body, and then the record with its sizes. The last three may be NULL. */
void body_write(struct db *db, struct record *record, const struct rows *rows, struct buf *waits,
		struct buf *times, const node_vec *nodes);

/* Keeps the last shared tree, since records that follow each other use the same one. Set `db`. */
struct body_reader {
	struct db *db;
	bool skips_waits; /* leaves out the standing ones, which may be most of the rows */
	node_vec nodes;
	struct wait_table waits;
	int64_t nodes_tree, waits_tree;
};

/* Replaces `rows` with the record's, with no stacks. A label set may have several rows. */
void body_read_totals(struct body_reader *reader, const struct record *record, struct rows *rows);
void body_read_stacks(struct body_reader *reader, const struct record *record, struct rows *rows);

/* Replaces `times` with the fine times of a bucket that has them. */
void body_read_times(struct body_reader *reader, const struct record *record, struct buf *times);

/* Leaves the record's tree in reader->nodes. Returns whether that changed. */
bool body_read_nodes(struct body_reader *reader, const struct record *record);

/* Replaces `entries` with a row's, as nodes of reader->nodes. */
void body_read_entries(struct body_reader *reader, const struct rows *rows, const struct row *row,
		       entry_vec *entries);

/* Call after reading. If that met damage, this forgets the failure and returns true. */
bool body_forgive(struct body_reader *reader);

/* How many samples a damaged record had. If its totals are damaged too, this is a lower bound. */
uint64_t body_count_lost(struct body_reader *reader, const struct record *record);

void body_reader_free(struct body_reader *reader);
DEFINE_AUTO_VALUE(body_reader, body_reader_free);
