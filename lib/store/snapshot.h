/* Connections for reading. Each sees the store as it was at one moment, and waits for no write. */
#pragma once

#include "store/state.h"

MUST_CHECK int store_begin_read(struct store *store, struct db **ret, struct error *err);

/* Gives the connection back, and reports any failure since store_begin_read(). */
MUST_CHECK int store_end_read(struct store *store, struct db *db, struct error *err);
