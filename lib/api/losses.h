/* The status's list of what has been lost, each with its meaning and what to do about it. */
#pragma once

#include "base/json_writer.h"
#include "store/store.h"

/* Adds one item to an open array, unless the count is 0. */
void loss_write(struct json_writer *json, const char *cause, uint64_t count);

/* Adds the store's own: damage and evictions. */
void losses_write_store(struct json_writer *json, const struct store_status *status);

/* Such as "evicted_history". */
const char *eviction_cause(enum eviction_sort sort);

/* One sentence for the log and for warnings. The caller frees it. */
ALLOCATES char *eviction_describe(enum eviction_sort sort, const struct eviction *eviction);
