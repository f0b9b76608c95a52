/* The files that a command line names. "-" is standard input or output. */
#pragma once

#include "api/files.h"
#include "call.h"
#include "formats/format.h"

/* What to call a path in a message. */
const char *input_name(const char *path);

MUST_CHECK int read_input(const char *path, struct buf *content, struct error *err);

/* Reads a profile of any format, honouring --sample-type, and prints its warnings.
 * `output` is the format that it will be written in, or NULL if only its totals are wanted. */
MUST_CHECK int read_document(const struct invocation *invocation, const char *path,
			     const struct format *output, struct document *ret, struct error *err);

/* The same, as the API takes it. */
struct profile_file {
	bool lines; /* set it before reading, to keep the running lines */
	struct document document;
	struct api_file file;
};

/* Refuses flags that select from a store. */
MUST_CHECK int read_profile_file(const struct invocation *invocation, const char *path,
				 struct profile_file *ret, struct error *err);

/* Where folded text is evidently time, gives it its true sample counts, and says so. What one of
 * the files shows holds for the others too. */
void count_true_samples(struct profile_file *files, size_t count);

void profile_file_free(struct profile_file *file);
DEFINE_AUTO_VALUE(profile_file, profile_file_free);

struct output {
	const char *path; /* NULL for standard output */
	const struct format *format;
};

/* From -o, which defaults to `usual_path` unless that is NULL, and from the flag that names a
 * format. It fails now, before any work is done, if the file could not be written. */
MUST_CHECK int choose_output(const struct invocation *invocation, const char *format_flag,
			     const char *usual_path, struct output *ret, struct error *err);

/* Whether a person looks at it, as opposed to a program reading it. */
bool is_picture(const struct format *format);

MUST_CHECK int check_writable(const char *path, struct error *err);

/* An old file is replaced only once the new one is whole. `path` may be NULL or "-". */
MUST_CHECK int write_output(const char *path, const struct buf *content, struct error *err);

/* As call_hide_interpreter(), for a plain picture. A page has its own switch, and data stays whole.
 */
void hide_interpreter_in(const struct output *output, struct call *call,
			 const struct invocation *invocation);
