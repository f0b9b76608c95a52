#include "targets/files.h"

#include <bpf/bpf.h>

#include "base/units.h"

#define RETRY_AFTER (30 * SECOND)
#define PURGE_EVERY (10 * MINUTE)

void files_publish(struct files *files, struct mapped_file *file, enum file_state state,
		   const char *problem)
{
	char *copy = problem ? xstrdup(problem) : NULL;

	free(file->problem);
	file->problem = copy;
	file->entry.state = state;
	file->entry.table = file->table ? file->table->place : (struct table_place){};
	/* Replacing an element needs no memory, so it cannot fail. */
	if (!file->retired)
		bpf_map_update_elem(files->map, &file->key, &file->entry, BPF_EXIST);
}

/* A file keeps its id, and is reported again by the next walk that needs it. */
static void evict(void *context, struct placed_table *table)
{
	struct files *files = context;
	size_t left = table->users;

	map_for_each(entry, &files->by_id) {
		struct mapped_file *file = entry->pointer;

		if (file->table != table)
			continue;
		file->table = NULL;
		files_publish(files, file, FILE_WANTED, NULL);
		table_space_release(&files->space, table);
		if (--left == 0)
			return;
	}
}

void files_init(struct files *files, uint32_t *cells, size_t cell_count)
{
	files->space = (struct table_space){
		.cells = cells, .capacity = cell_count, .evict = evict, .context = files
	};
}

struct mapped_file *files_meet(struct files *files, uint32_t id, uint64_t key)
{
	struct mapped_file *file = files_find(files, id);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->key = key;
		file->entry = (struct file_entry){ .id = id, .state = FILE_WANTED };
		map_insert(&files->by_id, id, NULL)->pointer = file;
		files->active++;
	}
	file->used = clock_monotonic();
	return file;
}

struct mapped_file *files_adopt(struct files *files, uint64_t key)
{
	struct file_entry entry = { .state = FILE_WANTED };

	if (bpf_map_lookup_elem(files->map, &key, &entry) < 0) {
		entry.id =
			__sync_fetch_and_add(&files->control->last_file_id, 1) % FILE_ID_MASK + 1;
		if (bpf_map_update_elem(files->map, &key, &entry, BPF_NOEXIST) < 0)
			return NULL;
	}
	return files_meet(files, entry.id, key);
}

static void *duplicate(const void *data, size_t size)
{
	return memcpy(xmalloc(size), data, size);
}

/* If the map is full, the file's processes wait for descriptions of their own. */
static void describe_file(const struct files *files, struct mapped_file *file)
{
	const struct runtime *runtime = file->runtime->runtime;
	struct runtime_description description = { .runtime = runtime->id };
	uint64_t key = file_description_key(file->entry.id);

	file->entry.runtime = runtime->id;
	if (!runtime->describe_file)
		return;
	runtime->describe_file(file->runtime, description.words);
	bpf_map_update_elem(files->descriptions, &key, &description, BPF_ANY);
}

static void take_first_reading(const struct files *files, struct mapped_file *file,
			       struct loaded *loaded)
{
	file->symbols = loaded->symbols;
	if (!loaded->runtime.runtime)
		return;
	file->runtime = duplicate(&loaded->runtime, sizeof(loaded->runtime));
	file->identity = duplicate(&loaded->identity, sizeof(loaded->identity));
	if (loaded->runtime_supported)
		describe_file(files, file);
}

void files_install(struct files *files, struct mapped_file *file, struct loaded *loaded)
{
	AUTO(unwind_table) struct unwind_table table = loaded->table;

	file->loading = false;
	file->tried = clock_monotonic();
	if (!file->was_read)
		take_first_reading(files, file, loaded);
	file->was_read = file->symbols || file->runtime;
	if (loaded->state == FILE_READY) {
		file->table = table_space_add(&files->space, &table, file->tried >> TICK_SHIFT);
		if (!file->table) {
			loaded->state = FILE_NO_ROOM;
			error_fill(&loaded->problem, -ENOMEM,
				   "there is no room for its table of %s",
				   format_size(table.cells.count * sizeof(uint32_t)).text);
		}
	}
	files_publish(files, file, loaded->state, file->table ? NULL : loaded->problem.message);
}

static void file_free(struct files *files, struct mapped_file *file)
{
	uint64_t key = file_description_key(file->entry.id);

	if (file->entry.runtime)
		bpf_map_delete_elem(files->descriptions, &key);
	if (file->runtime)
		file->runtime->runtime->forget_file(file->runtime);
	table_space_release(&files->space, file->table);
	symbols_drop(files->symbols, file->symbols);
	free(file->runtime);
	free(file->identity);
	free(file->problem);
	free(file->path);
	free(file);
}

struct sweep {
	struct files *files;
	int64_t now;
	int64_t retire_before;
};

/* A walk may have taken the id just before BPF forgets it, so the file outlives that. */
static bool sweep_file(struct map_entry *entry, void *context)
{
	const struct sweep *sweep = context;
	struct mapped_file *file = entry->pointer;
	bool failed = file->entry.state == FILE_NO_ROOM || file->entry.state == FILE_UNREADABLE;

	if (file->loading || file->processes)
		file->used = sweep->now;
	if (file->retired && sweep->now - file->used > WORDS_LIFETIME) {
		file_free(sweep->files, file);
		return true;
	}
	if (!file->retired && file->used < sweep->retire_before) {
		bpf_map_delete_elem(sweep->files->map, &file->key);
		sweep->files->active--;
		file->retired = true;
		file->used = sweep->now;
	} else if (failed && sweep->now - file->tried > RETRY_AFTER) {
		files_publish(sweep->files, file, FILE_WANTED, file->problem);
	}
	return false;
}

/* BPF adds an entry before it reports the file, and the report can be lost. */
static void purge_unreported(struct files *files)
{
	AUTO_FREE VEC(uint64_t) keys = {};
	struct file_entry entry;
	uint64_t key = 0;

	for (int i = 0; i < UNWIND_MAX_FILES && !bpf_map_get_next_key(files->map, &key, &key);
	     i++) {
		if (!bpf_map_lookup_elem(files->map, &key, &entry) && entry.state == FILE_WANTED &&
		    !files_find(files, entry.id))
			vec_push(&keys, key);
	}
	vec_for_each(lost, &keys)
		bpf_map_delete_elem(files->map, lost);
}

void files_end_bucket(struct files *files, int64_t now)
{
	/* Reading a file again costs more than keeping it, until they are many. */
	struct sweep sweep = { files, now,
			       files->active > UNWIND_MAX_FILES / 8 ? now - WORDS_LIFETIME :
								      now - HOUR };

	if (files->active > UNWIND_MAX_FILES / 2)
		sweep.retire_before = files->last_bucket;
	map_remove_if(&files->by_id, sweep_file, &sweep);
	files->last_bucket = now;
	if (now - files->last_purge > PURGE_EVERY) {
		purge_unreported(files);
		files->last_purge = now;
	}
}

void files_free(struct files *files)
{
	map_for_each(entry, &files->by_id)
		file_free(files, entry->pointer);
	map_free(&files->by_id);
	table_space_free(&files->space);
}
