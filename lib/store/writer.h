/* Transactions that add data. Where the size cap demands it, they make room for themselves. */
#pragma once

#include "store/turn.h"

/* Within a turn: runs a job, deleting what is least missed until it fits. */
MUST_CHECK int store_transact(struct store *store, store_job *job, void *context,
			      struct error *err);

/* A turn and one transaction, for a request. Returns 0 or -errno. */
MUST_CHECK int store_write(struct store *store, store_job *job, void *context, struct error *err);
