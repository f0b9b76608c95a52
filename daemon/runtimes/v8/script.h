/* What the collector keeps of a script: its name, and enough to place a function in its source. */
#pragma once

#include "runtimes/v8/heap.h"

/* One block of memory, with no pointers in it. */
struct v8_script;

/* Makes one in `out`. Unless `with_source`, it has the name alone. Returns the bytes of source that
 * it has read. */
size_t v8_script_read(struct v8_heap *heap, uint64_t object, bool with_source, struct buf *out);

bool v8_script_has_source(const struct v8_script *script);

/* Its path, or what else names it: `node:fs`, or `<eval>`. */
const char *v8_script_path(const struct v8_script *script);

/* Of the class whose method has its parameters at a position; NULL if there is none. */
const char *v8_script_class(const struct v8_script *script, uint32_t position);

/* A `twin` for the function at a position; 0 if it needs none, or if the source does not tell. */
uint32_t v8_script_twin(const struct v8_script *script, uint32_t position, bool is_anonymous);

/* From 1; 0 if it is not known. It reads a little of the source again. */
uint32_t v8_script_line(const struct v8_script *script, struct v8_heap *heap, uint64_t object,
			uint32_t position);

/* Whether the source has this ASCII text, which is not empty, just before a position. */
bool v8_script_has_text(struct v8_heap *heap, uint64_t object, uint32_t end, const char *text);
