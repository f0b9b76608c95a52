/* The nested set that Grafana's flame graph panel draws: a row for each node, depth first. */
#include "formats/outline.h"
#include "formats/writer.h"

static void add_row(struct json_writer *json, uint32_t level, double value, double self,
		    const char *label)
{
	jw_object(json, NULL);
	jw_int(json, "level", level);
	jw_number(json, "value", value);
	jw_number(json, "self", self);
	jw_string(json, "label", label);
	jw_end_object(json);
}

/* For each node, the weight of its children that are not rows. */
static double *pruned_weights(const struct profile *profile, const struct outline *outline)
{
	double *pruned = xcalloc(profile->nodes.count, sizeof(*pruned));
	AUTO_FREE bool *kept = xcalloc(profile->nodes.count, sizeof(*kept));

	vec_for_each(row, &outline->rows)
		kept[row->node] = true;
	for (size_t i = 1; i < profile->nodes.count; i++)
		if (!kept[i])
			pruned[profile->nodes.items[i].parent] += outline->sums[i].weight;
	return pruned;
}

int grafana_write(const struct document *document, const struct write_options *options,
		  struct buf *out, struct error *err)
{
	const struct profile *profile = document->profile;
	AUTO(outline) struct outline outline = outline_make(profile, options);
	AUTO_FREE double *pruned = pruned_weights(profile, &outline);
	struct json_writer json = { .out = out };
	size_t checked = 0;

	jw_array(&json, NULL);
	vec_for_each(row, &outline.rows) {
		uint32_t node = row->node;

		add_row(&json, row->depth, outline.sums[node].weight,
			profile->nodes.items[node].weight,
			row->depth ? profile_node_frame(profile, node)->name : "total");
		/* The panel's table adds up `self`, which would otherwise fall short. */
		if (pruned[node] > 0)
			add_row(&json, row->depth + 1, pruned[node], pruned[node], FRAME_PRUNED);
		if (writer_check(options, out, &checked, err) < 0)
			return error_code(err->code);
	}
	jw_end_array(&json);
	buf_add_char(out, '\n');
	return 0;
}
