/* Finds in a script's source what V8 does not keep: which class each method belongs to, and what
 * tells a function from others of its name. It only tokenises, and the text is untrusted.
 *
 * V8 knows a function by where its parameters start. So this lists each `(` that lies directly in
 * the body of a class, and the start of whatever looks like a function's parameters. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "runtimes/v8/source_map.h"

#define V8_SOURCE_MAX_DEPTH 512
#define V8_SOURCE_MAX_WORD  128

struct v8_method {
	uint32_t position;
	uint32_t class_name; /* an offset in `class_names` */
};

#define V8_HAS_TWIN (1U << 31)

/* `mark` is a hash of what leads up to the function, such as `app.get("/orders",` or `function
 * total`, and of how many earlier ones have the same. So it stays as it is when lines move. It has
 * V8_HAS_TWIN set if there is any such other function. */
struct v8_start {
	uint32_t position;
	uint32_t mark;
};

struct v8_word {
	uint32_t position, length;
	uint16_t units[V8_SOURCE_MAX_WORD];
};

/* It starts as all zeroes. */
struct v8_source {
	VEC(struct v8_method) methods;	       /* by position */
	struct buf class_names;		       /* each with a NUL */
	VEC(struct v8_start) starts;	       /* by position, once finished */
	VEC(struct v8_definition) definitions; /* by `what`, once finished */

	uint32_t lead;		   /* a hash of the last name, and of the strings after it */
	struct v8_definition name; /* that name */
	bool in_chain;		   /* the last `.` came after a name */
	struct v8_start candidate; /* the last word or parentheses, which `=>` or `{` may follow */
	struct v8_definition candidate_name;
	bool is_condition; /* they were those of an `if` or its like */

	uint32_t position;
	uint8_t state, quote;
	bool escaped, confused;
	uint16_t previous; /* the last character */
	uint16_t token;	   /* the last token: its last character, or a kind */
	struct v8_word word, last_word;
	struct {
		uint8_t stage;
		uint32_t depth;
		struct v8_word name;
	} header; /* of a class, from its keyword to its body */
	uint32_t depth;
	struct {
		uint8_t closer;
		uint32_t class_name; /* plus 1; 0 if it is no named class's body */
		struct v8_start start;
		struct v8_definition name;
		bool is_condition;
	} open[V8_SOURCE_MAX_DEPTH];
};

/* Takes the next part of the text, in UTF-16. */
void v8_source_add(struct v8_source *source, const uint16_t *units, size_t count);

/* Unless the brackets have all matched, the text was misread, and nothing is left listed. */
void v8_source_finish(struct v8_source *source);

void v8_source_free(struct v8_source *source);
DEFINE_AUTO_VALUE(v8_source, v8_source_free);
