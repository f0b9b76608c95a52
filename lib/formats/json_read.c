/* Smolder's own JSON, alone or within its HTML: a profile, a capture, or a profile with a capture.
 */
#include <math.h>

#include "base/text.h"
#include "formats/json_file.h"

#define HTML_MARKER "id=\"smolder-data\">{"

struct own {
	struct json_file file;
	struct document *document;
	id_vec frames;		       /* from the file's numbers to the profile's */
	id_vec nodes, parents, depths; /* by the file's node */
	number_vec columns[4];
	VEC(enum wait_cause) waits;
};

bool json_detect(const struct reader *reader)
{
	return json_index_type(&reader->members, "nodes") == JSON_IS_OBJECT &&
	       json_index_type(&reader->members, "frames") == JSON_IS_ARRAY;
}

bool html_detect(const struct reader *reader)
{
	return span_starts_with(reader->input, "<!") && span_find(reader->input, HTML_MARKER);
}

/* Reads arrays of one length into the first `count` columns, and returns that length. */
static size_t read_columns(struct own *own, const struct json_index *members,
			   const char *const *keys, size_t count)
{
	struct json_reader *json = &own->file.json;

	for (size_t i = 0; i < count; i++) {
		own->columns[i].count = 0;
		jr_require(json, members, keys[i]);
		json_file_numbers(&own->file, &own->columns[i]);
		if (own->columns[i].count != own->columns[0].count)
			jr_fail(json, "\"%s\" has %zu items but \"%s\" has %zu", keys[i],
				own->columns[i].count, keys[0], own->columns[0].count);
	}
	return json->failed ? 0 : own->columns[0].count;
}

static bool check_index(struct own *own, double index, size_t limit, const char *what)
{
	if (!(index >= 0 && index < (double)limit && index == floor(index)))
		jr_fail(&own->file.json, "%.15g is not the number of %s", index, what);
	return !own->file.json.failed;
}

static void read_tree(struct own *own, const struct json_index *members, struct profile *profile,
		      struct json_index *nodes)
{
	static const char *const keys[] = { "parent", "frame" };
	struct json_reader *json = &own->file.json;
	size_t count;

	own->frames.count = 0;
	jr_require(json, members, "frames");
	json_file_frames(&own->file, profile, &own->frames);
	jr_require(json, members, "nodes");
	jr_index(json, nodes);
	count = read_columns(own, nodes, keys, ARRAY_SIZE(keys));
	vec_resize(&own->nodes, MAX(count, 1));
	vec_resize(&own->parents, MAX(count, 1));
	vec_resize(&own->depths, MAX(count, 1));
	for (size_t i = 1; i < count && json_file_spend(&own->file, 48); i++) {
		double parent = own->columns[0].items[i];
		double frame = own->columns[1].items[i];

		if (!check_index(own, parent, i, "an earlier node") ||
		    !check_index(own, frame, own->frames.count, "a frame"))
			return;
		own->parents.items[i] = (uint32_t)parent;
		own->depths.items[i] = own->depths.items[(size_t)parent] + 1;
		own->nodes.items[i] = profile_child(profile, own->nodes.items[(size_t)parent],
						    own->frames.items[(size_t)frame]);
		jr_check(json, reader_check_depth(own->depths.items[i], json->err));
	}
}

static uint64_t as_samples(double count)
{
	return count > 0 ? samples_in_count(count) : 0;
}

/* What a node's total has beyond itself and its children was pruned; the sums must stay exact. */
static void add_pruned(struct own *own, size_t count)
{
	struct profile *profile = own->document->profile;
	const double *self = own->columns[0].items;
	const double *self_samples = own->columns[1].items;
	double *left = own->columns[2].items;
	double *left_samples = own->columns[3].items;
	double noise = count ? left[0] * 1e-12 : 0;
	double pruned = 0;

	/* Going forwards, a node's total is still whole when its parent's share is taken off. */
	for (size_t i = 1; i < count; i++) {
		left[own->parents.items[i]] -= left[i];
		left_samples[own->parents.items[i]] -= left_samples[i];
	}
	for (size_t i = 0; i < count && json_file_spend(&own->file, 0); i++) {
		double weight = left[i] - self[i];
		uint32_t frame;

		if (!(weight > fmin(fabs(noise), 0.5)) || weight > READER_MAX_WEIGHT)
			continue;
		frame = profile_frame(profile, &(struct frame){ .name = FRAME_PRUNED });
		profile_add(profile, profile_child(profile, own->nodes.items[i], frame), weight,
			    as_samples(left_samples[i] - self_samples[i]));
		pruned += weight;
	}
	if (pruned > 0)
		reader_warn(own->file.reader,
			    "this file was pruned: %.3g%% of its weight is under " FRAME_PRUNED
			    "; pprof keeps every stack",
			    100 * pruned / profile_total(profile).weight);
}

