#include "binary/details.h"

bool details_want(const struct code_details *details, uint64_t start, uint64_t end)
{
	size_t after = details->wanted ? functions_after(details->wanted, end - 1) : 0;

	return !details->wanted || (after > 0 && details->wanted->items[after - 1].end > start);
}

/* Gives new memory the first time that a key is seen, and sets *added then. */
static void *intern(struct code_details *details, uint64_t key, size_t size, bool *added)
{
	struct map_entry *entry = map_insert(&details->interned, key, added);

	if (*added)
		entry->pointer = arena_alloc(&details->memory, size);
	return entry->pointer;
}

const char *details_text(struct code_details *details, const char *text)
{
	size_t size = strlen(text) + 1;
	bool added;
	char *copy = intern(details, hash_string(text, 0), size, &added);

	return added ? memcpy(copy, text, size) : copy;
}

const struct source_file *details_file(struct code_details *details, const char *path,
				       uint32_t root)
{
	size_t size = strlen(path) + 1;
	bool added;
	struct source_file *file =
		intern(details, hash_string(path, 1ULL + root), sizeof(*file) + size, &added);

	if (added) {
		file->root = root;
		memcpy(file->path, path, size);
	}
	return file;
}

struct code_origin *details_origin(struct code_details *details, const struct code_origin *origin)
{
	const uint64_t parts[] = { (uintptr_t)origin->name, (uintptr_t)origin->file, origin->line,
				   origin->is_hidden };
	bool added;
	struct code_origin *copy =
		intern(details, hash_bytes(parts, sizeof(parts), 0), sizeof(*copy), &added);

	if (added)
		*copy = *origin;
	return copy;
}

void details_add_line(struct code_details *details, uint64_t start, uint64_t end,
		      struct source_line place)
{
	struct line_run *last = details->lines.count ? &vec_last(&details->lines) : NULL;

	if (!place.file || !place.line || end <= start || end - start > INT32_MAX)
		return;
	if (last && last->start + last->size == start && last->line == place.line &&
	    last->file == place.file && last->size <= INT32_MAX)
		last->size += end - start;
	else
		vec_push(&details->lines, { start, end - start, place.line, place.file });
}

static int compare_inlined(const void *left, const void *right)
{
	const struct inlined *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->depth, b->depth);
}

static int compare_runs(const void *left, const void *right)
{
	return COMPARE(((const struct line_run *)left)->start,
		       ((const struct line_run *)right)->start);
}

static int find_run(const void *address, const void *item)
{
	const struct line_run *run = item;
	uint64_t wanted = *(const uint64_t *)address;

	return wanted < run->start ? -1 : wanted - run->start >= run->size;
}

/* A build with line tables only (clang's -gline-tables-only, or Rust's debug = 1) does not say
 * where functions are declared. Each then gets the file of its first instruction, or of its call
 * there to a function that is inlined at `depth`. */
static void take_first_file(const struct code_details *details, uint64_t start, uint32_t depth,
			    struct code_origin *origin)
{
	const struct inlined key = { .start = start, .depth = depth }, *callee = NULL;
	const struct source_file *file;
	const struct line_run *run;

	if (origin->file || !origin->name || !details->lines.count)
		return;
	if (details->inlines.count)
		callee = bsearch(&key, details->inlines.items, details->inlines.count, sizeof(key),
				 compare_inlined);
	run = bsearch(&start, details->lines.items, details->lines.count, sizeof(*run), find_run);
	file = callee ? callee->call.file : run ? run->file : NULL;
	if (file) {
		origin->file = file->path;
		origin->root = file->root;
	}
}

/* A function that has a symbol keeps that name. */
static void describe(function_vec *functions, const struct code_function *described)
{
	struct code_function *function = functions_find(functions, described->start);
	const char *name = function ? function->origin.name : NULL;

	if (function && function->start == described->start && described->origin.file) {
		function->origin = described->origin;
		function->origin.name = name;
	}
}

void details_settle(struct code_details *details, function_vec *functions)
{
	vec_sort(&details->inlines, compare_inlined);
	vec_sort(&details->lines, compare_runs);
	vec_for_each(described, &details->functions)
		describe(functions, described);
	functions_fill(functions, &details->functions);
	vec_for_each(function, functions)
		take_first_file(details, function->start, 0, &function->origin);
	vec_for_each(inlined, &details->inlines)
		take_first_file(details, inlined->start, inlined->depth + 1, inlined->origin);
}

void details_free(struct code_details *details)
{
	vec_free(&details->functions);
	vec_free(&details->inlines);
	vec_free(&details->lines);
	arena_free(&details->memory);
	map_free(&details->interned);
}
