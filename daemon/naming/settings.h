/* The daemon's settings for naming. */
#pragma once

#include "base/macros.h"

#define SYMBOLS_DEFAULT_BUDGET MIB(24)

struct symbols_options {
	uint64_t budget; /* bytes; 0 for the default */
	char *const *debug_dirs;
	size_t debug_dir_count;
	char *const *debuginfod_urls;
	size_t debuginfod_url_count;
};
