/* V8's .cpuprofile. It has one thread and no weights: a sample lasts until the next. So stacks are
 * laid end to end, threads one after another, and gaps are "(idle)". */
#include "formats/json.h"
#include "formats/outline.h"
#include "formats/writer.h"

struct tick {
	uint32_t node;
	double duration;
	uint64_t samples;
};

struct timeline {
	struct profile *tree; /* weighted in microseconds */
	VEC(struct tick) ticks;
	double scale, carry; /* to microseconds */
	bool whole;	     /* whether to round to them */
};

static void add_tick(struct timeline *timeline, uint32_t node, double weight, uint64_t samples)
{
	double duration = weight * timeline->scale;

	if (timeline->whole)
		duration = round_carrying(duration, &timeline->carry);
	if (duration == 0)
		return;
	vec_push(&timeline->ticks, { node, duration, samples });
	profile_add(timeline->tree, node, duration, 1);
}

static uint32_t top_node(struct profile *tree, const char *name, enum frame_kind kind)
{
	return profile_child(tree, PROFILE_ROOT,
			     profile_frame(tree, &(struct frame){ .name = name, .kind = kind }));
}

static void lay_thread(struct timeline *timeline, const struct capture *capture,
		       const struct capture_thread *thread)
{
	AUTO(profile_copier)
	struct profile_copier copier = { .into = timeline->tree, .from = capture->stacks };
	int64_t end = thread->samples.count ? thread->samples.items[0].offset : 0;

	if (capture->threads.count > 1) {
		AUTO_FREE char *name = lane_name(thread);

		copier.beneath = top_node(timeline->tree, name, FRAME_LABEL);
	}
	vec_for_each(sample, &thread->samples) {
		int64_t start = lane_place(end, sample);

		if (start > end)
			add_tick(timeline, top_node(timeline->tree, CPUPROFILE_GAP, FRAME_LABEL),
				 (double)(start - end), 1);
		add_tick(timeline, profile_copy_stack(&copier, sample->node),
			 (double)sample->duration, 1);
		end = start + sample->duration;
	}
}

static void lay_profile(struct timeline *timeline, const struct profile *profile)
{
	AUTO(outline) struct outline outline = outline_make(profile, NULL);
	AUTO(profile_copier) struct profile_copier copier = { .into = timeline->tree,
							      .from = profile };

	vec_for_each(row, &outline.rows)
		if (profile->nodes.items[row->node].weight > 0)
			add_tick(timeline, profile_copy_stack(&copier, row->node),
				 profile->nodes.items[row->node].weight,
				 profile->nodes.items[row->node].samples);
}

static void add_call_frame(struct json_writer *json, const struct frame *frame)
{
	jw_object(json, "callFrame");
	jw_string(json, "functionName", frame ? frame->name : "(root)");
	jw_string(json, "scriptId", "0");
	jw_string(json, "url", frame && frame->file ? frame->file : "");
	jw_int(json, "lineNumber", frame ? (int64_t)frame->line - 1 : -1);
	jw_int(json, "columnNumber", -1);
	if (frame)
		jw_string(json, "kind", frame_kind_name(frame->kind));
	if (frame && frame->root)
		jw_int(json, "root", frame->root);
	if (frame && frame->plain)
		jw_string(json, "plain", frame->plain);
	if (frame && frame->module)
		jw_string(json, "module", frame->module);
	jw_end_object(json);
}

static int add_nodes(struct json_writer *json, const struct profile *tree,
		     const struct write_options *options, struct error *err)
{
	/* Each node's children as a list, by id: a node's index plus one. */
	AUTO_FREE struct links {
		uint32_t first_child, next_sibling;
	} *links = xcalloc(tree->nodes.count, sizeof(*links));
	size_t checked = 0;

	for (uint32_t i = tree->nodes.count - 1; i > 0; i--) {
		links[i].next_sibling = links[tree->nodes.items[i].parent].first_child;
		links[tree->nodes.items[i].parent].first_child = i + 1;
	}
	jw_array(json, "nodes");
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		jw_object(json, NULL);
		jw_int(json, "id", i + 1);
		add_call_frame(json, i == PROFILE_ROOT ? NULL : profile_node_frame(tree, i));
		/* Viewers that use it take every hit to be equally long. */
		jw_number(json, "hitCount", rint(tree->nodes.items[i].weight));
		jw_array(json, "children");
		for (uint32_t id = links[i].first_child; id; id = links[id - 1].next_sibling)
			jw_int(json, NULL, id);
		jw_end_array(json);
		jw_end_object(json);
		if (writer_check(options, json->out, &checked, err) < 0)
			return error_code(err->code);
	}
	jw_end_array(json);
	return 0;
}

/* One more sample, which lasts no time, ends the last real one. */
static void add_ticks(struct json_writer *json, const struct timeline *timeline)
{
	jw_int(json, "startTime", 0);
	jw_number(json, "endTime", profile_total(timeline->tree).weight);
	jw_array(json, "samples");
	vec_for_each(tick, &timeline->ticks)
		jw_int(json, NULL, tick->node + 1);
	jw_int(json, NULL,
	       (timeline->ticks.count ? vec_last(&timeline->ticks).node : PROFILE_ROOT) + 1);
	jw_end_array(json);
	jw_array(json, "timeDeltas");
	jw_int(json, NULL, 0);
	vec_for_each(tick, &timeline->ticks)
		jw_number(json, NULL, tick->duration);
	jw_end_array(json);
}

int cpuprofile_write(const struct document *document, const struct write_options *options,
		     struct buf *out, struct error *err)
{
	const struct capture *capture = capture_to_write(document);
	int64_t unit = capture ? 1 : unit_nanoseconds(document->profile->unit);
	AUTO(profile) struct profile *tree = profile_new("us");
	struct timeline timeline = { .tree = tree,
				     .scale = unit ? (double)unit / MICROSECOND : 1,
				     .whole = unit };
	struct json_writer json = { .out = out };
	int result;

	for (size_t i = 0; capture && i < capture->threads.count; i++)
		lay_thread(&timeline, capture, &capture->threads.items[i]);
	if (!capture)
		lay_profile(&timeline, document->profile);
	jw_object(&json, NULL);
	result = add_nodes(&json, tree, options, err);
	add_ticks(&json, &timeline);
	json_add_own_members(&json, document, options);
	if (!capture) {
		jw_bool(&json, "merged", true);
		jw_array(&json, "sampleCounts");
		vec_for_each(tick, &timeline.ticks)
			jw_number(&json, NULL, (double)tick->samples);
		jw_end_array(&json);
	}
	if (!unit)
		jw_string(&json, "unitName", document->profile->unit);
	jw_end_object(&json);
	buf_add_char(out, '\n');
	vec_free(&timeline.ticks);
	return result;
}
