/* The rows of samples that a read sums, and the cell that each goes to.
 *
 * ClickHouse reduces each row to its choice: its kind, and the labels that the request names. The
 * request picks among the distinct choices, and what it picks goes back as a table. So no selector
 * is turned into SQL, and patterns mean just what they mean on a host. */
#pragma once

#include "fleet/plan.h"

/* Set the first three, and call choices_make() for the rest. */
struct row_selection {
	struct clickhouse *server;
	struct fleet_plan *plan;
	struct source_result *result;

	struct layout_list layouts;  /* that hold a record to read */
	VEC(const char *) names;     /* of the labels in a choice */
	struct buf records, choices; /* attachments */
	kind_vec kinds;		     /* that a row to read may have; empty if that is any */
	bool averaged;		     /* it may be a level */
	bool any_skipped, many_groups;
	uint32_t group; /* of all rows, unless there are many */
	/* SQL that narrows the scan, where few services or stores have a chosen row. The first
	 * follows a WHERE, and the second is a PREWHERE. */
	struct buf by_service, by_store;
};

void row_selection_free(struct row_selection *selection);
DEFINE_AUTO_VALUE(row_selection, row_selection_free);

/* Appends an expression for a row's choice. That is a list of strings, each with a NUL: the kind,
 * its unit, and the value of each of `names`. If LABEL_OWN is among those, the name and the value
 * of each of the row's own labels follow. */
void selection_add_choice(const struct row_selection *selection, const struct layout *layout,
			  struct buf *sql);

/* Appends " WHERE ...", for all rows of the records and kinds to read, chosen or not. */
void selection_add_planned(const struct row_selection *selection, const struct layout *layout,
			   struct buf *sql);

/* Appends "GROUP AS grp, SLICE AS slice". */
void selection_add_cell(const struct row_selection *selection, const struct layout *layout,
			struct buf *sql);

/* Appends " FROM ...", for the chosen rows. */
void selection_add_rows(const struct row_selection *selection, const struct layout *layout,
			struct buf *sql);

enum mean_over { MEAN_OVER_SLICE, MEAN_OVER_WINDOW };

/* SQL to put after a weight of those rows. It turns a level into its share of a mean. */
const char *selection_divisor(const struct row_selection *selection, const struct layout *layout,
			      enum mean_over span);

/* Runs a SELECT that was made with the functions above, with one more table unless that is NULL. */
MUST_CHECK int selection_select_with(const struct row_selection *selection, const char *sql,
				     const struct attachment *more, struct buf *rows,
				     struct error *err);

MUST_CHECK static inline int selection_select(const struct row_selection *selection,
					      const char *sql, struct buf *rows, struct error *err)
{
	return selection_select_with(selection, sql, NULL, rows, err);
}
