#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *text)
{
	size_t used = strlen(err->message);

	snprintf(err->message + used, sizeof(err->message) - used, ": %s", text);
}

void error_fill(struct error *err, int code, const char *format, ...)
{
	/* Built aside, since an argument may point into the old error. */
	struct error fresh = { .code = code };
	va_list args;

	va_start(args, format);
	vsnprintf(fresh.message, sizeof(fresh.message), format, args);
	va_end(args);
	*err = fresh;
}

void error_append_reason(struct error *err)
{
	char text[128];

	append(err, strerror_r(-err->code, text, sizeof(text)));
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error outer = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(outer.message, sizeof(outer.message), format, args);
	va_end(args);
	append(&outer, err->message);
	*err = outer;
}

void error_advise(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->hint, sizeof(err->hint), format, args);
	va_end(args);
}
