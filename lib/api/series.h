/* What the replies that go step by step have in common. */
#pragma once

#include "base/json_writer.h"
#include "query/series.h"

/* The members `step`, `times` and `covered`. */
void series_write_steps(struct json_writer *json, const struct query_series *answer);
