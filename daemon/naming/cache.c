#include "naming/cache.h"

typedef VEC(struct mapped_file *) file_vec;

/* The part of the budget that is set aside for unpacked records. */
static size_t warm_budget(const struct symbols *symbols)
{
	return symbols->options.budget / 4;
}

static uint64_t lender_key(uint64_t owner, uint64_t identity_key)
{
	return hash_bytes(&owner, sizeof(owner), identity_key);
}

/* 0 with no table. One whose DWARF can never be read further is of no use to a copy that can. */
static uint32_t quality_of(const struct mapped_file *file, bool for_copy)
{
	if (!file || !file->names->table ||
	    (for_copy && file->names->is_gone && has_source(file, SOURCE_DWARF_UNREAD)))
		return 0;
	return 1 + (table_sources(file->names->table) & SOURCE_QUALITY);
}

/* A stripped file's key is its code key, so the second is how such copies find this one. */
static void offer(struct symbols *symbols, struct mapped_file *file)
{
	const uint64_t keys[] = { file->identity.key, file->identity.code_key };

	for (size_t i = 0; i < 1U + has_source(file, SOURCE_SYMTAB); i++) {
		struct map_entry *entry =
			map_insert(&symbols->lenders, lender_key(file->stamp.owner, keys[i]), NULL);

		if (quality_of(file, true) >= quality_of(entry->pointer, true))
			entry->pointer = file;
	}
}

static bool is_lent_by(struct map_entry *entry, void *file)
{
	return entry->pointer == file;
}

void cache_drop_table(struct symbols *symbols, struct mapped_file *file)
{
	struct file_names *names = file->names;

	if (!names->table)
		return;
	map_remove_if(&symbols->lenders, is_lent_by, file);
	symbols->bytes -= table_bytes(names->table);
	symbols->warm_bytes -= table_warm_bytes(names->table);
	table_free(MOVE(names->table));
}

static void evict(struct symbols *symbols, struct mapped_file *file)
{
	struct file_names *names = file->names;

	cache_drop_table(symbols, file);
	map_free(&names->sampled);
	names->tried = 0;
	names->failure = NAMING_PENDING;
	names->next_look = names->look_interval = names->next_dwarf = 0;
	names->sampled_when_read = 0;
	if (names->downloaded)
		names->next_download = 0;
	names->downloaded = false;
	symbols->evictions++;
}

static int least_recent_first(const void *left, const void *right)
{
	return COMPARE((*(struct mapped_file *const *)left)->names->last_used,
		       (*(struct mapped_file *const *)right)->names->last_used);
}

static size_t cold_bytes(const struct name_table *table)
{
	return table_bytes(table) - table_warm_bytes(table);
}

/* A table that this bucket or the last one used stays, or two files could evict each other for
 * ever, unless its user holds more than the one who wants `size` would. Nothing is evicted unless
 * that makes enough room. */
static bool make_room(struct symbols *symbols, const struct mapped_file *spared, size_t size,
		      size_t excess)
{
	AUTO_FREE file_vec tabled = {};
	struct shares held = {};
	size_t freed = 0, count = 0;

	map_for_each(entry, &symbols->files->by_id) {
		struct mapped_file *file = entry->pointer;

		if (file == spared || !file->names || !file->names->table)
			continue;
		vec_push(&tabled, file);
		shares_charge(&held, file->user.payer, (int64_t)cold_bytes(file->names->table));
	}
	vec_sort(&tabled, least_recent_first);
	for (size_t i = 0; i < tabled.count && freed < excess; i++) {
		struct mapped_file *file = tabled.items[i];

		if (file->names->last_used + 1 >= symbols->bucket &&
		    !shares_must_yield(&held, file->user.payer, spared->user.payer, size))
			continue;
		freed += cold_bytes(file->names->table);
		shares_charge(&held, file->user.payer, -(int64_t)cold_bytes(file->names->table));
		tabled.items[count++] = file;
	}
	if (freed < excess)
		return false;
	for (size_t i = 0; i < count; i++)
		evict(symbols, tabled.items[i]);
	return true;
}

bool cache_install(struct symbols *symbols, struct mapped_file *file, struct name_table *table)
{
	AUTO(name_table) struct name_table *offered = table;
	struct file_names *names = file->names;
	size_t limit = symbols->options.budget - warm_budget(symbols);
	size_t total = symbols->bytes - symbols->warm_bytes + table_bytes(table);

	if (names->table) {
		if ((table_sources(table) & SOURCE_QUALITY) <
		    (table_sources(names->table) & SOURCE_QUALITY))
			return true;
		total -= cold_bytes(names->table);
		/* Another file's names are worth more than this one's inlined frames. */
		if (has_source(file, SOURCE_SYMTAB))
			limit -= limit / 4;
	}
	if (total > limit && !make_room(symbols, file, table_bytes(table), total - limit))
		return false;
	cache_drop_table(symbols, file);
	symbols->bytes += table_bytes(table);
	names->table = MOVE(offered);
	names->last_used = MAX(names->last_used, symbols->bucket - 1);
	offer(symbols, file);
	return true;
}

struct mapped_file *cache_source(const struct symbols *symbols, struct mapped_file *file)
{
	const uint64_t owners[] = { file->stamp.owner, OWNER_ROOT };
	uint32_t best_quality = quality_of(file, false);
	struct mapped_file *best = file;

	for (size_t i = 0; i < ARRAY_SIZE(owners) && !has_source(best, SOURCE_DWARF); i++) {
		struct mapped_file *lender =
			map_pointer(&symbols->lenders, lender_key(owners[i], file->identity.key));

		if (quality_of(lender, true) > best_quality) {
			best = lender;
			best_quality = quality_of(lender, true);
		}
	}
	return best;
}

struct mapped_file *cache_use(struct symbols *symbols, struct mapped_file *file)
{
	struct mapped_file *source = cache_source(symbols, file);

	source->names->last_used = file->names->last_used = symbols->bucket;
	source->used = MAX(source->used, file->used);
	return source;
}

static void cool_all(struct symbols *symbols)
{
	map_for_each(entry, &symbols->files->by_id) {
		const struct mapped_file *file = entry->pointer;

		if (file->names && file->names->table)
			table_cool(file->names->table);
	}
	symbols->bytes -= symbols->warm_bytes;
	symbols->warm_bytes = 0;
}

void cache_find(struct symbols *symbols, struct mapped_file *file, uint64_t address,
		struct table_match *ret)
{
	struct name_table *table = file->names->table;
	size_t before;

	/* Early, to leave room for the records that this call may add. */
	if (symbols->warm_bytes > warm_budget(symbols) / 8 * 7)
		cool_all(symbols);
	before = table_warm_bytes(table);
	table_find(table, address, ret);
	symbols->warm_bytes += table_warm_bytes(table) - before;
	symbols->bytes += table_warm_bytes(table) - before;
}
