#include "connect/levels.h"

#include "base/text.h"
#include "connect/types.h"
#include "formats/outline.h"
#include "formats/writer.h"
#include "profile/namesakes.h"

/* Grafana takes the root's name from index 0. */
enum { NAME_TOTAL, NAME_OTHER };

/* A node's own weight on each side. Whole numbers, since a reader finds a bar's parent by where it
 * lies, and rounding must not push it out. */
struct own_weights {
	int64_t of[2];
};

struct bar {
	struct {
		int64_t total, self;
		int64_t cut;	    /* what its pruned children weighed */
		int64_t next_child; /* where its next child starts */
	} of[2];
	uint32_t depth;
};

void flame_levels_free(struct flame_levels *graph)
{
	vec_for_each(level, &graph->levels)
		vec_free(&level->values);
	vec_free(&graph->levels);
	vec_free(&graph->names);
	profile_free(graph->tree);
}

/* For each node of `from`, the node of `into` whose frames have its names and nothing else. */
static uint32_t *copy_names(const struct profile *from, struct profile *into)
{
	uint32_t *nodes = xcalloc(from->nodes.count, sizeof(*nodes));
	AUTO_FREE uint32_t *frames = xcalloc(from->frames.count + 1, sizeof(*frames));

	for (size_t i = 0; i < from->frames.count; i++)
		frames[i] =
			profile_frame(into, &(struct frame){ .name = from->frames.items[i].name });
	for (size_t i = 1; i < from->nodes.count; i++)
		nodes[i] = profile_child(into, nodes[from->nodes.items[i].parent],
					 frames[from->nodes.items[i].frame]);
	return nodes;
}

/* Puts the sides in one tree of names. Namesakes are told apart anew, as a function may have one on
 * one side only. The tree's own weights only decide what is pruned, and count the sides alike. */
static struct own_weights *join_sides(const struct profile *const sides[2],
				      struct flame_levels *graph)
{
	AUTO(profile) struct profile *joined = profile_new(UNIT_COUNT);
	AUTO_FREE id_vec copies = {};
	struct own_weights *weights;

	for (size_t side = 0; side < graph->side_count; side++) {
		AUTO(profile_copier) struct profile_copier copier = { joined, .from = sides[side] };

		for (uint32_t i = 0; i < sides[side]->nodes.count; i++)
			vec_push(&copies, profile_copy_stack(&copier, i));
	}

	AUTO_FREE uint32_t *moved = sides[1] ? profile_settle(joined, false) : NULL;
	AUTO_FREE uint32_t *named = copy_names(joined, graph->tree);
	const uint32_t *copy = copies.items;

	weights = xcalloc(graph->tree->nodes.count, sizeof(*weights));
	for (size_t side = 0; side < graph->side_count; side++) {
		double total = profile_total(sides[side]).weight, carry = 0;

		vec_for_each(node, &sides[side]->nodes) {
			uint32_t place = named[moved ? moved[*copy++] : *copy++];
			double own = node->weight > 0 ? round_carrying(node->weight, &carry) : 0;

			weights[place].of[side] += (int64_t)own;
			profile_add(graph->tree, place, own > 0 ? own / total : 0, 0);
		}
	}
	return weights;
}

static struct bar *measure(const struct profile *tree, const struct outline *outline,
			   const struct own_weights *weights)
{
	struct bar *bars = xcalloc(outline->rows.count, sizeof(*bars));
	AUTO_FREE struct own_weights *totals = xcalloc(tree->nodes.count, sizeof(*totals));

	for (int side = 0; side < 2; side++) {
		for (size_t i = tree->nodes.count; i-- > 0;) {
			totals[i].of[side] += weights[i].of[side];
			if (i != PROFILE_ROOT)
				totals[tree->nodes.items[i].parent].of[side] += totals[i].of[side];
		}
		for (size_t i = 0; i < outline->rows.count; i++) {
			const struct outline_row *row = &outline->rows.items[i];

			bars[i].depth = row->depth;
			bars[i].of[side].total = totals[row->node].of[side];
			bars[i].of[side].self = weights[row->node].of[side];
			bars[i].of[side].cut = bars[i].of[side].total - bars[i].of[side].self;
			if (i > 0)
				bars[row->parent].of[side].cut -= bars[i].of[side].total;
		}
	}
	return bars;
}

/* Puts a bar after the children that its parent has so far. */
static void place(struct flame_levels *graph, struct bar *parent, struct bar *bar, int64_t name)
{
	struct flame_level *level;

	vec_resize(&graph->levels, MAX(graph->levels.count, bar->depth + 1));
	level = &graph->levels.items[bar->depth];
	for (size_t side = 0; side < graph->side_count; side++) {
		int64_t start = parent->of[side].next_child;

		vec_push(&level->values, start - level->end[side]);
		vec_push(&level->values, bar->of[side].total);
		vec_push(&level->values, bar->of[side].self);
		level->end[side] = parent->of[side].next_child = start + bar->of[side].total;
		bar->of[side].next_child = start + bar->of[side].self;
		graph->max_self = MAX(graph->max_self, bar->of[side].self);
	}
	vec_push(&level->values, name);
}

