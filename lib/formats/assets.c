#include "formats/assets.h"

#include "base/text.h"

#define TYPE_css  "text/css; charset=utf-8"
#define TYPE_html "text/html; charset=utf-8"
#define TYPE_js	  "text/javascript; charset=utf-8"
#define TYPE_svg  "image/svg+xml"

#define ASSET(path, ending, data) { path, TYPE_##ending, data, sizeof(data) - 1 },

static const struct asset assets[] = {
#include "web_assets.h"
};

const struct asset *asset_find(const char *path)
{
	if (*path == '/')
		path++;
	if (!*path)
		path = "index.html";
	for (size_t i = 0; i < ARRAY_SIZE(assets); i++)
		if (text_equal(assets[i].path, path))
			return &assets[i];
	return NULL;
}