static void read_profile(struct own *own, const struct json_index *members)
{
	static const char *const keys[] = { "self", "self_samples", "total", "samples" };
	struct json_reader *json = &own->file.json;
	struct json_index nodes;
	size_t count;

	read_tree(own, members, own->document->profile, &nodes);
	count = read_columns(own, &nodes, keys, ARRAY_SIZE(keys));
	if (count != own->nodes.count)
		jr_fail(json, "there are %zu nodes but %zu weights", own->nodes.count, count);
	for (size_t i = 0; i < count && !json->failed; i++) {
		double weight = own->columns[0].items[i];

		if (jr_check(json, reader_check_weight(weight, json->err)))
			reader_add(own->file.reader, own->nodes.items[i], weight,
				   as_samples(own->columns[1].items[i]));
	}
	if (jr_find(json, members, "pruned") && jr_bool(json))
		add_pruned(own, count);
}

static int64_t read_instant(struct own *own, const struct json_index *members, const char *key)
{
	double seconds = jr_find(&own->file.json, members, key) ? jr_number(&own->file.json) : 0;

	return seconds > 0 && seconds < 8e9 ? (int64_t)rint(seconds * 1000) * MILLISECOND : 0;
}

static int64_t read_whole(struct own *own, const struct json_index *members, const char *key,
			  int64_t high)
{
	return jr_find(&own->file.json, members, key) ? jr_integer(&own->file.json, 0, high) : 0;
}

static const char *read_text(struct own *own, const struct json_index *members, const char *key,
			     struct buf *into)
{
	return jr_find(&own->file.json, members, key) ? json_file_name(&own->file, into) : "";
}

static void read_header(struct own *own, const struct json_index *members)
{
	struct document *document = own->document;
	struct json_reader *json = &own->file.json;
	struct json_index page;
	int64_t end;

	profile_set_unit(document->profile, UNIT_NANOSECONDS);
	if (jr_find(json, members, "unit"))
		json_file_unit(&own->file);
	json_file_own_members(&own->file, members);
	if (json_index_type(members, "page") == JSON_IS_OBJECT && jr_find(json, members, "page")) {
		jr_index(json, &page);
		document->inverted |= jr_find(json, &page, "inverted") && jr_bool(json);
	}
	document->start = read_instant(own, members, "from");
	end = read_instant(own, members, "to");
	document->length = document->start ? CLAMP(end - document->start, 0, READER_MAX_TIME) : 0;
	document->period = read_whole(own, members, "period", HOUR);
	document->whole_run = jr_find(json, members, "whole_run") && jr_bool(json);
}

/* By name, since a later release may know more of them. */
static void read_waits(struct own *own)
{
	struct json_reader *json = &own->file.json;

	for (jr_array(json);
	     jr_item(json) && json_file_spend(&own->file, sizeof(enum wait_cause));) {
		const char *name = jr_string(json);
		enum wait_cause *cause = vec_push(&own->waits, WAIT_OTHER);

		for (enum wait_cause known = 0; known < WAIT_CAUSE_COUNT; known++)
			if (text_equal(name, wait_cause_name(known)))
				*cause = known;
	}
}

static void read_labels(struct own *own, struct labels *labels)
{
	struct json_reader *json = &own->file.json;

	for (jr_object(json); jr_member(json);) {
		const char *value = jr_string(json);
		struct error unusable;

		if (labels->pairs.count < JSON_INDEX_MAX &&
		    label_check_name(json->key.data, &unusable) == 0)
			labels_set(labels, json->key.data, value);
	}
}

