#include "formats/json_file.h"

#include <math.h>

#include "base/text.h"

void json_file_free(struct json_file *file)
{
	json_reader_free(&file->json);
	buf_free(&file->name);
	buf_free(&file->module);
	buf_free(&file->file);
	buf_free(&file->plain);
}

bool json_file_spend(struct json_file *file, size_t bytes)
{
	file->reader->scratch += bytes;
	return !file->json.failed &&
	       jr_check(&file->json, reader_spend(file->reader, 1, file->json.err));
}

void json_file_numbers(struct json_file *file, number_vec *into)
{
	for (jr_array(&file->json); jr_item(&file->json) && json_file_spend(file, sizeof(double));)
		vec_push(into, jr_number(&file->json));
}

const char *json_file_name(struct json_file *file, struct buf *into)
{
	const char *text = jr_string(&file->json);

	into->size = 0;
	if (!file->json.failed &&
	    jr_check(&file->json, reader_check_name(file->json.text.size, file->json.err)))
		buf_add_text(into, text);
	file->reader->work += into->size / 64;
	return buf_text(into);
}

struct frame json_file_frame(struct json_file *file, const struct frame_keys *keys, bool *has_kind)
{
	struct json_reader *json = &file->json;
	struct frame frame = { .name = "" };
	uint32_t column = 0;

	for (jr_object(json); jr_member(json);) {
		enum json_type type = jr_peek(json);

		if (jr_key_is(json, keys->name)) {
			frame.name = json_file_name(file, &file->name);
		} else if (jr_key_is(json, keys->file) && type == JSON_IS_STRING) {
			frame.file = json_file_name(file, &file->file);
		} else if (jr_key_is(json, "module") && type == JSON_IS_STRING) {
			frame.module = json_file_name(file, &file->module);
		} else if (jr_key_is(json, keys->line) && type == JSON_IS_NUMBER) {
			double line = jr_number(json) + 1 - keys->first_line;

			frame.line = (uint32_t)CLAMP(line, 0, INT32_MAX);
		} else if (jr_key_is(json, "columnNumber") && type == JSON_IS_NUMBER) {
			double number = jr_number(json);

			column = (uint32_t)CLAMP(number, 0, INT32_MAX);
		} else if (jr_key_is(json, "root") && type == JSON_IS_NUMBER) {
			double number = jr_number(json);

			frame.root = (uint32_t)CLAMP(number, 0, INT32_MAX);
		} else if (jr_key_is(json, "at") && type == JSON_IS_NUMBER) {
			double number = jr_number(json);

			frame.at = (uint32_t)CLAMP(number, 0, INT32_MAX);
		} else if (jr_key_is(json, "plain") && type == JSON_IS_STRING) {
			frame.plain = json_file_name(file, &file->plain);
		} else if (jr_key_is(json, "kind") && type == JSON_IS_STRING) {
			frame.kind = frame_kind_named(jr_string(json));
			if (has_kind)
				*has_kind = true;
		} else {
			jr_skip(json);
		}
	}
	frame.name = frame.plain && *frame.plain ? frame.plain : frame.name;
	frame.plain = NULL;
	if (file->running_lines) {
		frame.at = frame.line;
		frame.line = 0;
	}
	/* Minified code has many functions on one line. */
	frame.twin = frame.line + column * 100003;
	return frame;
}

void json_file_frames(struct json_file *file, struct profile *profile, id_vec *ids)
{
	static const struct frame_keys keys = { "name", "file", "line", 1 };

	for (jr_array(&file->json);
	     jr_item(&file->json) && json_file_spend(file, sizeof(uint32_t));) {
		struct frame frame = json_file_frame(file, &keys, NULL);

		frame.name = *frame.name ? frame.name : FRAME_UNKNOWN;
		vec_push(ids, profile_frame(profile, &frame));
	}
}

int64_t json_file_time(struct json_file *file, double time, int64_t unit)
{
	double nanoseconds = rint(time * (double)unit);

	if (nanoseconds >= 0 && nanoseconds <= (double)READER_MAX_TIME)
		return (int64_t)nanoseconds;
	jr_fail(&file->json, "the time %g is out of range", time);
	return 0;
}

void json_file_unit(struct json_file *file)
{
	const char *name = jr_string(&file->json);
	const struct time_unit *time = time_unit_find(name);

	if (*name)
		profile_set_unit(file->reader->document.profile, time ? time->symbol : name);
}

void json_file_own_members(struct json_file *file, const struct json_index *members)
{
	struct document *document = &file->reader->document;
	struct json_reader *json = &file->json;
	AUTO_FREE char *unit = xstrdup(document->profile->unit);
	const char *kind;

	document->inverted = json_index_type(members, "inverted") != JSON_IS_NOTHING &&
			     jr_find(json, members, "inverted") && jr_bool(json);
	if (json_index_type(members, "kind") != JSON_IS_STRING || !jr_find(json, members, "kind"))
		return;
	kind = json_file_name(file, &file->name);
	if (!json->failed)
		jr_check(json,
			 reader_set_type(file->reader, kind,
					 text_equal(unit, kind) ? UNIT_COUNT : unit, json->err));
}

void json_file_add_timed(struct json_file *file, size_t thread, uint32_t node, double offset,
			 double duration, int64_t unit)
{
	int64_t start = json_file_time(file, offset, unit);
	int64_t end = json_file_time(file, offset + duration, unit);

	if (end > start)
		reader_add_timed(file->reader, thread,
				 (struct capture_sample){ start, end - start, node, WAIT_NONE });
}
