/* Reads a config file of `key = value` lines. What the keys mean is the caller's business. */
#pragma once

#include "base/error.h"

typedef int (*config_setter)(void *context, const char *key, const char *value, struct error *err);

/* Calls `set` for each key, and stops at the first error, which it prefixes with "PATH:LINE". */
MUST_CHECK int config_read(const char *path, config_setter set, void *context, struct error *err);
