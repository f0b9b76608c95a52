/* What the client shows a person. Text that goes through here is made inert first. */
#pragma once

#include "base/error.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WORSE, STYLE_BETTER, STYLE_WARNING };

/* Its escape sequence; "" unless standard output is a terminal that wants colour. */
const char *style(enum style which);

/* Of standard output; SIZE_MAX if that is no terminal. */
size_t terminal_width(void);

/* The columns that printable text takes. */
size_t text_width(const char *text);

/* One line on standard output. */
PRINTF(2, 3) void print_line(enum style which, const char *format, ...);

/* One line on standard error, after the program's name. */
PRINTF(1, 2) void print_note(const char *format, ...);
