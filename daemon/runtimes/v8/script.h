/* What the collector keeps of a script: its name, and enough to place a function in its source. */
#pragma once

#include "runtimes/v8/heap.h"
#include "runtimes/v8/scan.h"
#include "runtimes/v8/source.h"

/* One block of memory, with no pointers in it. */
struct v8_script {
	uint64_t lines, map; /* the ids of its tables of places, which the caller sets; or 0 */
	uint32_t has_source;
	uint32_t methods, starts, names_size;
	uint32_t data[]; /* those methods and starts, its path, and its classes' names */
};

struct v8_script_reading {
	struct buf script; /* a v8_script */
	struct buf reply;
	struct cursor parts[V8_SCANNED_COUNT]; /* within that */
	size_t source_size;		       /* the bytes that were read */
};

/* Fills in the zeroed `out`. Unless `with_source`, the script has its name alone. */
void v8_script_read(struct v8_heap *heap, uint64_t object, bool with_source,
		    struct v8_script_reading *out);
void v8_script_reading_free(struct v8_script_reading *reading);
DEFINE_AUTO_VALUE(v8_script_reading, v8_script_reading_free);

/* Its path, or what else names it: `node:fs`, or `<eval>`. */
const char *v8_script_path(const struct v8_script *script);

/* Of the class whose method has its parameters at a position; NULL if there is none. Otherwise it
 * also gives the class's number. */
const char *v8_script_class(const struct v8_script *script, uint32_t position, uint32_t *number);

/* Where the source has the function that V8 has at a position; all zeroes if it does not tell. */
struct v8_start v8_script_start(const struct v8_script *script, uint32_t position);

/* Whether the source has this ASCII text, which is not empty, just before a position. */
bool v8_script_has_text(struct v8_heap *heap, uint64_t object, uint32_t end, const char *text);
