/* The background work, one step at a time and the most urgent first. */
#include "store/evict.h"
#include "store/expire.h"
#include "store/merge.h"
#include "store/repair.h"
#include "store/rollup.h"
#include "store/space.h"
#include "store/writer.h"

/* After a failure with nothing else to write, this often see whether writing works again. */
#define PROBE_INTERVAL (5 * SECOND)

/* While imports keep coming, rollups wait, and then take them all at once. They wait for a pause of
 * the first length, but no longer than the second. */
#define IMPORT_PAUSE	(300 * MILLISECOND)
#define IMPORT_PATIENCE (30 * SECOND)

static int keep_within_cap(struct store *store, struct error *err)
{
	struct space space = space_measure(store);
	uint64_t limit = space_file_limit(store);
	uint64_t unused = space.file - space.used;
	int result = db_end(store->writer, err);

	if (!result && store_is_crowded(store, space.used))
		result = store_transact_shrinking(store, store_evict, NULL, err);
	if (!result && (space.file > limit || unused > MAX(space.used / 8, MIB(1))))
		result = store_transact_shrinking(store, space_vacuum, NULL, err);
	/* The file itself shrinks only when the log is folded in. */
	if (!result && store->shrunk)
		store->shrunk = !space_empty_log(store, false);
	else if (result > 0 && unused)
		store->shrunk = true;
	return result;
}

static int roll_up(struct store *store, struct digest *digest, struct error *err)
{
	int64_t uptime = store->age.uptime;
	struct error ignored;
	int result;

	if (!digest->record && uptime - store->imported_at < IMPORT_PAUSE &&
	    uptime - store->caught_up_at < IMPORT_PATIENCE)
		return 0;
	result = store_transact(store, store_roll_up, digest, err);
	if (result < 0 || (result == 0 && !digest->record))
		store->caught_up_at = uptime;
	if (result == -EBADMSG &&
	    store_transact_shrinking(store, store_repair_rollup, NULL, &ignored) > 0)
		return 1;
	/* Records that cannot be summed, as under too small a cap, must not hold up the rest. */
	if (result == -E2BIG)
		return store_transact_shrinking(store, store_skip_rollup, NULL, err);
	if (result == -EBADMSG &&
	    store_transact_shrinking(store, store_skip_rollup, NULL, &ignored) > 0)
		return error_wrap(err, "gave up on a rollup");
	return result;
}

static int probe(struct store *store, struct error *err)
{
	/* Only the holder of the turn changes `error`. */
	if (!store->error.code || store->bucket_failed ||
	    store->age.uptime - store->failed_at < PROBE_INTERVAL)
		return 0;
	return store_transact_shrinking(store, store_save_state, NULL, err);
}

static int take_step(struct store *store, struct digest *digest, struct error *err)
{
	int result = store_take_turn(store, PRIORITY_BACKGROUND, err);

	if (result < 0)
		return result;
	result = keep_within_cap(store, err);
	result = result ?: store_transact_shrinking(store, store_repair_noted, NULL, err);
	result = result ?: store_transact_shrinking(store, store_expire, NULL, err);
	result = result ?: store_transact_shrinking(store, store_trim_captures, NULL, err);
	result = result ?: roll_up(store, digest, err);
	if (!result && !store->imports_naming)
		result = store_transact_shrinking(store, store_sweep, NULL, err);
	result = result ?: probe(store, err);
	return store_end_turn(store, result, err);
}

int store_maintain(struct store *store, struct error *err)
{
	AUTO(digest) struct digest digest = {};
	int result = take_step(store, &digest, err);

	if (result != 0 || !digest.record)
		return result;
	digest_make(store, &digest);
	return take_step(store, &digest, err);
}
