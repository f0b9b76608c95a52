/* Turns a store's records into rows of the fleet's tables, and sends them. */
#pragma once

#include "fleet/schema.h"
#include "fleet/sender.h"
#include "store/changes.h"

/* Set `sender`; the rest starts as zeroes. */
struct batch {
	const struct sender *sender;
	struct buf rows[TABLE_COUNT];
	size_t records;
	struct map partitions;
	/* The kinds, stacks and frames that the fleet has, or will once this batch is sent. */
	struct map known;
};

/* Returns false, and adds nothing, for a record that the fleet has no use for. */
bool batch_add(struct batch *batch, const struct store_change *change, int64_t now);

bool batch_is_full(const struct batch *batch);

/* Sends the rows in an order in which a record shows only once all of it is there. After a failure,
 * clear the batch. */
MUST_CHECK int batch_send(struct batch *batch, struct clickhouse *server, struct error *err);

/* Drops the rows, and all that is known of the fleet. The batch can be used again. */
void batch_clear(struct batch *batch);
DEFINE_AUTO_VALUE(batch, batch_clear);
