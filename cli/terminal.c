#include "terminal.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/text.h"

const char *style(enum style which)
{
	/* Red against blue, not green, so that the colour-blind can tell them apart. */
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[1m",
		[STYLE_DIM] = "\033[2m",     [STYLE_WORSE] = "\033[31m",
		[STYLE_BETTER] = "\033[34m", [STYLE_WARNING] = "\033[33m",
	};
	static int coloured = -1;

	if (coloured < 0)
		coloured = isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
			   !text_equal(getenv("TERM") ?: "", "dumb");
	return coloured ? sequences[which] : "";
}

size_t terminal_width(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SIZE_MAX;
}

size_t text_width(const char *text)
{
	/* Only for wcwidth(): the parsers depend on the C locale. */
	static locale_t utf8;
	locale_t usual;
	size_t width = 0;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	usual = uselocale(utf8);
	while (*text)
		width += abs(wcwidth((wchar_t)utf8_next(&text)));
	uselocale(usual);
	return width;
}

static void print_inert(FILE *stream, const char *before, const char *after, const char *format,
			va_list args)
{
	AUTO(buf) struct buf line = {};
	char *text;

	if (vasprintf(&text, format, args) < 0)
		return;
	text_add_printable(&line, text);
	free(text);
	fprintf(stream, "%s%s%s\n", before, buf_text(&line), after);
}

void print_line(enum style which, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_inert(stdout, style(which), style(STYLE_PLAIN), format, args);
	va_end(args);
}

void print_note(const char *format, ...)
{
	va_list args;

	fflush(stdout);
	va_start(args, format);
	print_inert(stderr, "smolder: ", "", format, args);
	va_end(args);
}
