#include "around.h"

#include <math.h>
#include <stdio.h>

#include "show.h"

#define ROWS 10

struct difference {
	const json_t *function;
	double around, moment;
};

static double column_at(const json_t *nodes, const char *column, size_t node)
{
	return json_number_value(json_array_get(json_object_get(nodes, column), node));
}

static int compare_differences(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;

	return COMPARE(fabs(b->moment - b->around), fabs(a->moment - a->around));
}

void print_around(const json_t *reply)
{
	const json_t *graph = json_object_get(reply, "graph");
	const json_t *frames = json_object_get(graph, "frames");
	const json_t *nodes = json_object_get(graph, "nodes");
	const json_t *target = json_object_get(reply, "target");
	AUTO(table) struct table table = { .columns = "rrrl" };
	AUTO_FREE VEC(struct difference) list = {};

	for (size_t i = 0; i < json_array_size(frames); i++)
		vec_push(&list, { .function = json_array_get(frames, i) });
	for (size_t node = 1; node < json_array_size(json_object_get(nodes, "frame")); node++) {
		size_t frame = (size_t)fmax(column_at(nodes, "frame", node), 0);

		if (frame < list.count) {
			list.items[frame].around += column_at(nodes, "base_self", node);
			list.items[frame].moment += column_at(nodes, "target_self", node);
		}
	}
	vec_sort(&list, compare_differences);
	print_window(target);
	print_caveats(target);
	table_head(&table, "DIFFERENCE|THEN|USUALLY|FUNCTION");
	for (size_t i = 0; i < MIN(list.count, ROWS); i++) {
		const struct difference *row = &list.items[i];
		bool more = row->moment > row->around;

		if (row->moment == row->around)
			break;
		table_styled(&table, more ? STYLE_WORSE : STYLE_BETTER, "%c%s", more ? '+' : '-',
			     show_weight(target, fabs(row->moment - row->around)).text);
		table_cell(&table, "%s", show_weight(target, row->moment).text);
		table_cell(&table, "%s", show_weight(target, row->around).text);
		table_function(&table, row->function);
	}
	putchar('\n');
	table_print(&table);
	print_line(STYLE_DIM,
		   "USUALLY is the time around it, scaled to the same length. None of this is "
		   "tested against chance.");
}
