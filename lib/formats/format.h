/* Profiles as files. One table of formats feeds import, export, detection, file endings and
 * content types. What is read is untrusted; what is written is valid and inert whatever the names.
 * Nothing here is shared or static, so any thread may call it. */
#pragma once

#include "base/budget.h"
#include "base/json_writer.h"
#include "formats/time_unit.h"
#include "profile/bucket.h"
#include "profile/capture.h"
#include "query/parts.h"

#define FORMAT_MAX_SIZE	   GIB(1)     /* of a file, and of what it inflates to */
#define FORMAT_MAX_DEPTH   65536      /* frames in one stack */
#define FORMAT_MAX_NAME	   MIB(1)     /* bytes in one frame's name */
#define FORMAT_MAX_NODES   (1U << 26) /* distinct beginnings of stacks */
#define FORMAT_MAX_OUTPUT  GIB(4)
#define FORMAT_MAX_NESTING 128 /* of JSON's arrays and objects */

#define DEFAULT_MAX_NODES 20000
#define HTML_MAX_NODES	  200000 /* its default, as it has no server to ask for more */

/* Where a stack has no frames, or a frame no name. */
#define FRAME_UNKNOWN "[unknown]"
/* In a .cpuprofile that Smolder wrote, a label frame with this name fills time with no sample. */
#define CPUPROFILE_GAP "(idle)"
/* Stands for all that pruning took from beneath its parent. */
#define FRAME_PRUNED "[pruned]"

/* What a file holds. All zeroes is an empty one.
 * A reader's document owns its parts. To write, fill one in with borrowed parts and do not free it:
 * a profile, a capture, or both. */
struct document {
	const struct format *format; /* what it was read as */
	/* Weights are in the file's own unit. Plain counts have UNIT_COUNT. Where a file does not
	 * count samples, each stack that it lists is one. */
	struct profile *profile;
	/* The same samples in time order; NULL where the file has no times. */
	struct capture *capture;

	/* Each is 0 where the file does not say. */
	const struct kind *kind;
	int64_t start, length;
	int64_t period; /* the nanoseconds that one sample stands for */

	/* It covers one command from start to end, so two of them are equal work. */
	bool whole_run;
	/* Its capture tells waits from time on the CPU. */
	bool capture_has_waits;
	/* Only while it is being read: the file has its stacks leaf first. */
	bool inverted;
	/* The file did not state its frames' kinds, so folded text leaves their names unmarked. */
	bool kinds_inferred;
	/* Why its bare numbers must not be taken for counts of CPU samples; or NULL. */
	const char *not_samples;

	/* Of pprof and JFR, which can hold several sample types: all that have data, as
	 * `read_options.sample_type` names them, and the one that was read. */
	VEC(char *) types;
	char *type;

	VEC(char *) warnings; /* sentences for the user, about what was left out */
};

void document_free(struct document *document);
DEFINE_AUTO_VALUE(document, document_free);

/* What folded text counts. Only a unit of time can be given as us or ns. */
enum folded_value { VALUE_OWN_UNIT, VALUE_US, VALUE_NS, VALUE_SAMPLES };

/* All zeroes gives the defaults. */
struct write_options {
	const char *title, *subtitle; /* in SVG, a '\n' starts another line of the subtitle */
	enum folded_value value;
	/* The roots of the stacks are leaves, so pictures hang from the top. */
	bool inverted;
	/* It is the store's data, and may be imported again. See folded_write(). */
	bool is_export;
	bool layers; /* in JSON, each frame says whose code it is; see languages/layer.h */
	const stack_part_vec
		*parts; /* for html: which of the weight waited, and why; may be NULL */

	/* Only pictures and json are pruned: to the heaviest `max_nodes` (0 for DEFAULT_MAX_NODES,
	 * SIZE_MAX for all) beneath `path`, which is frame names from the root. Totals stay exact.
	 */
	size_t max_nodes;
	const char *const *path;
	size_t path_length;

	/* For json and html: writes the members that come before "frames". Without it they are the
	 * document's own: "kind", "unit", "from", "to", "total" and "samples". */
	void (*write_header)(void *context, struct json_writer *json);
	void *context;

	const struct budget *budget; /* covers the output; may be NULL */
};

struct reader;

struct format {
	const char *name;	  /* as in format= and --to */
	const char *summary;	  /* a few words, for help */
	const char *content_type; /* of what `write` gives */
	/* File endings, separated by spaces, the usual one first: ".pb.gz .pprof". */
	const char *endings;
	bool detailed; /* it holds running lines, and samples' own labels */
	bool binary;   /* not for a terminal; compressed already */

	/* Any may be NULL. Call them through format_read() and format_write(). */
	bool (*detect)(const struct reader *reader);
	int (*read)(struct reader *reader, struct error *err);
	int (*write)(const struct document *document, const struct write_options *options,
		     struct buf *out, struct error *err);
};

/* Ends with a row that has no name. */
extern const struct format formats[];

/* Whether it shows running lines. The page does, though it is not `detailed`. */
static inline bool format_has_lines(const struct format *format)
{
	return format->detailed || strcmp(format->name, "html") == 0;
}

/* A format that can be written. -EINVAL, with a hint that lists them. */
MUST_CHECK int format_by_name(const char *name, const struct format **ret, struct error *err);
MUST_CHECK int format_by_ending(const char *path, const struct format **ret, struct error *err);

/* All zeroes gives the defaults. */
struct read_options {
	const struct budget *budget; /* covers all but the input itself; may be NULL */
	bool no_capture;	     /* saves the memory of one, where only totals are wanted */
	/* Keeps the running lines, and the samples' own labels. Each label is a FRAME_LABEL frame
	 * near the root, with the label's name as its module. */
	bool detailed;
	bool lines;		 /* keeps the running lines alone */
	bool inverted;		 /* the file has its stacks leaf first, though it does not say so */
	const char *sample_type; /* a pprof or JFR type, perf event or bpftrace map to read */
	/* The caller will read each of `document.types`. So none is warned of as left out, and the
	 * default is never one that is the sum of others, as JFR's wall time is. */
	bool every_type;
	bool every_jfr_type; /* the same, only if the file turns out to be JFR */
	/* The labels that Pyroscope's Java agent sends beside a recording, gzipped or not. */
	const void *jfr_labels;
	size_t jfr_labels_size;
};

/* Reads a file of any format, gzipped or not, told from its content. `options` may be NULL.
 * -EBADMSG names the line or byte; -E2BIG names the limit. Sets *ret only on success. */
MUST_CHECK int format_read(const void *data, size_t size, const struct read_options *options,
			   struct document *ret, struct error *err);

/* Appends a whole file. `options` may be NULL. On failure `out` is as it was.
 * A capture keeps its time order in the formats that have one, and is merged for the rest. */
MUST_CHECK int format_write(const struct format *format, const struct document *document,
			    const struct write_options *options, struct buf *out,
			    struct error *err);

/* Adds up a capture's samples of that kind. The caller frees the profile. */
ALLOCATES struct profile *capture_to_profile(const struct capture *capture,
					     const struct kind *kind);

/* Appends a frame as folded text has it: printable, with ':' for ';', and its kind's mark. */
void folded_add_frame(struct buf *out, const struct frame *frame);
