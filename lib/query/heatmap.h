/* A selection's weight in each fraction of each second. */
#pragma once

#include "query/series.h"

#define HEATMAP_MAX_ROWS 100

/* The series has one step for each cell, column by column, and starts at a whole second. */
struct heatmap {
	struct query_series series;
	size_t rows, columns;
};

/* Widens the query's window to whole seconds. `rows` divides 1000, or is 0 to suit the window.
 * `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int query_heatmap(struct source *source, struct query *query, size_t rows,
			     struct heatmap *ret, struct error *err);

/* NAN where the daemon did not run. */
static inline double heatmap_cell(const struct heatmap *heatmap, size_t column, size_t row)
{
	return heatmap->series.list.items[0].values[column * heatmap->rows + row];
}

static inline void heatmap_free(struct heatmap *heatmap)
{
	query_series_free(&heatmap->series);
}
DEFINE_AUTO_VALUE(heatmap, heatmap_free);
