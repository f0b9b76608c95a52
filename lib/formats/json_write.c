#include "base/text.h"
#include "formats/json.h"
#include "formats/outline.h"
#include "formats/writer.h"
#include "languages/layer.h"
#include "languages/spelling.h"

enum column { COLUMN_SELF, COLUMN_TOTAL, COLUMN_SAMPLES, COLUMN_SELF_SAMPLES, COLUMN_COUNT };

void json_add_frame(struct json_writer *json, const struct frame *frame)
{
	jw_string(json, "name", frame->name);
	if (frame->plain)
		jw_string(json, "plain", frame->plain);
	jw_string(json, "kind", frame_kind_name(frame->kind));
	if (frame->kind != FRAME_LABEL)
		jw_string(json, "code", layer_owner(frame_layer(frame)));
	if (frame->module)
		jw_string(json, "module", frame->module);
	if (frame->file)
		jw_string(json, "file", frame->file);
	if (frame->root)
		jw_int(json, "root", frame->root);
	if (frame->line)
		jw_int(json, "line", frame->line);
}

static void add_listed_frame(struct json_writer *json, const struct frame *frame, bool with_layer)
{
	AUTO(buf) struct buf text = {};

	jw_object(json, NULL);
	json_add_frame(json, frame);
	if (frame->at)
		jw_int(json, "at", frame->at);
	if (with_layer) {
		jw_string(json, "layer", layer_name(frame_layer(frame)));
		if (!text_equal(frame_call_name(frame, &text), frame->name))
			jw_string(json, "call", buf_text(&text));
		if (frame->at && !text_equal(frame_source_path(frame, &text), frame->file ?: ""))
			jw_string(json, "path", buf_text(&text));
	}
	jw_end_object(json);
}

/* Lists the frames that the rows use. Returns each one's place in the list, plus one. */
static uint32_t *add_used_frames(struct json_writer *json, const struct profile *profile,
				 const struct outline *outline, bool with_layers)
{
	uint32_t *places = xcalloc(profile->frames.count + 1, sizeof(*places));
	uint32_t count = 0;

	jw_array(json, "frames");
	for (size_t i = 1; i < outline->rows.count; i++) {
		uint32_t frame = profile->nodes.items[outline->rows.items[i].node].frame;

		if (!places[frame]) {
			places[frame] = ++count;
			add_listed_frame(json, &profile->frames.items[frame], with_layers);
		}
	}
	jw_end_array(json);
	return places;
}

/* PROFILE_NONE is -1. */
static void add_index(struct json_writer *json, uint32_t index)
{
	jw_int(json, NULL, (int32_t)index);
}

static void add_weights(struct json_writer *json, const struct profile *profile,
			const struct outline *outline)
{
	static const char *const keys[COLUMN_COUNT] = { "self", "total", "samples",
							"self_samples" };

	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		jw_array(json, keys[column]);
		vec_for_each(row, &outline->rows) {
			const struct node *node = &profile->nodes.items[row->node];
			const struct profile_sum *sum = &outline->sums[row->node];
			double values[COLUMN_COUNT] = { node->weight, sum->weight,
							(double)sum->samples,
							(double)node->samples };

			jw_number(json, NULL, values[column]);
		}
		jw_end_array(json);
	}
}

/* For each cause, the rows that waited for it and how long, in columns. */
static void add_waits(struct json_writer *json, const struct profile *profile,
		      const struct outline *outline, const stack_part_vec *parts)
{
	jw_object(json, "waited");
	for (enum wait_cause cause = WAIT_RUNQUEUE; cause < WAIT_CAUSE_COUNT; cause++) {
		AUTO_FREE double *weights = xcalloc(profile->nodes.count, sizeof(*weights));

		vec_for_each(part, parts)
			weights[part->node] += part->wait == cause ? part->weight : 0;
		jw_object(json, wait_cause_name(cause));
		for (int column = 0; column < 2; column++) {
			jw_array(json, column ? "weight" : "node");
			for (size_t i = 0; i < outline->rows.count; i++) {
				double weight = weights[outline->rows.items[i].node];

				if (weight > 0)
					jw_number(json, NULL, column ? weight : (double)i);
			}
			jw_end_array(json);
		}
		jw_end_object(json);
	}
	jw_end_object(json);
}

