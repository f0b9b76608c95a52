/* speedscope's JSON. Merged stacks are one sampled profile. A capture is an evented profile for
 * each thread, since only events can leave a gap. */
#include "base/text.h"
#include "base/version.h"
#include "formats/json.h"
#include "formats/outline.h"
#include "formats/writer.h"

struct speedscope_writer {
	struct json_writer json;
	const struct write_options *options;
	const struct profile *stacks;
	const char *unit;
	id_vec open, stack;
	size_t checked;
};

static void begin_profile(struct speedscope_writer *scope, const char *type, const char *name)
{
	const struct time_unit *time = time_unit_find(scope->unit);
	bool bytes = text_equal(scope->unit, UNIT_BYTES);

	jw_object(&scope->json, NULL);
	jw_string(&scope->json, "type", type);
	jw_string(&scope->json, "name", name);
	jw_string(&scope->json, "unit", time ? time->word : bytes ? "bytes" : "none");
	if (!time && !bytes && !text_equal(scope->unit, UNIT_COUNT))
		jw_string(&scope->json, "unitName", scope->unit);
	jw_int(&scope->json, "startValue", 0);
}

static int add_stacks(struct speedscope_writer *scope, const id_vec *nodes, struct error *err)
{
	jw_array(&scope->json, "samples");
	vec_for_each(node, nodes) {
		profile_stack(scope->stacks, *node, &scope->stack);
		jw_array(&scope->json, NULL);
		vec_for_each(frame, &scope->stack)
			jw_int(&scope->json, NULL, *frame);
		jw_end_array(&scope->json);
		if (writer_check(scope->options, scope->json.out, &scope->checked, err) < 0)
			return error_code(err->code);
	}
	jw_end_array(&scope->json);
	return 0;
}

static int add_merged(struct speedscope_writer *scope, const char *name, struct error *err)
{
	AUTO(outline) struct outline outline = outline_make(scope->stacks, NULL);
	const struct node *all = scope->stacks->nodes.items;
	struct json_writer *json = &scope->json;
	AUTO_FREE id_vec nodes = {};

	vec_for_each(row, &outline.rows)
		if (all[row->node].weight > 0)
			vec_push(&nodes, row->node);
	begin_profile(scope, "sampled", name);
	jw_number(json, "endValue", outline.sums[PROFILE_ROOT].weight);
	if (add_stacks(scope, &nodes, err) < 0)
		return error_code(err->code);
	jw_array(json, "weights");
	vec_for_each(node, &nodes)
		jw_number(json, NULL, all[*node].weight);
	jw_end_array(json);
	jw_array(json, "sampleCounts");
	vec_for_each(node, &nodes)
		jw_number(json, NULL, (double)all[*node].samples);
	jw_end_array(json);
	jw_end_object(json);
	return 0;
}

static double in_own_unit(const struct speedscope_writer *scope, int64_t time)
{
	return (double)time / (double)unit_nanoseconds(scope->unit);
}

static void add_event(struct speedscope_writer *scope, const char *type, uint32_t frame, double at)
{
	jw_object(&scope->json, NULL);
	jw_string(&scope->json, "type", type);
	jw_int(&scope->json, "frame", frame);
	jw_number(&scope->json, "at", at);
	jw_end_object(&scope->json);
}

/* Closes and opens frames until the open ones are the node's stack. */
static void move_to(struct speedscope_writer *scope, uint32_t node, int64_t time)
{
	double at = in_own_unit(scope, time);
	size_t common = 0;

	profile_stack(scope->stacks, node, &scope->stack);
	while (common < MIN(scope->open.count, scope->stack.count) &&
	       scope->open.items[common] == scope->stack.items[common])
		common++;
	while (scope->open.count > common)
		add_event(scope, "C", vec_pop(&scope->open), at);
	for (size_t i = common; i < scope->stack.count; i++)
		add_event(scope, "O", *vec_push(&scope->open, scope->stack.items[i]), at);
}

static int add_thread(struct speedscope_writer *scope, const struct capture *capture,
		      const struct capture_thread *thread, struct error *err)
{
	AUTO_FREE char *name = lane_name(thread);
	int64_t end = 0;

	begin_profile(scope, "evented", name);
	jw_array(&scope->json, "events");
	vec_for_each(sample, &thread->samples) {
		int64_t start = lane_place(end, sample);

		if (start > end)
			move_to(scope, PROFILE_ROOT, end);
		move_to(scope, sample->node, start);
		end = start + sample->duration;
		if (writer_check(scope->options, scope->json.out, &scope->checked, err) < 0)
			return error_code(err->code);
	}
	move_to(scope, PROFILE_ROOT, end);
	jw_end_array(&scope->json);
	jw_number(&scope->json, "endValue", in_own_unit(scope, MAX(end, capture->length)));
	jw_end_object(&scope->json);
	return 0;
}

/* The thread with the most time on the CPU is the one to open at. */
static size_t busiest_thread(const struct capture *capture)
{
	double most = 0;
	size_t busiest = 0;

	for (size_t i = 0; capture && i < capture->threads.count; i++) {
		double busy = 0;

		vec_for_each(sample, &capture->threads.items[i].samples)
			busy += sample->wait == WAIT_NONE ? (double)sample->duration : 0;
		busiest = busy > most ? i : busiest;
		most = MAX(most, busy);
	}
	return busiest;
}

int speedscope_write(const struct document *document, const struct write_options *options,
		     struct buf *out, struct error *err)
{
	const struct capture *capture = capture_to_write(document);
	const char *title = options->title ?: "Profile";
	struct speedscope_writer scope = { .json.out = out,
					   .options = options,
					   .stacks = capture ? capture->stacks : document->profile,
					   .unit = document->profile->unit };
	struct json_writer *json = &scope.json;
	int result = 0;

	jw_object(json, NULL);
	jw_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	jw_string(json, "exporter", "smolder@" SMOLDER_VERSION);
	jw_string(json, "name", title);
	json_add_own_members(json, document, options);
	jw_int(json, "activeProfileIndex", (int64_t)busiest_thread(capture));
	jw_object(json, "shared");
	json_add_frames(json, scope.stacks, false);
	jw_end_object(json);
	jw_array(json, "profiles");
	if (!capture)
		result = add_merged(&scope, title, err);
	for (size_t i = 0; capture && i < capture->threads.count && result == 0; i++)
		result = add_thread(&scope, capture, &capture->threads.items[i], err);
	jw_end_array(json);
	jw_end_object(json);
	buf_add_char(out, '\n');
	vec_free(&scope.open);
	vec_free(&scope.stack);
	return result;
}
