/* The part of a verdict that tells of memory. */
#pragma once

#include "base/json_writer.h"
#include "diff/memory.h"

/* null where nothing is known. */
void jw_memory_comparison(struct json_writer *json, const char *key,
			  const struct memory_comparison *memory);
