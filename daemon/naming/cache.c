/* Keeps the tables within their budget. */
#include "naming/cache.h"

#include "base/text.h"

/* Kept in case the program runs again. */
#define MAX_UNREFERENCED 128

typedef VEC(struct symbol_file *) file_vec;

/* The part of the budget that is set aside for inflated records. */
static size_t warm_budget(const struct symbols *symbols)
{
	return symbols->options.budget / 4;
}

struct symbol_file *cache_file(struct symbols *symbols, const struct file_identity *identity,
			       const char *path)
{
	struct map_entry *entry = map_insert(&symbols->files, identity->key, NULL);
	struct symbol_file *file = entry->pointer;

	if (file)
		return file;
	entry->pointer = file = xmalloc(sizeof(*file));
	*file = (struct symbol_file){
		.identity = *identity,
		.module = xstrdup(path_base(path)),
		.path = xstrdup(path),
		.image = -1,
		.failure = NAMING_PENDING,
	};
	return file;
}

static void drop_table(struct symbols *symbols, struct symbol_file *file)
{
	if (!file->table)
		return;
	if (map_pointer(&symbols->lenders, file->identity.code_key) == file)
		map_remove(&symbols->lenders, file->identity.code_key);
	symbols->bytes -= table_bytes(file->table);
	symbols->warm_bytes -= table_warm_bytes(file->table);
	table_free(MOVE(file->table));
}

static void evict(struct symbols *symbols, struct symbol_file *file)
{
	drop_table(symbols, file);
	map_free(&file->sampled);
	memset(file->tried, 0, sizeof(file->tried));
	file->failure = NAMING_PENDING;
	file->next_look = file->look_interval = file->next_dwarf = 0;
	file->sampled_when_read = 0;
	if (file->downloaded)
		file->next_download = 0;
	file->downloaded = false;
	symbols->evictions++;
}

static int least_recent_first(const void *left, const void *right)
{
	return COMPARE((*(struct symbol_file *const *)left)->last_used,
		       (*(struct symbol_file *const *)right)->last_used);
}

/* A table that this bucket or the last one used stays, or two files could evict each other for
 * ever. Nothing is evicted unless that makes enough room. */
static bool make_room(struct symbols *symbols, const struct symbol_file *spared, size_t excess)
{
	AUTO_FREE file_vec idle = {};
	size_t freed = 0, count = 0;

	map_for_each(entry, &symbols->files) {
		struct symbol_file *file = entry->pointer;

		if (file != spared && file->table && file->last_used + 1 < symbols->bucket)
			vec_push(&idle, file);
	}
	vec_sort(&idle, least_recent_first);
	for (; count < idle.count && freed < excess; count++)
		freed += table_bytes(idle.items[count]->table) -
			 table_warm_bytes(idle.items[count]->table);
	if (freed < excess)
		return false;
	for (size_t i = 0; i < count; i++)
		evict(symbols, idle.items[i]);
	return true;
}

bool cache_install(struct symbols *symbols, struct symbol_file *file, struct table *table)
{
	AUTO(table) struct table *offered = table;
	size_t limit = symbols->options.budget - warm_budget(symbols);
	size_t total = symbols->bytes - symbols->warm_bytes + table_bytes(table);

	if (file->table) {
		if ((table_sources(table) & SOURCE_QUALITY) <
		    (table_sources(file->table) & SOURCE_QUALITY))
			return true;
		total -= table_bytes(file->table) - table_warm_bytes(file->table);
		/* Another file's names are worth more than this one's inlined frames. */
		if (table_sources(file->table) & SOURCE_SYMTAB)
			limit -= limit / 4;
	}
	if (total > limit && !make_room(symbols, file, total - limit))
		return false;
	drop_table(symbols, file);
	symbols->bytes += table_bytes(table);
	file->table = MOVE(offered);
	if (has_source(file, SOURCE_SYMTAB))
		map_insert(&symbols->lenders, file->identity.code_key, NULL)->pointer = file;
	file->last_used = MAX(file->last_used, symbols->bucket - 1);
	return true;
}

struct symbol_file *cache_use(struct symbols *symbols, struct symbol_file *file)
{
	struct symbol_file *best = file;

	/* A file with symbols of its own waits for them: another's may have other names. */
	if (file->identity.key == file->identity.code_key && !has_source(file, SOURCE_SYMTAB))
		best = map_pointer(&symbols->lenders, file->identity.code_key) ?: file;
	best->last_used = file->last_used = symbols->bucket;
	return best;
}

static void cool_all(struct symbols *symbols)
{
	map_for_each(entry, &symbols->files) {
		struct symbol_file *file = entry->pointer;

		if (file->table)
			table_cool(file->table);
	}
	symbols->bytes -= symbols->warm_bytes;
	symbols->warm_bytes = 0;
}

void cache_find(struct symbols *symbols, struct symbol_file *file, uint64_t address,
		struct table_match *ret)
{
	size_t before;

	/* Early, to leave room for the record that this call may add. */
	if (symbols->warm_bytes > warm_budget(symbols) / 8 * 7)
		cool_all(symbols);
	before = table_warm_bytes(file->table);
	table_find(file->table, address, ret);
	symbols->warm_bytes += table_warm_bytes(file->table) - before;
	symbols->bytes += table_warm_bytes(file->table) - before;
}

static void forget(struct symbols *symbols, struct symbol_file *file)
{
	map_remove(&symbols->files, file->identity.key);
	drop_table(symbols, file);
	descriptor_auto(&file->image);
	map_free(&file->sampled);
	free(file->module);
	free(file->path);
	free(file->debuglink);
	free(file->problem);
	free(file->package);
	free(file);
}

void cache_sweep(struct symbols *symbols, bool all)
{
	AUTO_FREE file_vec unreferenced = {};

	map_for_each(entry, &symbols->files) {
		struct symbol_file *file = entry->pointer;

		if (all || (file->references == 0 && file->jobs == 0))
			vec_push(&unreferenced, file);
	}
	vec_sort(&unreferenced, least_recent_first);
	for (size_t i = 0; i + (all ? 0 : MAX_UNREFERENCED) < unreferenced.count; i++)
		forget(symbols, unreferenced.items[i]);
}