void json_add_profile(struct json_writer *json, const struct profile *profile,
		      const struct write_options *options)
{
	AUTO(outline) struct outline outline =
		outline_make(profile, options ?: &(struct write_options){});
	AUTO_FREE uint32_t *places =
		add_used_frames(json, profile, &outline, options && options->layers);

	jw_object(json, "nodes");
	jw_array(json, "parent");
	vec_for_each(row, &outline.rows)
		add_index(json, row->parent);
	jw_end_array(json);
	jw_array(json, "frame");
	vec_for_each(row, &outline.rows)
		add_index(json, row->depth ? places[profile->nodes.items[row->node].frame] - 1 :
					     PROFILE_NONE);
	jw_end_array(json);
	add_weights(json, profile, &outline);
	jw_end_object(json);
	jw_bool(json, "pruned", outline.pruned);
	if (options && options->layers && options->parts)
		add_waits(json, profile, &outline, options->parts);
}

static void add_instant(struct json_writer *json, const char *key, int64_t time)
{
	if (time)
		jw_time(json, key, time);
	else
		jw_raw(json, key, "null");
}

void json_add_frames(struct json_writer *json, const struct profile *profile, bool with_layers)
{
	jw_array(json, "frames");
	vec_for_each(frame, &profile->frames)
		add_listed_frame(json, frame, with_layers);
	jw_end_array(json);
}

static void add_tree(struct json_writer *json, const struct profile *stacks)
{
	json_add_frames(json, stacks, true);
	jw_object(json, "nodes");
	jw_array(json, "parent");
	vec_for_each(node, &stacks->nodes)
		add_index(json, node->parent);
	jw_end_array(json);
	jw_array(json, "frame");
	vec_for_each(node, &stacks->nodes)
		add_index(json, node->frame);
	jw_end_array(json);
	jw_end_object(json);
}

static void add_thread(struct json_writer *json, const struct capture_thread *thread)
{
	static const char *const keys[] = { "offset", "duration", "node", "wait" };

	jw_object(json, NULL);
	jw_int(json, "pid", thread->pid);
	jw_int(json, "tid", thread->tid);
	jw_string(json, "process", thread->process);
	jw_string(json, "name", thread->name);
	for (size_t column = 0; column < ARRAY_SIZE(keys); column++) {
		jw_array(json, keys[column]);
		vec_for_each(sample, &thread->samples) {
			int64_t values[] = { sample->offset, sample->duration, sample->node,
					     sample->wait };

			jw_int(json, NULL, values[column]);
		}
		jw_end_array(json);
	}
	jw_end_object(json);
}

void json_add_capture(struct json_writer *json, const struct capture *capture)
{
	add_instant(json, "start", capture->start);
	jw_int(json, "length", capture->length);
	jw_int(json, "frequency", capture->frequency);
	jw_number(json, "lost", (double)capture->lost);
	jw_object(json, "labels");
	vec_for_each(label, &capture->labels.pairs)
		jw_string(json, label->name, label->value);
	jw_end_object(json);
	add_tree(json, capture->stacks);
	jw_array(json, "waits");
	for (enum wait_cause cause = 0; cause < WAIT_CAUSE_COUNT; cause++)
		jw_string(json, NULL, wait_cause_name(cause));
	jw_end_array(json);
	jw_array(json, "threads");
	vec_for_each(thread, &capture->threads)
		add_thread(json, thread);
	jw_end_array(json);
}

void json_add_own_members(struct json_writer *json, const struct document *document,
			  const struct write_options *options)
{
	if (document->kind)
		jw_string(json, "kind", document->kind->name);
	if (options->inverted)
		jw_bool(json, "inverted", true);
}

static void add_own_header(struct json_writer *json, const struct document *document)
{
	struct profile_sum total = profile_total(document->profile);

	jw_string(json, "kind", document->kind ? document->kind->name : NULL);
	jw_string(json, "unit", document->profile->unit);
	if (document->kind) {
		jw_string(json, "aggregation", kind_aggregation(document->kind));
		jw_string(json, "title", document->kind->title);
	}
	add_instant(json, "from", document->start);
	add_instant(json, "to", document->start ? document->start + document->length : 0);
	jw_number(json, "total", total.weight);
	jw_number(json, "samples", (double)total.samples);
}

void json_add_document(struct json_writer *json, const struct document *document,
		       const struct write_options *options)
{
	if (options->write_header)
		options->write_header(options->context, json);
	else
		add_own_header(json, document);
	if (document->period)
		jw_int(json, "period", document->period);
	if (options->inverted)
		jw_bool(json, "inverted", true);
	if (document->whole_run)
		jw_bool(json, "whole_run", true);
	json_add_profile(json, document->profile, options);
	if (document->capture) {
		jw_object(json, "capture");
		json_add_capture(json, document->capture);
		jw_end_object(json);
	}
}

int json_write(const struct document *document, const struct write_options *options,
	       struct buf *out, UNUSED struct error *err)
{
	struct json_writer json = { .out = out };

	jw_object(&json, NULL);
	json_add_document(&json, document, options);
	jw_end_object(&json);
	buf_add_char(out, '\n');
	return 0;
}
