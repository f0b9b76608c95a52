/* The fleet's tables, in each format that was released; docs/fleet-tables.md describes them.
 *
 * A database may hold the tables of several formats side by side. Hosts write the newest, and
 * queries read them all. A format that has been released never changes. */
#pragma once

#include "base/buf.h"
#include "profile/kind.h"

#define LAYOUT_COUNT 2

/* In the order in which they expire, so that nothing is left that refers to what has gone. */
enum fleet_table {
	TABLE_RECORDS,
	TABLE_SAMPLES,
	TABLE_STACKS,
	TABLE_FRAMES,
	TABLE_EPISODES,
	TABLE_KINDS,
	TABLE_RELEASES,
	TABLE_HOSTS,
	TABLE_COUNT,
};

/* Every table is a ReplacingMergeTree, so that a row which is sent twice counts once. */
struct table_definition {
	const char *name;     /* NULL if the format has no such table */
	const char *columns;  /* none of whose types holds a comma; `expires` follows them */
	const char *computed; /* further columns, which the server fills */
	const char *order, *newest, *shard;
	int granularity;
};

struct layout {
	int format;
	struct table_definition tables[TABLE_COUNT];

	/* SQL for the values that the formats keep differently. Of a row of samples: */
	const char *kind, *unit, *host, *weight, *events, *stack_weights, *stack_events,
		*stack_lines;
	/* Of a record: deleted, folded_kinds, folded_labels. */
	const char *record_extras;
	/* Of a frame: root, twin. */
	const char *frame_extras;
	/* Of a host: run, clock_offset, former, parted. */
	const char *host_extras;
};

/* Oldest first. */
extern const struct layout layouts[LAYOUT_COUNT];
#define LAYOUT_CURRENT (&layouts[LAYOUT_COUNT - 1])

/* The formats that one database has tables of, oldest first; for vec_for_each(). */
struct layout_list {
	const struct layout *items;
	size_t count;
};

static inline const char *layout_table(const struct layout *layout, enum fleet_table table)
{
	return layout->tables[table].name;
}

/* Appends a condition that a row of samples is of this kind. */
void layout_add_kind_test(const struct layout *layout, const struct kind *kind, struct buf *sql);

/* Appends the same SELECT for each format, joined by UNION ALL. */
void layouts_add_union(struct layout_list list,
		       void (*add)(const struct layout *layout, const void *context,
				   struct buf *sql),
		       const void *context, struct buf *sql);
