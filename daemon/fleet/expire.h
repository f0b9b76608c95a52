/* Drops the partitions whose day has come, by ClickHouse's clock. Any host may, and several at
 * once. After a failure it goes on with all that does not depend on it, and reports the first. */
#pragma once

#include "fleet/schema.h"

MUST_CHECK int expire_partitions(const struct clickhouse *connection, struct layout_list list,
				 struct error *err);
