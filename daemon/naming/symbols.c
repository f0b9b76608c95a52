#include "naming/cache.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "targets/locate.h"

#define DELETED " (deleted)"

int symbols_new(const struct symbols_options *options, struct symbols **ret, struct error *err)
{
	AUTO(symbols) struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->options = *options;
	symbols->options.budget = options->budget ?: SYMBOLS_DEFAULT_BUDGET;
	symbols->bucket = 2;
	pthread_mutex_init(&symbols->lock, NULL);
	pthread_cond_init(&symbols->changed, NULL);
	if (helper_start(options->debuginfod_urls, options->debuginfod_url_count, &symbols->helper,
			 err) < 0)
		return error_code(err->code);
	*ret = MOVE(symbols);
	return 0;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	loader_stop(symbols);
	helper_free(symbols->helper);
	cache_sweep(symbols, true);
	map_free(&symbols->files);
	map_free(&symbols->lenders);
	pthread_cond_destroy(&symbols->changed);
	pthread_mutex_destroy(&symbols->lock);
	free(symbols);
}

struct symbol_file *symbols_add(struct symbols *symbols, int fd,
				const struct file_identity *identity, pid_t pid, const char *path)
{
	AUTO_FREE char *plain = xstrndup(
		path, strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0));
	AUTO_CLOSE int root = locate_root(pid);
	struct symbol_file *file;
	HOLDING(symbols);

	file = cache_file(symbols, identity, plain);
	file->references++;
	/* Of copies of one build, the largest is the least stripped. */
	if (identity->size >= file->size) {
		free(file->path);
		file->path = MOVE(plain);
		file->pid = pid;
		file->size = identity->size;
	} else if (has_source(file, SOURCE_SYMTAB)) {
		return file;
	}
	if (!has_source(file, SOURCE_DWARF))
		loader_queue(symbols, LANE_FIRST,
			     (struct job){ file, fcntl(fd, F_DUPFD_CLOEXEC, 0), MOVE_FD(root) });
	return file;
}

/* Every 64-bit process has the same vDSO as this one. Its section headers come last. */
struct symbol_file *symbols_add_vdso(struct symbols *symbols)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(
		AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
	AUTO_CLOSE int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct file_identity identity;
	struct symbol_file *file;
	struct error ignored;

	if (fd < 0 ||
	    write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0 ||
	    file_identify(fd, &identity, &ignored) < 0)
		return NULL;

	HOLDING(symbols);
	file = cache_file(symbols, &identity, "[vdso]");
	file->references++;
	if (file->image < 0) {
		file->image = MOVE_FD(fd);
		loader_queue(symbols, LANE_FIRST, (struct job){ file, -1, -1 });
	}
	return file;
}

void symbols_drop(struct symbols *symbols, struct symbol_file *file)
{
	if (file) {
		HOLDING(symbols);

		file->references--;
	}
}

int symbols_lifeline(const struct symbols *symbols)
{
	return helper_lifeline(symbols->helper);
}

static bool is_busy(const struct lane *lane)
{
	return lane->working || lane->queue.count > 0;
}

void symbols_wait(struct symbols *symbols, int64_t timeout)
{
	struct timespec deadline = to_timespec(clock_monotonic() + timeout);
	HOLDING(symbols);

	while (is_busy(&symbols->lanes[LANE_FIRST]) || is_busy(&symbols->lanes[LANE_FIRST_LARGE]))
		if (pthread_cond_clockwait(&symbols->changed, &symbols->lock, CLOCK_MONOTONIC,
					   &deadline) != 0)
			return;
}

bool symbols_are_pending(struct symbols *symbols, const struct symbol_file *file)
{
	HOLDING(symbols);

	return file && !file->table && file->jobs > 0;
}

static void add_frame(struct profile *profile, const struct symbol_file *file,
		      const struct origin *origin, struct named_offset *named)
{
	struct frame frame = { origin->name, file->module, origin->file, origin->line,
			       .kind = named->count > 0 ? FRAME_INLINED : FRAME_USER };

	named->frames[named->count++] = profile_frame(profile, &frame);
}

static void name_from_table(struct symbols *symbols, struct symbol_file *file,
			    struct symbol_file *source, const struct code_segment *segment,
			    uint64_t offset, struct profile *profile, struct named_offset *ret)
{
	struct table_match match;
	char name[NAME_MAX + 32];

	cache_find(symbols, source, offset - segment->offset + segment->address, &match);
	if (source->dwarf_in_part && source->sampled.count < HELPER_MAX_WANTED)
		map_insert(&source->sampled, match.start, NULL);
	ret->naming = NAMING_NAMED;
	for (uint32_t i = 0; i < MIN(match.count, SYMBOLS_MAX_FRAMES); i++)
		add_frame(profile, file, &match.chain[i], ret);
	if (match.count > 0)
		return;
	ret->naming = has_source(source, SOURCE_SYMTAB) ? NAMING_GAP : NAMING_STRIPPED;
	file->lacked_name |= ret->naming == NAMING_STRIPPED;
	snprintf(name, sizeof(name), "%.255s+0x%" PRIx64, file->module,
		 MAX(match.start, segment->address) - segment->address + segment->offset);
	add_frame(profile, file, &(struct origin){ .name = name }, ret);
}

void symbols_name(struct symbols *symbols, struct symbol_file *file, uint64_t offset,
		  struct profile *profile, struct named_offset *ret)
{
	const struct code_segment *segment = identity_segment(&file->identity, offset);
	struct symbol_file *source;
	char name[NAME_MAX + 8];
	HOLDING(symbols);

	ret->count = 0;
	source = cache_use(symbols, file);
	if (source->table && segment) {
		name_from_table(symbols, file, source, segment, offset, profile, ret);
		return;
	}
	ret->naming = file->table ? NAMING_GAP : file->failure;
	snprintf(name, sizeof(name), *file->module == '[' ? "%.255s" : "[%.255s]", file->module);
	add_frame(profile, file, &(struct origin){ .name = name }, ret);
}

void symbols_end_bucket(struct symbols *symbols)
{
	HOLDING(symbols);

	map_for_each(entry, &symbols->files) {
		struct symbol_file *file = entry->pointer;

		/* Status goes on naming a remedy for a program that has ended. */
		if (file->last_used == symbols->bucket || (file->lacked_name && !file->package))
			loader_review(symbols, file);
	}
	cache_sweep(symbols, false);
	symbols->bucket++;
}

void symbols_status(struct symbols *symbols, struct json_writer *json)
{
	size_t tables = 0, pending = 0;
	HOLDING(symbols);

	map_for_each(entry, &symbols->files) {
		const struct symbol_file *file = entry->pointer;

		tables += file->table != NULL;
		pending += file->jobs;
	}
	jw_int(json, "bytes", (int64_t)symbols->bytes);
	jw_int(json, "budget", (int64_t)symbols->options.budget);
	jw_int(json, "files", (int64_t)symbols->files.count);
	jw_int(json, "tables", (int64_t)tables);
	jw_int(json, "pending", (int64_t)pending);
	jw_int(json, "reads", (int64_t)symbols->reads);
	jw_int(json, "failures", (int64_t)symbols->failures);
	jw_int(json, "evictions", (int64_t)symbols->evictions);
	jw_int(json, "downloads", (int64_t)symbols->downloads);
}
