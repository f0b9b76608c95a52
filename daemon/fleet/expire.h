/* Drops the partitions whose day has come, by ClickHouse's clock. Any host may, and several at
 * once. */
#pragma once

#include "fleet/clickhouse.h"

MUST_CHECK int expire_partitions(struct clickhouse *server, struct error *err);
