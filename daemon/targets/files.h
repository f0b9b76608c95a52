/* The files that BPF has met, and their entries in its map. The caller locks. */
#pragma once

#include "base/clock.h"
#include "unwind/load.h"
#include "unwind/table_space.h"

/* How long a stack's words keep their meaning: more than the longest bucket or capture. */
#define WORDS_LIFETIME (70 * SECOND)

struct mapped_file {
	uint64_t key;
	struct file_entry entry; /* as BPF has it */
	char *path;
	char *problem; /* why it has no table, or NULL */
	struct placed_table *table;
	struct symbol_file *symbols; /* NULL until it has been read */
	struct runtime_file *runtime;
	struct file_identity *identity; /* only beside a runtime */

	int64_t used, tried;
	bool was_read, loading;
	bool retired; /* BPF has forgotten it, but words may still hold its id */
	size_t processes;
};

struct files {
	int map, descriptions;
	struct unwind_control *control;
	struct symbols *symbols;
	struct table_space space;
	struct map by_id;
	size_t active;
	int64_t last_bucket, last_purge;
};

void files_init(struct files *files, uint32_t *cells, size_t cell_count);
void files_free(struct files *files);

/* NULL if there is none. */
static inline struct mapped_file *files_find(const struct files *files, uint32_t id)
{
	return map_pointer(&files->by_id, id);
}

/* Finds or adds the file that BPF knows by this id and key. */
struct mapped_file *files_meet(struct files *files, uint32_t id, uint64_t key);

/* The same for a file that the collector has come upon itself. NULL if BPF's map is full. */
struct mapped_file *files_adopt(struct files *files, uint64_t key);

/* Whether it is to be opened and loaded. */
static inline bool file_is_wanted(const struct mapped_file *file)
{
	return !file->loading && !file->retired && file->entry.state == FILE_WANTED;
}

/* Gives BPF the file's entry, with this state. `problem` may be NULL. */
void files_publish(struct files *files, struct mapped_file *file, enum file_state state,
		   const char *problem);

/* Takes over all that was loaded, and publishes the result. */
void files_install(struct files *files, struct mapped_file *file, struct loaded *loaded);

/* Forgets files that are out of use, and has those that failed tried again now and then. */
void files_end_bucket(struct files *files, int64_t now);
