/* The HTML export: one file that shows a profile or a capture with no server and no network. */
#pragma once

#include "formats/format.h"

/* The Content-Security-Policy that the file carries, and under which it must be served. */
#define HTML_EXPORT_POLICY                                                                  \
	"default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; " \
	"img-src data:"

/* The table of formats' writer: call it through format_write(). */
int html_write(const struct document *document, const struct write_options *options,
	       struct buf *out, struct error *err);