static void read_thread(struct own *own, const struct json_index *members, struct capture *capture)
{
	static const char *const keys[] = { "offset", "duration", "node", "wait" };
	uint32_t pid = read_whole(own, members, "pid", UINT32_MAX);
	uint32_t tid = read_whole(own, members, "tid", UINT32_MAX);
	const char *process = read_text(own, members, "process", &own->file.module);
	const char *name = read_text(own, members, "name", &own->file.name);
	size_t thread = capture_thread(capture, pid, tid, process, name);
	size_t count = read_columns(own, members, keys, ARRAY_SIZE(keys));

	for (size_t i = 0; i < count && json_file_spend(&own->file, 0); i++) {
		struct capture_sample sample = {
			.offset = json_file_time(&own->file, own->columns[0].items[i], 1),
			.duration = json_file_time(&own->file, own->columns[1].items[i], 1),
		};
		double node = own->columns[2].items[i];
		double wait = own->columns[3].items[i];

		if (!check_index(own, node, own->nodes.count, "a node") ||
		    !check_index(own, wait, own->waits.count, "a wait"))
			return;
		sample.node = own->nodes.items[(size_t)node];
		sample.wait = own->waits.items[(size_t)wait];
		reader_add_timed(own->file.reader, thread, sample);
	}
}

static void read_capture(struct own *own, const struct json_index *members)
{
	struct capture *capture = own->document->capture = capture_new();
	struct json_reader *json = &own->file.json;
	struct json_index inner;

	own->document->capture_has_waits = true;
	capture->start = read_instant(own, members, "start");
	capture->length = read_whole(own, members, "length", READER_MAX_TIME);
	capture->frequency = read_whole(own, members, "frequency", UINT32_MAX);
	capture->lost = read_whole(own, members, "lost", INT64_MAX);
	if (jr_find(json, members, "labels"))
		read_labels(own, &capture->labels);
	read_tree(own, members, capture->stacks, &inner);
	jr_require(json, members, "waits");
	read_waits(own);
	jr_require(json, members, "threads");
	for (jr_array(json); jr_item(json) && json_file_spend(&own->file, 0);) {
		const char *after;

		jr_index(json, &inner);
		after = json->at;
		read_thread(own, &inner, capture);
		jr_resume(json, after);
	}
}

static void read_capture_alone(struct own *own, const struct json_index *members)
{
	struct document *document = own->document;

	read_capture(own, members);
	profile_free(document->profile);
	document->profile = capture_to_profile(document->capture, KIND_WALL);
	document->kind = KIND_WALL;
	document->start = document->capture->start;
	if (own->file.reader->options.no_capture)
		capture_free(MOVE(document->capture));
}

/* `start` is where the object begins in the input. */
static int read_own(struct reader *reader, const char *start, struct error *err)
{
	struct own own = { .file = json_file_over(reader, err), .document = &reader->document };
	struct json_reader *json = &own.file.json;
	struct json_index members = reader->members;

	jr_resume(json, start);
	if (!members.object)
		jr_index(json, &members);
	if (json_index_type(&members, "threads") == JSON_IS_ARRAY) {
		read_capture_alone(&own, &members);
	} else {
		read_header(&own, &members);
		read_profile(&own, &members);
		if (!reader->options.no_capture && jr_find(json, &members, "capture")) {
			jr_index(json, &members);
			read_capture(&own, &members);
		}
	}
	json_file_free(&own.file);
	vec_free(&own.frames);
	vec_free(&own.nodes);
	vec_free(&own.parents);
	vec_free(&own.depths);
	vec_free(&own.waits);
	for (size_t i = 0; i < ARRAY_SIZE(own.columns); i++)
		vec_free(&own.columns[i]);
	return jr_result(json);
}

int json_read(struct reader *reader, struct error *err)
{
	return read_own(reader, reader->input.start, err);
}

int html_read(struct reader *reader, struct error *err)
{
	return read_own(reader, span_find(reader->input, HTML_MARKER) + strlen(HTML_MARKER) - 1,
			err);
}
