/* The rows of `samples` that a read sums, and the cell that each goes to.
 *
 * ClickHouse reduces the label sets to the labels that the request names. The request chooses among
 * what is left, and its choices go back as a table: so no selector is turned into SQL, and patterns
 * mean just what they mean on a host. */
#pragma once

#include "fleet/plan.h"

/* Set the first three; the rest starts as zeroes. */
struct selection {
	struct clickhouse *server;
	const struct fleet_plan *plan;
	struct source_result *result;

	VEC(const char *) names;
	struct buf choice;	     /* the expression that reduces a row's kind and labels */
	struct buf records, choices; /* attachments */
	struct buf services;	     /* literals, while there are few enough to narrow the scan */
	struct map service_index;
	struct map stores; /* that have a chosen row, unless it may be any */
	bool any_service, any_store, any_skipped, many_groups;
	const struct kind *kinds; /* of the chosen rows; 0 if there is none */
	uint32_t group;		  /* of all rows, unless there are many */
};

/* Also fills the result's sets, where the request wants them. */
MUST_CHECK int selection_make(struct selection *selection, struct error *err);
void selection_free(struct selection *selection);
DEFINE_AUTO_VALUE(selection, selection_free);

/* Appends "GROUP AS grp, SLICE AS slice". */
void selection_add_cell(const struct selection *selection, struct buf *sql);

/* Appends " FROM ... WHERE ...". */
void selection_add_rows(const struct selection *selection, struct buf *sql);

/* Runs a SELECT that was made with the two above. */
MUST_CHECK int selection_select(const struct selection *selection, const char *sql,
				struct buf *rows, struct error *err);
