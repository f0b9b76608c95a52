/* The differential flame graph. A stack is as wide as on its heavier side, so that code which
 * vanished is drawn too, and only what a finding covers has a colour. */
#pragma once

#include "diff/diff.h"
#include "formats/format.h"

/* What the base is scaled to: the target's duration, total, requests or estimated load. */
enum diff_view { VIEW_ABSOLUTE, VIEW_SHARE, VIEW_REQUEST, VIEW_LOAD };

/* By view, ending with NULL. */
extern const char *const diff_view_names[];

/* What the base's weights are multiplied by. The target's stay as they are. */
double graph_scale(const struct diff *diff, enum diff_view view);

/* Writes "graph" into an object that is open. */
void graph_write_json(const struct diff *diff, enum diff_view view,
		      const struct write_options *options, struct json_writer *json);

/* The subtitle is put after the view's own label. */
void graph_write_svg(const struct diff *diff, enum diff_view view,
		     const struct write_options *options, struct buf *out);

/* "stack base target" lines, as flamegraph.pl takes them, with the base multiplied by `scale`. */
MUST_CHECK int graph_write_folded(const struct diff *diff, double scale,
				  const struct write_options *options, struct buf *out,
				  struct error *err);
