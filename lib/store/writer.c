#include "store/writer.h"

#include "base/units.h"
#include "store/evict.h"
#include "store/space.h"

static int refuse_size(const struct store *store, struct room_needed need, struct error *err)
{
	error_fill(err, -E2BIG, "this needs %s at once, too much for a store capped at %s",
		   format_size(MAX(need.file, need.log)).text, format_size(store->max_size).text);
	return error_hint(err, "raise --max-size to four times that or more");
}

static int make_room(struct store *store, struct room_needed need, struct error *err)
{
	uint64_t reserve = space_log_reserve(store);
	uint64_t beyond_reserve = MIN(need.log - MIN(need.log, reserve), store->max_size / 4);
	uint64_t goal = space_file_limit(store) - beyond_reserve;
	uint64_t incoming = store->importing ? need.file : 0;
	int result = 1;

	/* One import must not push out all of the history. */
	if (need.file > store->max_size / 4)
		return refuse_size(store, need, err);
	if (store_empty_log(store, err) < 0)
		return error_code(err->code);
	while (result > 0) {
		struct space space = space_measure(store);

		if (space.used + need.file + 8 * DB_PAGE_SIZE > goal)
			result = store_transact_shrinking(store, store_evict, &incoming, err);
		else if (space.file > goal)
			result = store_transact_shrinking(store, space_vacuum, NULL, err);
		else
			break;
	}
	return result < 0 ? result : store_empty_log(store, err);
}

int store_transact(struct store *store, store_job *job, void *context, struct error *err)
{
	struct room_needed need;

	/* Making room can raise the need, as when it sweeps names that the job then adds again. */
	for (int tries = 0; tries < 4; tries++) {
		int result = store_attempt(store, job, context, &need, err);

		if (result != NO_ROOM)
			return result;
		if (make_room(store, need, err) < 0)
			return error_code(err->code);
	}
	return refuse_size(store, need, err);
}

int store_write(struct store *store, store_job *job, void *context, struct error *err)
{
	int result = store_take_turn(store, PRIORITY_REQUEST, err);

	if (result == 0)
		result = store_end_turn(store, store_transact(store, job, context, err), err);
	return MIN(result, 0);
}
