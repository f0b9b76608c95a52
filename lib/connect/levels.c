#include "connect/levels.h"

#include <math.h>

#include "formats/outline.h"

/* Grafana takes the root's name from index 0. */
enum { NAME_TOTAL, NAME_OTHER };

struct level {
	/* Four for each bar: the gap since the bar before, its total, its self, and its name. */
	VEC(int64_t) values;
	int64_t end;
};

struct bar {
	int64_t total, self;
	int64_t next_child; /* where its next child starts */
	int64_t cut;	    /* what its pruned children weighed */
	uint32_t depth;
};

struct flame_levels {
	VEC(struct level) levels;
	text_vec names;
	struct map name_index;
	int64_t max_self;
};

static void graph_free(struct flame_levels *graph)
{
	vec_for_each(level, &graph->levels)
		vec_free(&level->values);
	vec_free(&graph->levels);
	vec_free(&graph->names);
	map_free(&graph->name_index);
}
DEFINE_AUTO_VALUE(flame_levels, graph_free);

static int64_t name_of(struct flame_levels *graph, const struct profile *profile, uint32_t node)
{
	struct map_entry *entry;
	bool added;

	if (node == PROFILE_ROOT)
		return NAME_TOTAL;
	entry = map_insert(&graph->name_index, profile->nodes.items[node].frame, &added);
	if (added) {
		entry->value = graph->names.count;
		vec_push(&graph->names, profile_node_frame(profile, node)->name);
	}
	return (int64_t)entry->value;
}

static void place(struct flame_levels *graph, const struct bar *bar, int64_t start, int64_t name)
{
	struct level *level;

	vec_resize(&graph->levels, MAX(graph->levels.count, bar->depth + 1));
	level = &graph->levels.items[bar->depth];
	vec_push(&level->values, start - level->end);
	vec_push(&level->values, bar->total);
	vec_push(&level->values, bar->self);
	vec_push(&level->values, name);
	level->end = start + bar->total;
	graph->max_self = MAX(graph->max_self, bar->self);
}

/* In whole numbers from the leaves up, since a reader finds a bar's parent by where it lies. */
static struct bar *measure(const struct profile *profile, const struct outline *outline)
{
	struct bar *bars = xcalloc(outline->rows.count, sizeof(*bars));
	AUTO_FREE double *shown = xcalloc(outline->rows.count, sizeof(*shown));

	for (size_t i = outline->rows.count; i-- > 0;) {
		const struct outline_row *row = &outline->rows.items[i];
		double own = profile->nodes.items[row->node].weight;
		double whole = outline->sums[row->node].weight;

		bars[i].depth = row->depth;
		bars[i].self = llround(own);
		bars[i].cut = outline->pruned ? MAX(llround(whole - own - shown[i]), 0) : 0;
		bars[i].total += bars[i].self + bars[i].cut;
		if (i > 0) {
			bars[row->parent].total += bars[i].total;
			shown[row->parent] += whole;
		}
	}
	return bars;
}

static void lay_out(struct flame_levels *graph, const struct profile *profile,
		    const struct outline *outline)
{
	AUTO_FREE struct bar *bars = measure(profile, outline);

	for (size_t i = 0; i < outline->rows.count; i++) {
		const struct outline_row *row = &outline->rows.items[i];
		struct bar *bar = &bars[i];
		struct bar other = { bar->cut, bar->cut, .depth = bar->depth + 1 };
		int64_t start = i > 0 ? bars[row->parent].next_child : 0;

		if (bar->total == 0 && i > 0)
			continue;
		if (i > 0)
			bars[row->parent].next_child += bar->total;
		place(graph, bar, start, name_of(graph, profile, row->node));
		if (bar->cut)
			place(graph, &other, start + bar->self, NAME_OTHER);
		bar->next_child = start + bar->self + bar->cut;
	}
}

static void write_graph(struct connect_writer *writer, const struct flame_levels *graph)
{
	connect_begin_list(writer, "names");
	vec_for_each(name, &graph->names)
		connect_add_text(writer, 1, NULL, *name);
	connect_end_list(writer);
	connect_begin_list(writer, "levels");
	vec_for_each(level, &graph->levels) {
		connect_begin_message(writer, 2, NULL);
		connect_add_integers(writer, 1, "values", level->values.items, level->values.count);
		connect_end_message(writer);
	}
	connect_end_list(writer);
	connect_add_integer(writer, 3, "total", graph->levels.count ? graph->levels.items->end : 0);
	connect_add_integer(writer, 4, "maxSelf", graph->max_self);
}

int connect_add_levels(struct connect_writer *writer, const struct profile *profile,
		       size_t max_nodes, struct error *err)
{
	struct write_options options = { .max_nodes = max_nodes };
	AUTO(outline) struct outline outline = outline_make(profile, &options);
	AUTO(flame_levels) struct flame_levels graph = {};

	if (outline.sums[PROFILE_ROOT].weight >= 0x1p62) {
		error_fill(err, -EINVAL, "this selection's total does not fit in a 64-bit integer");
		return error_hint(err, "shorten the window, or leave out wait=\"idle\"");
	}
	vec_push(&graph.names, "total");
	vec_push(&graph.names, "other");
	lay_out(&graph, profile, &outline);
	write_graph(writer, &graph);
	return 0;
}
