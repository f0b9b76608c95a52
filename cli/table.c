#include "table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define GAP		2
#define MIN_LAST_COLUMN 30

void table_styled(struct table *table, enum style which, const char *format, ...)
{
	struct buf inert = {};
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	text_add_printable(&inert, text ?: "");
	free(text);
	vec_push(&table->cells, { buf_take(&inert), which });
}

void table_head(struct table *table, const char *headings)
{
	while (*headings) {
		int length = (int)strcspn(headings, "|");

		table_styled(table, STYLE_BOLD, "%.*s", length, headings);
		headings += length + (headings[length] == '|');
	}
}

static void print_cut(const char *text, size_t room)
{
	const char *end = text;

	if (text_width(text) <= room) {
		fputs(text, stdout);
		return;
	}
	while (*end && --room)
		utf8_next(&end);
	printf("%.*s…", (int)(end - text), text);
}

static void print_row(const struct table *table, const struct table_cell *cells,
		      const size_t *widths)
{
	size_t count = strlen(table->columns);
	size_t screen = terminal_width();
	size_t owed = 0; /* spaces, held back so that no line ends in them */
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		size_t slack = widths[i] - text_width(cells[i].text);
		bool right = table->columns[i] == 'r';
		size_t room = MAX(screen - MIN(used, screen), MIN_LAST_COLUMN);

		owed += right ? slack : 0;
		if (*cells[i].text) {
			printf("%*s%s", (int)owed, "", style(cells[i].style));
			print_cut(cells[i].text, i + 1 == count ? room : SIZE_MAX);
			fputs(style(STYLE_PLAIN), stdout);
			owed = 0;
		}
		owed += GAP + (right ? 0 : slack);
		used += GAP + widths[i];
	}
	putchar('\n');
}

void table_print(const struct table *table)
{
	size_t count = MAX(strlen(table->columns), 1);
	AUTO_FREE size_t *widths = xcalloc(count, sizeof(*widths));

	for (size_t i = 0; i < table->cells.count; i++) {
		size_t width = text_width(table->cells.items[i].text);

		widths[i % count] = MAX(widths[i % count], width);
	}
	for (size_t i = 0; i + count <= table->cells.count; i += count)
		print_row(table, table->cells.items + i, widths);
}

void table_free(struct table *table)
{
	vec_for_each(cell, &table->cells)
		free(cell->text);
	vec_free(&table->cells);
}
