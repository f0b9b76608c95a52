#include "store/evict.h"
#include "store/file.h"
#include "store/rollup.h"
#include "store/schema.h"
#include "store/snapshot.h"

static void read_former_uuid(struct db *db, int64_t origin, struct store_status *status)
{
	AUTO(store_identity) struct store_identity former = {};

	if (origin == 0)
		return;
	identity_read(db, origin - 1, &former);
	identity_format_uuid(&former, status->former_uuid);
}

static int read_status(struct store *store, int64_t origin, struct store_status *status,
		       struct error *err)
{
	struct window extent;
	struct db *db;

	if (store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	extent = records_extent(db);
	status->oldest = extent.from;
	status->newest = extent.to;
	status->last_bucket_end = db_number(db, "SELECT bucket_end FROM state");
	status->rollups_pending = rollups_count_due(db, store->clock().wall);
	status->format = schema_format(db);
	read_former_uuid(db, origin, status);
	evictions_read(db, status->evictions);
	return store_end_read(store, db, err);
}

void store_get_status(struct store *store, struct store_status *status)
{
	struct error err;
	int64_t origin;

	pthread_mutex_lock(&store->mutex);
	*status = (struct store_status){
		.path = store->path,
		.became_host_at = store->identity.began,
		.format = STORE_FORMAT,
		.retention = store->retention,
		.max_size = store->max_size,
		.clock_doubt = store->clock_doubt,
		.buckets_stored = store->buckets_stored,
		.write_errors = store->write_errors,
		.damaged_records = store->damaged.count,
		.error = store->error,
	};
	identity_format_uuid(&store->identity, status->uuid);
	origin = store->identity.origin;
	pthread_mutex_unlock(&store->mutex);
	status->bytes = file_size(store->path, "") + file_size(store->path, "-wal") +
			file_size(store->path, "-shm");
	if (read_status(store, origin, status, &err) < 0 && !status->error.code)
		status->error = err;
}

uint64_t store_count_evictions(struct store *store)
{
	return store->evictions;
}
