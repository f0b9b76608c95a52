/* speedscope's JSON: shared frames, and profiles that list stacks or open and close frames. */
#include <math.h>

#include "base/text.h"
#include "formats/json_file.h"

/* One of the file's profiles. */
struct lane {
	double scale; /* from its unit to the document's; 0 if the two cannot be added up */
	double start;
	bool timed;
	size_t thread;
};

struct speedscope_reader {
	struct json_file file;
	struct profile *profile;
	int64_t unit;	 /* the document's, in nanoseconds; 0 if it is not time */
	double earliest; /* start of a profile, in nanoseconds */
	size_t lanes, threads, left_out, left_open;
	id_vec frames;
	number_vec weights, counts;
	struct buf unit_name;
};

bool speedscope_detect(const struct reader *reader)
{
	return json_index_type(&reader->members, "profiles") == JSON_IS_ARRAY;
}

static const char *read_unit(struct speedscope_reader *scope, const struct json_index *members)
{
	struct json_reader *json = &scope->file.json;
	const struct time_unit *time;
	const char *name;

	if (!jr_find(json, members, "unitName") && !jr_find(json, members, "unit"))
		return UNIT_COUNT;
	name = json_file_name(&scope->file, &scope->unit_name);
	time = time_unit_find(name);
	if (time)
		return time->symbol;
	return text_equal(name, "none") || !*name ? UNIT_COUNT : name;
}

static double read_start(struct speedscope_reader *scope, const struct json_index *members)
{
	struct json_reader *json = &scope->file.json;
	const char *text;
	double start = 0;

	if (!jr_find(json, members, "startValue"))
		return 0;
	if (jr_peek(json) != JSON_IS_STRING)
		return jr_number(json);
	/* Against the schema, dotnet-trace has written it in quotes. */
	text = jr_string(json);
	if (*decimal_scan(text, text + strlen(text), &start) || !isfinite(start))
		jr_fail(json, "startValue is not a number");
	return json->failed ? 0 : start;
}

/* The document's unit is the first profile's, or the finest of them if that is time. */
static void survey_lane(struct speedscope_reader *scope, const struct json_index *members)
{
	const char *name = read_unit(scope, members);
	int64_t unit = unit_nanoseconds(name);

	if (scope->lanes++ == 0 || (unit && unit < scope->unit)) {
		profile_set_unit(scope->profile, name);
		scope->unit = unit;
	}
	if (unit)
		scope->earliest = fmin(scope->earliest, read_start(scope, members) * (double)unit);
}

static uint32_t read_frame_id(struct speedscope_reader *scope)
{
	struct json_reader *json = &scope->file.json;
	size_t index = jr_integer(json, 0, UINT32_MAX);

	if (index >= scope->frames.count)
		jr_fail(json, "there is no frame %zu: the file has %zu", index,
			scope->frames.count);
	return json->failed ? PROFILE_NONE : scope->frames.items[index];
}

static void add_weight(struct speedscope_reader *scope, const struct lane *lane, uint32_t node,
		       double at, double weight, double count)
{
	struct json_reader *json = &scope->file.json;
	bool counted = text_equal(scope->profile->unit, UNIT_COUNT);

	weight *= lane->scale;
	if (weight == 0 || json->failed || !jr_check(json, reader_check_weight(weight, json->err)))
		return;
	node = reader_add(scope->file.reader, node, weight,
			  samples_in_count(counted ? weight : count));
	if (lane->timed)
		json_file_add_timed(
			&scope->file, lane->thread, node,
			fmax(at * lane->scale - scope->earliest / (double)scope->unit, 0), weight,
			scope->unit);
}

static uint32_t read_stack(struct speedscope_reader *scope)
{
	struct json_reader *json = &scope->file.json;
	uint32_t node = PROFILE_ROOT;
	size_t depth = 0;

	for (jr_array(json); jr_item(json);) {
		uint32_t frame = read_frame_id(scope);

		if (json_file_spend(&scope->file, 0) &&
		    jr_check(json, reader_check_depth(++depth, json->err)))
			node = profile_child(scope->profile, node, frame);
	}
	return node;
}

static void read_sampled(struct speedscope_reader *scope, const struct lane *lane,
			 const struct json_index *members)
{
	struct json_reader *json = &scope->file.json;
	double at = lane->start;
	size_t i = 0;

	scope->weights.count = scope->counts.count = 0;
	jr_require(json, members, "weights");
	json_file_numbers(&scope->file, &scope->weights);
	if (jr_find(json, members, "sampleCounts"))
		json_file_numbers(&scope->file, &scope->counts);
	jr_require(json, members, "samples");
	for (jr_array(json); jr_item(json) && json_file_spend(&scope->file, 0); i++) {
		double weight = i < scope->weights.count ? scope->weights.items[i] : 0;

		add_weight(scope, lane, read_stack(scope), at, weight,
			   i < scope->counts.count ? scope->counts.items[i] : 1);
		at += weight;
	}
	if (i != scope->weights.count)
		jr_fail(json, "there are %zu samples but %zu weights", i, scope->weights.count);
}

struct event {
	char type;
	uint32_t frame;
	double at;
};

static struct event read_event(struct speedscope_reader *scope)
{
	struct json_reader *json = &scope->file.json;
	struct event event = { .frame = PROFILE_NONE, .at = NAN };

