/* A heatmap as one SVG file, with no script. */
#pragma once

#include "query/heatmap.h"

void heatmap_draw(const struct heatmap *heatmap, const struct kind *kind, const char *title,
		  const char *subtitle, struct buf *out);
