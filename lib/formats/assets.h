/* The files of web/, compiled in. The daemon serves them, and the HTML export is made of them. */
#pragma once

#include <stddef.h>

struct asset {
	const char *path; /* relative to web/ */
	const char *content_type;
	const char *data; /* followed by a NUL */
	size_t size;
};

/* Takes a path such as "main.js" or "/main.js"; "/" is the page itself. NULL if there is none. */
const struct asset *asset_find(const char *path);
