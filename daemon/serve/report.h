/* What a running daemon adds to /api/v1/status. */
#pragma once

#include "base/json_writer.h"

/* `context` is the struct server. */
void report_status(void *context, struct json_writer *json);
