#include "base/text.h"

#include <iconv.h>

#define MAX_WORD 64

uint32_t utf8_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *at = (const uint8_t *)(*text)++;
	int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
	uint32_t character = *at & (0x3f >> more);

	if (*at < 0x80)
		return *at;
	if (more == 0 || *at >= 0xf8)
		return REPLACEMENT_CHARACTER;
	for (int i = 1; i <= more; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return REPLACEMENT_CHARACTER;
		character = character << 6 | (at[i] & 0x3f);
	}
	if (character < smallest[more] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return REPLACEMENT_CHARACTER;
	*text += more;
	return character;
}

void utf8_add(struct buf *out, uint32_t character)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buf_add_char(out, (char)(lead[more] | character >> (6 * more)));
	while (more--)
		buf_add_char(out, (char)(0x80 | (character >> (6 * more) & 0x3f)));
}

static void add_printable(struct buf *out, uint32_t c)
{
	/* Beyond C0 and C1: line separators, bidirectional overrides, and what XML forbids. */
	if (c < 0x20 || (c >= 0x7f && c < 0xa0))
		buf_printf(out, "\\x%02x", c);
	else if ((c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0xfffe ||
		 c == 0xffff)
		buf_printf(out, "\\u%04x", c);
	else
		utf8_add(out, c);
}

void text_add_printable(struct buf *out, const char *text)
{
	while (*text)
		add_printable(out, utf8_next(&text));
}

void text_add_markup(struct buf *out, const char *text)
{
	static const char *const entities[] = {
		['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	while (*text) {
		uint32_t c = utf8_next(&text);

		if (c < ARRAY_SIZE(entities) && entities[c])
			buf_add_text(out, entities[c]);
		else
			add_printable(out, c);
	}
}

/* Insertions, deletions, substitutions and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
	uint8_t cost[MAX_WORD + 1][MAX_WORD + 1] = {};

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			int best = (int)(i + j);

			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed);
	size_t length = strlen(candidate);
	size_t allowed = 1 + typed / 5;
	size_t distance;

	if (typed > MAX_WORD || length > MAX_WORD)
		return;
	distance = edit_distance(suggestion->typed, typed, candidate, length);
	if (typed >= 3 && text_after(candidate, suggestion->typed))
		distance = MIN(distance, allowed);
	/* A workload's name, without its namespace. */
	if (text_equal(path_base(candidate), suggestion->typed))
		distance = 0;
	if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

bool text_lists(const char *list, char separator, const char *word)
{
	for (const char *end; *list; list = end + (*end != '\0')) {
		end = strchrnul(list, separator);
		if (text_after(list, word) == end)
			return true;
	}
	return false;
}

const char *text_marked_encoding(const void *bytes, size_t size)
{
	if (size >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
		return "UTF-32";
	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		return "UTF-16";
	return NULL;
}

int text_decode(const char *encoding, const void *bytes, size_t size, struct buf *out,
		struct error *err)
{
	iconv_t decoder = iconv_open("UTF-8", encoding);
	size_t left = size, room = 2 * size;
	char *in = (char *)bytes, *start, *end;

	if ((intptr_t)decoder == -1)
		return error_errno(err, "cannot read %s text", encoding);
	start = end = buf_reserve(out, room);
	iconv(decoder, &in, &left, &end, &room);
	iconv_close(decoder);
	out->size += (size_t)(end - start);
	if (left)
		return error_set(err, -EBADMSG, "the %s text is cut short or invalid at byte %zu",
				 encoding, size - left);
	return 0;
}
