/* Reads a source map (ECMA-426), which says where each part of a generated script came from. It is
 * untrusted, so all of this runs in a worker. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

#define V8_MAX_MAP_BYTES MIB(64)

/* Where a script gives a function or a class its name. */
struct v8_definition {
	uint32_t position; /* of the name */
	uint32_t hash;	   /* of the name, by v8_name_hash() */
	uint32_t what;	   /* for v8_places_add_rename() */
};

/* `outline` is what must be known of the script: the path that the map's own are relative to, as a
 * string; a blob of the position at which each line starts, and then of the script's end, as 32
 * bits each; and a blob of its definitions, in the order of `what`.
 *
 * Appends a table of places. Fails if the map is none, or is not this script's. */
MUST_CHECK int v8_source_map_read(struct cursor json, struct cursor outline, struct buf *out,
				  struct error *err);

/* Appends the content of a data: URL. Returns false, and adds nothing, for any other. */
bool v8_add_url_data(struct buf *out, const char *url);

/* Appends the path that a URL stands for in a file at `base`. One with a bundler's own scheme, such
 * as webpack://shop/./src/cart.ts, gives src/cart.ts. */
void v8_add_url_path(struct buf *out, const char *base, const char *url);
