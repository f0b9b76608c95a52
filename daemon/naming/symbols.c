#include "naming/symbols.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "naming/loader.h"

struct symbols *symbols_new(const struct symbols_options *options, struct files *files,
			    struct worker_pool *workers)
{
	struct symbols *symbols = xmalloc(sizeof(*symbols));

	*symbols = (struct symbols){ *options, files, workers, .bucket = 2 };
	symbols->options.budget = options->budget ?: SYMBOLS_DEFAULT_BUDGET;
	return symbols;
}

void symbols_add(struct symbols *symbols, struct mapped_file *file, int fd)
{
	file->names = xmalloc(sizeof(*file->names));
	*file->names = (struct file_names){ .failure = NAMING_PENDING };
	loader_read(symbols, file, fd);
}

void symbols_forget(struct symbols *symbols, struct mapped_file *file)
{
	if (!file->names)
		return;
	cache_drop_table(symbols, file);
	map_free(&file->names->sampled);
	free(file->names->problem);
	free(file->names->package);
	free(file->names);
}

void symbols_prepare(struct symbols *symbols, struct mapped_file *file)
{
	struct file_names *names = file->names;

	if (names && names->table)
		names->last_used = symbols->bucket;
	else if (names && !cache_use(symbols, file)->names->table && !names->jobs &&
		 names->failure == NAMING_PENDING)
		loader_read(symbols, file, -1);
}

static void add_frame(struct profile *profile, const struct mapped_file *file,
		      const struct table_frame *found, struct named_offset *named)
{
	const struct code_origin *origin = &found->origin;
	struct frame frame = { origin->name,
			       path_base(file->path),
			       origin->file,
			       origin->line,
			       .kind = named->count > 0 ? FRAME_INLINED : FRAME_USER,
			       origin->root,
			       origin->twin,
			       found->at };

	named->frames[named->count++] = profile_frame(profile, &frame);
}

static void name_from_table(struct symbols *symbols, struct mapped_file *file,
			    struct mapped_file *source, const struct code_segment *segment,
			    uint64_t offset, struct profile *profile, struct named_offset *ret)
{
	struct table_match match;
	char name[NAME_MAX + 32];

	cache_find(symbols, source, offset - segment->offset + segment->address, &match);
	if (source->names->dwarf_in_part && source->names->sampled.count < MAX_WANTED_FUNCTIONS)
		map_insert(&source->names->sampled, match.start, NULL);
	ret->naming = NAMING_NAMED;
	for (uint32_t i = 0; i < MIN(match.count, SYMBOLS_MAX_FRAMES); i++)
		add_frame(profile, file, &match.chain[i], ret);
	if (match.is_named)
		return;
	ret->naming = has_source(source, SOURCE_SYMTAB) ? NAMING_GAP : NAMING_STRIPPED;
	file->names->lacked_name |= ret->naming == NAMING_STRIPPED;
	snprintf(name, sizeof(name), "%.255s+0x%" PRIx64, path_base(file->path),
		 MAX(match.start, segment->address) - segment->address + segment->offset);
	add_frame(profile, file, &(struct table_frame){ .origin.name = name }, ret);
}

static enum naming why_unnamed(const struct mapped_file *file, const struct mapped_file *source)
{
	if (source)
		return source->names->table ? NAMING_GAP : file->names->failure;
	return file->job || file->references || file->entry.state == FILE_STALLED ?
		       NAMING_PENDING :
		       NAMING_UNREADABLE;
}

void symbols_name(struct symbols *symbols, struct mapped_file *file, uint64_t offset,
		  struct profile *profile, struct named_offset *ret)
{
	const struct code_segment *segment = identity_segment(&file->identity, offset);
	struct mapped_file *source = file->names ? cache_use(symbols, file) : NULL;
	const char *module = path_base(file->path);
	char name[NAME_MAX + 8];

	ret->count = 0;
	if (source && source->names->table && segment) {
		name_from_table(symbols, file, source, segment, offset, profile, ret);
		return;
	}
	ret->naming = why_unnamed(file, source);
	snprintf(name, sizeof(name), *module == '[' ? "%.255s" : "[%.255s]", module);
	add_frame(profile, file, &(struct table_frame){ .origin.name = name }, ret);
}

void symbols_end_bucket(struct symbols *symbols)
{
	map_for_each(entry, &symbols->files->by_id) {
		struct mapped_file *file = entry->pointer;
		const struct file_names *names = file->names;

		/* Status goes on naming a remedy for a program that has ended. */
		if (names && (names->last_used == symbols->bucket ||
			      (names->lacked_name && !names->package)))
			loader_review(symbols, file);
	}
	symbols->bucket++;
}

void symbols_status(const struct symbols *symbols, struct json_writer *json)
{
	int64_t files = 0, tables = 0, pending = 0;

	map_for_each(entry, &symbols->files->by_id) {
		const struct mapped_file *file = entry->pointer;

		files += file->names != NULL;
		tables += file->names && file->names->table;
		pending += file->names ? file->names->jobs : file->job != NULL;
	}
	jw_int(json, "bytes", (int64_t)symbols->bytes);
	jw_int(json, "budget", (int64_t)symbols->options.budget);
	jw_int(json, "files", files);
	jw_int(json, "tables", tables);
	jw_int(json, "pending", pending);
	jw_int(json, "reads", (int64_t)symbols->reads);
	jw_int(json, "failures", (int64_t)symbols->failures);
	jw_int(json, "evictions", (int64_t)symbols->evictions);
	jw_int(json, "downloads", (int64_t)symbols->downloads);
}
