#include "store/repair.h"

#include "store/expire.h"

static void delete_with_notice(struct store *store, const struct record *record)
{
	db_run(store->writer, "INSERT INTO deletions VALUES (?,?,?,?,?)",
	       DB_INT(store_next_version(store)), DB_INT(record->id), DB_INT(record->tier),
	       DB_INT(record->start), DB_INT(record->origin));
	expire_family(store, record->id);
}

static void write_empty(struct store *store, struct record *record)
{
	record->tree = record->row_count = 0;
	record->thinned = false;
	body_write(store->writer, record, &(struct rows){}, (struct body_parts){});
	store->untidy = true;
}

/* Its `times` stay until the first child joins it again. */
static void empty_rollup(struct store *store, struct record *rollup)
{
	if (!db_run(store->writer, "UPDATE records SET parent = 0, due = ? WHERE parent = ?",
		    DB_INT(rollup->start + tier_step(rollup->tier)), DB_INT(rollup->id))) {
		delete_with_notice(store, rollup);
		return;
	}
	record_free(rollup);
	rollup->version = store_next_version(store);
	rollup->covered = rollup->exact_count = rollup->exact_size = 0;
	rollup->lost_labels = 0;
	write_empty(store, rollup);
}

static void empty_ancestors(struct store *store, const struct record *record)
{
	AUTO(record) struct record ancestor = { .parent = record->parent, .tier = record->tier };

	while (record_find_parent(store->writer, &ancestor))
		empty_rollup(store, &ancestor);
}

void repair_remove(struct store *store, const struct record *record)
{
	delete_with_notice(store, record);
	empty_ancestors(store, record);
}

bool repair_if_damaged(struct store *store, struct record *record)
{
	AUTO(body_reader) struct body_reader reader = { .db = store->writer };
	AUTO(rows) struct rows rows = {};

	body_read_totals(&reader, record, &rows);
	body_read_stacks(&reader, record, &rows);
	body_read_nodes(&reader, record);
	body_read_lines(&reader, record, &rows);
	vec_for_each(row, &rows.list)
		body_read_variants(&reader, &rows, row->index);
	if (!body_forgive(&reader))
		return false;
	store_note_damage(store, record->id);
	/* The damage may be in the shared tree, which new buckets must then stop using. */
	if (record->tree == store->live.id)
		store_drop_live_tree(store);
	if (record->divisible) {
		empty_rollup(store, record);
		empty_ancestors(store, record);
	} else {
		losses_add(&record->losses,
			   &(struct loss){ LOSS_DAMAGED, body_count_lost(&reader, record) });
		write_empty(store, record);
	}
	return true;
}

static int64_t take_noted(struct store *store)
{
	int64_t id = 0;

	pthread_mutex_lock(&store->mutex);
	map_for_each(entry, &store->damaged) {
		if (!id && !entry->value) {
			id = (int64_t)entry->key;
			entry->value = 1;
		}
	}
	pthread_mutex_unlock(&store->mutex);
	return id;
}

int store_repair_noted(struct store *store, UNUSED void *context)
{
	AUTO(record) struct record record = {};

	for (int64_t id; (id = take_noted(store));)
		if (record_find(store->writer, id, &record) && record.divisible &&
		    repair_if_damaged(store, &record))
			return 1;
	return 0;
}
