/* An aligned table on standard output. On a terminal, its last column is cut to fit. */
#pragma once

#include "base/vec.h"
#include "terminal.h"

struct table_cell {
	char *text;
	enum style style;
};

struct table {
	/* A letter for each column: 'l' or 'r' for its alignment. */
	const char *columns;
	VEC(struct table_cell) cells;
};

/* Adds a row of headings, which are separated by '|'. */
void table_head(struct table *table, const char *headings);

/* Adds the next cell, row by row. */
PRINTF(3, 4) void table_styled(struct table *table, enum style which, const char *format, ...);
#define table_cell(table, ...) table_styled(table, STYLE_PLAIN, __VA_ARGS__)

void table_print(const struct table *table);
void table_free(struct table *table);
DEFINE_AUTO_VALUE(table, table_free);
