#include "fleet/wire.h"

#include <ctype.h>

#include "base/units.h"

void wire_labels(struct buf *out, const struct labels *labels)
{
	buf_add_varint(out, labels->pairs.count);
	vec_for_each(pair, &labels->pairs)
		wire_text(out, pair->name);
	buf_add_varint(out, labels->pairs.count);
	vec_for_each(pair, &labels->pairs)
		wire_text(out, pair->value);
}

struct cursor wire_read_texts(struct cursor *cursor)
{
	size_t count = cursor_count(cursor);
	const uint8_t *start = cursor->at;

	for (; count > 0; count--)
		cursor_blob(cursor);
	return cursor_over(start, cursor->failed ? 0 : (size_t)(cursor->at - start));
}

void sql_add_literal(struct buf *sql, const char *text)
{
	buf_add_char(sql, '\'');
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at < 0x80 && isalnum(*at))
			buf_add_char(sql, (char)*at);
		else
			buf_printf(sql, "\\x%02X", *at);
	}
	buf_add_char(sql, '\'');
}

void sql_add_date(struct buf *sql, uint16_t day)
{
	buf_printf(sql, "'%.10s'", format_time(day * DAY).text);
}
