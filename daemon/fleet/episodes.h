/* Episodes, such as stalls, in the fleet's tables.
 *
 * Each comes with its bucket, and goes when that does. The worst of each hour come again with the
 * rollups of that hour and its day, and so stay for as long as those. */
#pragma once

#include "fleet/clickhouse.h"
#include "fleet/layout.h"
#include "store/changes.h"

/* Appends a row for each of the record's episodes. */
void episodes_add_rows(const struct store_change *change, uint64_t store, uint16_t expires,
		       struct buf *out);

MUST_CHECK int episodes_select(struct clickhouse *server, const struct episode_request *request,
			       struct episodes *result, struct error *err);