	for (jr_object(json); jr_member(json);) {
		if (jr_key_is(json, "type"))
			event.type = jr_string(json)[0];
		else if (jr_key_is(json, "frame"))
			event.frame = read_frame_id(scope);
		else if (jr_key_is(json, "at"))
			event.at = jr_number(json);
		else
			jr_skip(json);
	}
	if ((event.type != 'O' && event.type != 'C') || event.frame == PROFILE_NONE ||
	    isnan(event.at))
		jr_fail(json, "an event needs \"frame\", \"at\", and a \"type\" of O or C");
	return event;
}

static void read_evented(struct speedscope_reader *scope, const struct lane *lane,
			 const struct json_index *members)
{
	struct json_reader *json = &scope->file.json;
	uint32_t node = PROFILE_ROOT;
	double at = -INFINITY;
	size_t depth = 0;

	jr_require(json, members, "events");
	for (jr_array(json); jr_item(json) && json_file_spend(&scope->file, 0);) {
		struct event event = read_event(scope);

		if (event.at < at)
			jr_fail(json, "time goes back from %.15g to %.15g", at, event.at);
		if (event.type == 'C' && scope->profile->nodes.items[node].frame != event.frame)
			jr_fail(json, "an event closes a frame that is not the innermost open one");
		depth += event.type == 'O' ? 1 : -1;
		if (json->failed || !jr_check(json, reader_check_depth(depth, json->err)))
			return;
		if (node != PROFILE_ROOT)
			add_weight(scope, lane, node, at, event.at - at, 1);
		at = event.at;
		node = event.type == 'O' ? profile_child(scope->profile, node, event.frame) :
					   scope->profile->nodes.items[node].parent;
	}
	scope->left_open += depth;
}

static void read_lane(struct speedscope_reader *scope, const struct json_index *members)
{
	struct json_reader *json = &scope->file.json;
	const char *unit = read_unit(scope, members);
	struct lane lane = { .scale = strncmp(unit, scope->profile->unit,
					      sizeof(scope->profile->unit) - 1) == 0 };
	const char *type;

	if (scope->unit)
		lane.scale = (double)unit_nanoseconds(unit) / (double)scope->unit;
	scope->left_out += lane.scale == 0;
	lane.start = read_start(scope, members);
	/* Only merged stacks, which are in no order of time, have counts. */
	lane.timed = scope->unit && lane.scale > 0 &&
		     json_index_type(members, "sampleCounts") == JSON_IS_NOTHING &&
		     reader_capture(scope->file.reader);
	if (lane.timed) {
		const char *name = jr_find(json, members, "name") ?
					   json_file_name(&scope->file, &scope->file.name) :
					   "";

		/* Profiles may share a name, and have no ids. */
		lane.thread = capture_thread(reader_capture(scope->file.reader), 0,
					     scope->lanes > 1 ? ++scope->threads : 0, "", name);
	}
	jr_require(json, members, "type");
	type = jr_string(json);
	if (text_equal(type, "sampled"))
		read_sampled(scope, &lane, members);
	else if (text_equal(type, "evented"))
		read_evented(scope, &lane, members);
	else
		jr_fail(json, "a profile's type is '%.40s', not sampled or evented", type);
}

static void each_lane(struct speedscope_reader *scope,
		      void (*visit)(struct speedscope_reader *, const struct json_index *))
{
	struct json_reader *json = &scope->file.json;

	jr_require(json, &scope->file.reader->members, "profiles");
	for (jr_array(json); jr_item(json) && json_file_spend(&scope->file, 0);) {
		struct json_index members;
		const char *after;

		jr_index(json, &members);
		after = json->at;
		visit(scope, &members);
		jr_resume(json, after);
	}
}

/* The format does not say which line a frame's is. These exporters give the one that was running.
 */
static bool has_running_lines(struct speedscope_reader *scope)
{
	const struct json_index *members = &scope->file.reader->members;
	const char *exporter;

	if (json_index_type(members, "exporter") != JSON_IS_STRING ||
	    !jr_find(&scope->file.json, members, "exporter"))
		return false;
	exporter = jr_string(&scope->file.json);
	return text_after(exporter, "py-spy") || text_after(exporter, "rbspy") ||
	       text_after(exporter, "Austin");
}

int speedscope_read(struct reader *reader, struct error *err)
{
	struct speedscope_reader scope = { .file = json_file_over(reader, err),
					   .profile = reader->document.profile,
					   .earliest = INFINITY };
	struct json_reader *json = &scope.file.json;
	struct json_index shared;

	scope.file.running_lines = has_running_lines(&scope);
	jr_require(json, &reader->members, "shared");
	jr_index(json, &shared);
	jr_require(json, &shared, "frames");
	json_file_frames(&scope.file, scope.profile, &scope.frames);
	each_lane(&scope, survey_lane);
	each_lane(&scope, read_lane);
	json_file_own_members(&scope.file, &reader->members);
	if (scope.left_out)
		reader_warn(reader,
			    "left out %zu of %zu profiles, whose unit cannot be added to %s",
			    scope.left_out, scope.lanes, scope.profile->unit);
	if (scope.left_open)
		reader_warn(reader, "%zu frames are never closed, and end at the last event",
			    scope.left_open);
	json_file_free(&scope.file);
	vec_free(&scope.frames);
	vec_free(&scope.weights);
	vec_free(&scope.counts);
	buf_free(&scope.unit_name);
	return jr_result(json);
}
