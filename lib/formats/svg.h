/* A flame graph as one SVG file, with zoom, search and tooltips. */
#pragma once

#include "formats/format.h"

struct svg_legend_entry {
	uint32_t colour; /* 0xRRGGBB */
	const char *text;
};

/* For a graph that is not coloured by whose code it is. Widths are still the profile's weights. */
struct svg_style {
	void *context;
	/* Called for each node that is drawn, the root too. Returns its colour as 0xRRGGBB, and
	 * appends the plain text that follows its name in the tooltip; '\n' starts a line. */
	uint32_t (*paint)(void *context, uint32_t node, struct buf *tooltip);
	const struct svg_legend_entry *legend;
	size_t legend_count;
};

/* `style` may be NULL. */
void svg_draw(const struct profile *profile, const struct write_options *options,
	      const struct svg_style *style, struct buf *out);

/* A Content-Security-Policy that allows the picture's own script and style, and nothing else. */
extern const char svg_content_security_policy[];
