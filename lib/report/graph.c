#include "report/graph.h"

#include <math.h>

#include "diff/words.h"
#include "formats/json.h"
#include "formats/outline.h"
#include "formats/svg.h"
#include "query/reshape.h"

/* Orange against blue, which people with any common colour blindness can tell apart. New and
 * vanished code is darker, so that lightness alone sets it apart. */
#define COLOUR_NEW	 0xe8641b
#define COLOUR_REGRESSED 0xfdae61
#define COLOUR_IMPROVED	 0xa6cee3
#define COLOUR_VANISHED	 0x4f9bd9
#define COLOUR_SHIFT	 0xb4b4b4
#define COLOUR_NEUTRAL	 0xe4e4e4

const char *const diff_view_names[] = { "absolute", "share", "request", "load", NULL };

struct mark {
	const struct cause *finding, *shift;
};

struct graph {
	const struct diff *diff;
	double scale;
	struct profile *widths; /* with the same nodes as the pair's tree */
	struct mark *marks;	/* by node */
};

static void graph_free(struct graph *graph)
{
	profile_free(graph->widths);
	free(graph->marks);
}
DEFINE_AUTO_VALUE(graph, graph_free);

double graph_scale(const struct diff *diff, enum diff_view view)
{
	const struct side *sides = diff->pair.sides;
	const double scales[] = {
		[VIEW_ABSOLUTE] =
			side_accrues(&sides[BASE]) ?
				(double)sides[TARGET].duration / (double)sides[BASE].duration :
				1,
		[VIEW_SHARE] = sides[TARGET].total.weight / sides[BASE].total.weight,
		[VIEW_REQUEST] = diff_fair_ratio(diff),
		[VIEW_LOAD] = diff->scale,
	};

	return isnormal(scales[view]) ? scales[view] : 1;
}

static const struct cause *find_cause(const cause_vec *causes, uint32_t frame, bool subtree)
{
	vec_for_each(cause, causes)
		if (cause->frame == frame && cause->subtree == subtree && !cause->overall)
			return cause;
	return NULL;
}

static struct mark *mark_nodes(const struct diff *diff)
{
	const struct profile *tree = diff->pair.tree;
	struct mark *marks = xcalloc(tree->nodes.count, sizeof(*marks));

	vec_for_each(finding, &diff->findings)
		if (finding->overall)
			marks[finding->node].finding = finding;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.items[i];
		const struct mark *above = &marks[node->parent];

		marks[i].finding = find_cause(&diff->findings, node->frame, true) ?:
					   marks[i].finding			  ?:
										    above->finding;
		marks[i].shift = find_cause(&diff->shifts, node->frame, true) ?: above->shift;
	}
	/* Afterwards, since a function's own code says nothing of its callees. */
	for (size_t i = 1; i < tree->nodes.count; i++)
		if (both_samples(&diff->pair.self[i]) > 0)
			marks[i].finding =
				find_cause(&diff->findings, tree->nodes.items[i].frame, false) ?:
					marks[i].finding;
	return marks;
}

static struct graph graph_make(const struct diff *diff, double scale)
{
	const struct pair *pair = &diff->pair;
	struct graph graph = { diff, scale, profile_with_frames_of(pair->tree), mark_nodes(diff) };

	for (uint32_t i = 0; i < pair->tree->nodes.count; i++) {
		const struct node *node = &pair->tree->nodes.items[i];
		const struct amount *self = pair->self[i].of;

		if (i != PROFILE_ROOT)
			profile_child(graph.widths, node->parent, node->frame);
		profile_add(graph.widths, i, MAX(scale * self[BASE].weight, self[TARGET].weight),
			    0);
	}
	return graph;
}

static double weight_of(const struct graph *graph, const struct both *both, int side)
{
	return both->of[side].weight * (side == BASE ? graph->scale : 1);
}

static double change_at(const struct graph *graph, uint32_t node)
{
	const struct both *total = &graph->diff->pair.total[node];

	if (total->of[BASE].weight <= 0 || total->of[TARGET].weight <= 0)
		return NAN;
	return weight_of(graph, total, TARGET) / weight_of(graph, total, BASE) - 1;
}

static int direction_of(const struct cause *cause)
{
	return cause ? COMPARE(cause->cost, 0) : 0;
}

