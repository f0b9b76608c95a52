/* What the readers of the JSON formats share. Faults are the pull reader's: check it at the end. */
#pragma once

#include "formats/reader.h"

typedef VEC(double) number_vec;

struct json_file {
	struct reader *reader;
	struct json_reader json;
	struct buf name, module, file, plain;
	bool running_lines; /* a frame's line is not its first, but the one that was running */
};

static inline struct json_file json_file_over(struct reader *reader, struct error *err)
{
	return (struct json_file){ .reader = reader,
				   .json = json_reader_over(reader->input.start, reader->input.end,
							    err) };
}

void json_file_free(struct json_file *file);
DEFINE_AUTO_VALUE(json_file, json_file_free);

/* reader_spend(), with `bytes` more in the reader's tables. False once the file has failed. */
bool json_file_spend(struct json_file *file, size_t bytes);

/* Appends an array of numbers. */
void json_file_numbers(struct json_file *file, number_vec *into);

/* A string within the limit on names, copied to `into`. */
const char *json_file_name(struct json_file *file, struct buf *into);

/* What a frame's members are called. */
struct frame_keys {
	const char *name, *file, *line;
	int first_line; /* what the format calls line 1 */
};

/* Reads a frame's object, with "kind" and "module" if it has them; `has_kind` may be NULL.
 * Its strings last until the next. */
struct frame json_file_frame(struct json_file *file, const struct frame_keys *keys, bool *has_kind);

/* Reads an array of frames into `profile`, and appends their ids there. */
void json_file_frames(struct json_file *file, struct profile *profile, id_vec *ids);

/* Reads a string that names the document's unit. */
void json_file_unit(struct json_file *file);

/* Reads what Smolder adds to a file's top object: "kind" and "inverted". Call it
 * once the profile has its unit. */
void json_file_own_members(struct json_file *file, const struct json_index *members);

/* A time in `unit` nanoseconds as nanoseconds; fails past READER_MAX_TIME. */
int64_t json_file_time(struct json_file *file, double time, int64_t unit);

/* Adds an on-CPU sample to the document's capture; its times are in `unit` nanoseconds. */
void json_file_add_timed(struct json_file *file, size_t thread, uint32_t node, double offset,
			 double duration, int64_t unit);
