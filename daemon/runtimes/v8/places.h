/* A table from positions in a script to lines: its own, or through a source map those of the files
 * that it was made from. A worker writes it, so it is untrusted. It has no pointers in it. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

#define V8_MAX_PATH 1024

struct v8_place {
	const char *file; /* NULL for the script itself */
	uint32_t line;	  /* from 1; 0 if it is not known */
};

/* What a minifier has renamed: a function by its position, or a class by this bit and its number.
 */
#define V8_RENAMED_CLASS (1U << 31)

/* It starts as all zeroes. */
struct v8_places_writer {
	struct buf marks, steps, renames, text;
	uint32_t count, only_file;
	uint32_t position, file, line; /* of the last step */
};

/* Adds a file's path or a name, and gives a number for it, which is never 0. */
uint32_t v8_places_add_text(struct v8_places_writer *writer, const char *text);

/* From this position on, the script is at that place. Positions must not go back. */
void v8_places_add(struct v8_places_writer *writer, uint32_t position, uint32_t file,
		   uint32_t line);

/* In the order of `what`. `was` is a hash of the name that the script uses, by v8_name_hash(). */
void v8_places_add_rename(struct v8_places_writer *writer, uint32_t what, uint32_t was,
			  uint32_t name);

void v8_places_write(const struct v8_places_writer *writer, struct buf *out);
void v8_places_writer_free(struct v8_places_writer *writer);
DEFINE_AUTO_VALUE(v8_places_writer, v8_places_writer_free);

/* The strings of these three are within the table. */
struct v8_place v8_places_find(struct cursor table, uint32_t position);

/* The one file that the script was made from; NULL if there are several. */
const char *v8_places_only_file(struct cursor table);

/* The name in the source of what the script calls `name`; NULL if that was not changed. */
const char *v8_places_original_name(struct cursor table, uint32_t what, const char *name);

/* Takes a name's next character. Start with 0. It need only agree for names in ASCII. */
static inline uint32_t v8_name_hash(uint32_t hash, uint16_t character)
{
	return hash * 131 + character;
}

static inline uint32_t v8_name_hash_text(const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = v8_name_hash(hash, (uint8_t)*name++);
	return hash;
}