enum column {
	COLUMN_BASE,
	COLUMN_TARGET,
	COLUMN_BASE_SELF,
	COLUMN_TARGET_SELF,
	COLUMN_BASE_RAW,
	COLUMN_CHANGE,
	COLUMN_SIGNIFICANT,
	COLUMN_SHIFT,
	COLUMN_FINDING,
	COLUMN_COUNT
};

static double column_value(const struct graph *graph, enum column column, uint32_t node)
{
	const struct pair *pair = &graph->diff->pair;

	switch (column) {
	case COLUMN_BASE:
	case COLUMN_TARGET:
		return weight_of(graph, &pair->total[node], column == COLUMN_BASE ? BASE : TARGET);
	case COLUMN_BASE_SELF:
	case COLUMN_TARGET_SELF:
		return weight_of(graph, &pair->self[node],
				 column == COLUMN_BASE_SELF ? BASE : TARGET);
	case COLUMN_BASE_RAW:
		return pair->total[node].of[BASE].weight;
	case COLUMN_CHANGE:
		return round(change_at(graph, node) * 1e4) / 1e4;
	case COLUMN_SIGNIFICANT:
		return direction_of(graph->marks[node].finding);
	case COLUMN_SHIFT:
		return direction_of(graph->marks[node].shift);
	default:
		return graph->marks[node].finding ?
			       (double)(graph->marks[node].finding - graph->diff->findings.items) :
			       NAN;
	}
}

/* Writes the frames that the rows use. Returns each frame's index plus one; the caller frees it. */
static uint32_t *write_frames(const struct profile *tree, const struct outline *outline,
			      struct json_writer *json)
{
	uint32_t *indexes = xcalloc(tree->frames.count + 1, sizeof(*indexes));
	uint32_t count = 0;

	jw_array(json, "frames");
	vec_for_each(row, &outline->rows) {
		uint32_t frame = tree->nodes.items[row->node].frame;

		if (!row->depth || indexes[frame])
			continue;
		indexes[frame] = ++count;
		jw_object(json, NULL);
		json_add_frame(json, &tree->frames.items[frame]);
		jw_end_object(json);
	}
	jw_end_array(json);
	return indexes;
}

static void write_nodes(const struct graph *graph, const struct outline *outline,
			const uint32_t *indexes, struct json_writer *json)
{
	static const char *const names[COLUMN_COUNT] = {
		"base",	  "target",	 "base_self", "target_self", "base_unscaled",
		"change", "significant", "shift",     "finding"
	};

	jw_object(json, "nodes");
	jw_array(json, "parent");
	vec_for_each(row, &outline->rows)
		jw_int(json, NULL, row->depth ? (int64_t)row->parent : -1);
	jw_end_array(json);
	jw_array(json, "frame");
	vec_for_each(row, &outline->rows)
		jw_int(json, NULL,
		       row->depth ?
			       (int64_t)indexes[graph->widths->nodes.items[row->node].frame] - 1 :
			       -1);
	jw_end_array(json);
	for (int column = 0; column < COLUMN_COUNT; column++) {
		jw_array(json, names[column]);
		vec_for_each(row, &outline->rows)
			jw_number(json, NULL, column_value(graph, column, row->node));
		jw_end_array(json);
	}
	jw_end_object(json);
}

void graph_write_json(const struct diff *diff, enum diff_view view,
		      const struct write_options *options, struct json_writer *json)
{
	AUTO(graph) struct graph graph = graph_make(diff, graph_scale(diff, view));
	AUTO(outline) struct outline outline = outline_make(graph.widths, options);
	AUTO_FREE uint32_t *indexes = NULL;

	jw_object(json, "graph");
	jw_string(json, "view", diff_view_names[view]);
	jw_number(json, "base_scale", graph.scale);
	indexes = write_frames(graph.widths, &outline, json);
	write_nodes(&graph, &outline, indexes, json);
	jw_bool(json, "pruned", outline.pruned);
	jw_end_object(json);
}

static uint32_t colour_of(const struct mark *mark)
{
	if (!mark->finding)
		return mark->shift ? COLOUR_SHIFT : COLOUR_NEUTRAL;
	if (mark->finding->status != CAUSE_CHANGED)
		return mark->finding->status == CAUSE_NEW ? COLOUR_NEW : COLOUR_VANISHED;
	return mark->finding->cost > 0 ? COLOUR_REGRESSED : COLOUR_IMPROVED;
}

