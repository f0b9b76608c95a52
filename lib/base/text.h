/* Untrusted text, which may hold control characters and invalid UTF-8, made safe to show. */
#pragma once

#include "base/buf.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Decodes the character at *text, which is not at its NUL, and moves past it.
 * A byte that is not valid UTF-8 gives REPLACEMENT_CHARACTER. */
uint32_t utf8_next(const char **text);
void utf8_add(struct buf *out, uint32_t character);

/* "UTF-16" or "UTF-32" if the bytes start with its byte-order mark; else NULL. */
const char *text_marked_encoding(const void *bytes, size_t size);

/* Appends the bytes as UTF-8. -EBADMSG names the first one that is not valid in that encoding. */
MUST_CHECK int text_decode(const char *encoding, const void *bytes, size_t size, struct buf *out,
			   struct error *err);

/* For a terminal or a log line: control characters become \x1b and the like. */
void text_add_printable(struct buf *out, const char *text);

/* For XML or HTML, in content or in a quoted attribute. Printable, as above. */
void text_add_markup(struct buf *out, const char *text);

/* Keeps the candidate that is closest to a mistyped word. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while none is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows `prefix`, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);

	return length >= tail && text_equal(text + length - tail, suffix);
}

/* What follows the last slash. */
static inline const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Whether `word` is one of the items in `list`, which `separator` divides. */
bool text_lists(const char *list, char separator, const char *word);
