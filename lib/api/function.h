/* What the routes that list functions share. */
#pragma once

#include "api/header.h"
#include "query/functions.h"

#define FUNCTIONS_MAX_LIMIT 10000000

/* One function's name, place and costs, as an object. */
void jw_function(struct json_writer *json, const char *key, const struct frame *frame,
		 const struct function_row *row, const struct reply_header *header);