static uint32_t paint(void *context, uint32_t node, struct buf *tooltip)
{
	const struct graph *graph = context;
	const struct diff *diff = graph->diff;
	const struct both *total = &diff->pair.total[node];
	const struct mark *mark = &graph->marks[node];

	buf_printf(tooltip, "\nbefore %s", words_weight(diff, total->of[BASE].weight).text);
	if (fabs(graph->scale - 1) > 0.005 && total->of[BASE].weight > 0)
		buf_printf(tooltip, " (scaled: %s)",
			   words_weight(diff, weight_of(graph, total, BASE)).text);
	buf_printf(tooltip, ", after %s", words_weight(diff, total->of[TARGET].weight).text);
	if (!isnan(change_at(graph, node)))
		buf_printf(tooltip, ": %s", words_change(change_at(graph, node)).text);
	if (mark->finding || mark->shift) {
		buf_add_text(tooltip, mark->finding ? "\nFinding: " : "\nShift: ");
		words_add_cause(diff, mark->finding ?: mark->shift, tooltip);
	}
	return colour_of(mark);
}

void graph_write_svg(const struct diff *diff, enum diff_view view,
		     const struct write_options *options, struct buf *out)
{
	static const char *const labels[] = { "Absolute cost", "Share of the total",
					      "Cost for each request", "Cost at equal load" };
	static const struct svg_legend_entry legend[] = {
		{ COLOUR_NEW, "new" },
		{ COLOUR_REGRESSED, "regressed" },
		{ COLOUR_NEUTRAL, "no finding" },
		{ COLOUR_IMPROVED, "improved" },
		{ COLOUR_VANISHED, "vanished" },
		{ COLOUR_SHIFT, "shift in the mix" },
	};
	AUTO(graph) struct graph graph = graph_make(diff, graph_scale(diff, view));
	AUTO_FREE char *subtitle = xasprintf("%s (view=%s)\n%s", labels[view],
					     diff_view_names[view], options->subtitle ?: "");
	struct svg_style style = { &graph, paint, legend, ARRAY_SIZE(legend) };
	struct write_options labelled = *options;

	labelled.subtitle = subtitle;
	svg_draw(graph.widths, &labelled, &style, out);
}

static void add_count(const struct amount *amount, double scale, double unit,
		      enum folded_value value, struct buf *out)
{
	double count = scale * (value == VALUE_SAMPLES ? amount->samples : amount->weight);

	if (value == VALUE_US || value == VALUE_NS)
		count *= value == VALUE_US ? unit / MICROSECOND : unit;
	buf_add_char(out, ' ');
	buf_add_number(out, value == VALUE_OWN_UNIT ? count : round(count));
}

int graph_write_folded(const struct diff *diff, double scale, const struct write_options *options,
		       struct buf *out, struct error *err)
{
	AUTO(graph) struct graph graph = graph_make(diff, scale);
	AUTO(outline) struct outline outline = outline_make(graph.widths, NULL);
	AUTO_FREE size_t *ends = xcalloc(outline.depth + 1, sizeof(*ends));
	AUTO(buf) struct buf stack = {};
	double unit = (double)unit_nanoseconds(diff->pair.tree->unit);

	if (!unit && (options->value == VALUE_US || options->value == VALUE_NS))
		return error_set(err, -EINVAL, "bad 'value': the profiles count %s, not time",
				 diff->pair.tree->unit);
	vec_for_each(row, &outline.rows) {
		const struct both *self = &diff->pair.self[row->node];

		if (row->depth) {
			stack.size = ends[row->depth - 1];
			buf_add_text(&stack, stack.size ? ";" : "");
			folded_add_frame(&stack, profile_node_frame(graph.widths, row->node));
			ends[row->depth] = stack.size;
		}
		if (both_samples(self) <= 0)
			continue;
		buf_add_text(out, row->depth ? buf_text(&stack) : "[unknown]");
		add_count(&self->of[BASE], scale, unit, options->value, out);
		add_count(&self->of[TARGET], 1, unit, options->value, out);
		buf_add_char(out, '\n');
		if (budget_check(options->budget, out->size, err) < 0)
			return error_code(err->code);
	}
	return 0;
}
