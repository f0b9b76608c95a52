#include "query/heatmap.h"

#include "base/units.h"

/* At the usual 49 Hz, finer rows would show little but the ticks' own rhythm. */
#define USUAL_ROWS  20
#define FEWEST_ROWS 10
#define LONG_WINDOW (30 * MINUTE)

int query_heatmap(struct source *source, struct query *query, size_t rows, struct heatmap *ret,
		  struct error *err)
{
	struct series_request request = { .limit = 1,
					  .max_steps = SOURCE_MAX_SLICES + 1,
					  .smooth = true };
	struct window *window = &query->window;
	int64_t longest;

	*window = (struct window){ time_floor(window->from, SECOND),
				   time_floor(window->to - 1, SECOND) + SECOND };
	ret->columns = (window->to - window->from) / SECOND;
	ret->rows = rows ?: window->to - window->from > LONG_WINDOW ? FEWEST_ROWS : USUAL_ROWS;
	request.step = SECOND / (int64_t)ret->rows;
	if (query->kind->level) {
		error_fill(err, -EINVAL, "%s is a level, which has no place within a second",
			   query->kind->name);
		return error_hint(err, "ask for its series instead");
	}
	longest = (int64_t)(SOURCE_MAX_SLICES / ret->rows) * SECOND;
	if (window->to - window->from > longest) {
		error_fill(err, -EINVAL, "a heatmap of %zu rows covers at most %s", ret->rows,
			   format_duration((double)longest).text);
		return error_hint(err,
				  "ask for a shorter window; the stalls of any window are listed");
	}
	if (query_series(source, query, &request, &ret->series, err) < 0)
		return error_code(err->code);
	if (ret->series.step == request.step)
		return 0;
	error_fill(err, -ENOENT, "only sums over %s are left of that time",
		   format_duration((double)ret->series.step).text);
	return error_hint(err,
			  "ask for a later window; the worst stalls of each hour are still listed");
}