static int64_t name_of(struct flame_levels *graph, struct map *index, uint32_t node)
{
	struct map_entry *entry;
	bool added;

	if (node == PROFILE_ROOT)
		return NAME_TOTAL;
	entry = map_insert(index, graph->tree->nodes.items[node].frame, &added);
	if (added) {
		entry->value = graph->names.count;
		vec_push(&graph->names, profile_node_frame(graph->tree, node)->name);
	}
	return (int64_t)entry->value;
}

static void lay_out(struct flame_levels *graph, const struct own_weights *weights, size_t max_nodes)
{
	AUTO(outline) struct outline outline =
		outline_make(graph->tree, &(struct write_options){ .max_nodes = max_nodes });
	AUTO_FREE struct bar *bars = measure(graph->tree, &outline, weights);
	AUTO(map) struct map name_index = {};
	struct bar above_root = {};

	vec_push(&graph->names, "total");
	vec_push(&graph->names, FLAME_OTHER);
	for (size_t i = 0; i < outline.rows.count; i++) {
		const struct outline_row *row = &outline.rows.items[i];
		struct bar other = { .depth = row->depth + 1 };

		place(graph, i > 0 ? &bars[row->parent] : &above_root, &bars[i],
		      name_of(graph, &name_index, row->node));
		for (int side = 0; side < 2; side++)
			other.of[side].total = other.of[side].self = bars[i].of[side].cut;
		if (other.of[0].total || other.of[1].total)
			place(graph, &bars[i], &other, NAME_OTHER);
	}
	for (int side = 0; side < 2; side++)
		graph->totals[side] = above_root.of[side].next_child;
}

int flame_levels_make(const struct profile *left, const struct profile *right, size_t max_nodes,
		      struct flame_levels *ret, struct error *err)
{
	AUTO_FREE struct own_weights *weights = NULL;

	if (profile_total(left).weight + (right ? profile_total(right).weight : 0) >= 0x1p62) {
		error_fill(err, -EINVAL, "this selection's total does not fit in a 64-bit integer");
		return error_hint(err, "shorten the window, or leave out wait=\"idle\"");
	}
	ret->side_count = right ? 2 : 1;
	ret->tree = profile_new(UNIT_COUNT);
	weights = join_sides((const struct profile *[]){ left, right }, ret);
	lay_out(ret, weights, max_nodes);
	return 0;
}

void connect_add_levels(struct connect_writer *writer, const struct flame_levels *graph)
{
	connect_begin_message(writer, 1, "flamegraph");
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
	connect_add_integer(writer, 3, "total", graph->totals[0] + graph->totals[1]);
	connect_add_integer(writer, 4, "maxSelf", graph->max_self);
	if (graph->side_count == 2) {
		connect_add_integer(writer, 5, "leftTicks", graph->totals[0]);
		connect_add_integer(writer, 6, "rightTicks", graph->totals[1]);
	}
	connect_end_message(writer);
}

void flamebearer_write(struct json_writer *json, const struct flame_levels *graph,
		       const struct kind *kind)
{
	AUTO(labels) struct labels type = connect_type_labels(kind);
	bool is_time = text_equal(kind->unit, UNIT_NANOSECONDS);

	jw_int(json, "version", 1);
	jw_object(json, "flamebearer");
	jw_array(json, "names");
	vec_for_each(name, &graph->names)
		jw_string(json, NULL, *name);
	jw_end_array(json);
	jw_array(json, "levels");
	vec_for_each(level, &graph->levels) {
		jw_array(json, NULL);
		vec_for_each(value, &level->values)
			jw_int(json, NULL, *value);
		jw_end_array(json);
	}
	jw_end_array(json);
	jw_int(json, "numTicks", graph->totals[0] + graph->totals[1]);
	jw_int(json, "maxSelf", graph->max_self);
	jw_end_object(json);
	jw_object(json, "metadata");
	jw_string(json, "format", graph->side_count == 2 ? "double" : "single");
	jw_string(json, "name", labels_get(&type, "__type__"));
	/* The format's way to say nanoseconds is samples at a thousand million a second. */
	jw_string(json, "units",
		  is_time			     ? "samples" :
		  text_equal(kind->unit, UNIT_BYTES) ? "bytes" :
						       "objects");
	jw_int(json, "sampleRate", is_time ? SECOND : 100);
	jw_end_object(json);
	if (graph->side_count == 2) {
		jw_int(json, "leftTicks", graph->totals[0]);
		jw_int(json, "rightTicks", graph->totals[1]);
	}
}
