#include "runtimes/go/lines.h"

#include "binary/demangle.h"

/* A value that holds from the end of the step before it. Offsets count from the function's start.
 */
struct pc_step {
	uint32_t end;
	int32_t value;
};

typedef VEC(struct pc_step) step_vec;

struct go_reader {
	const struct pclntab *table;
	struct cursor trees;
	struct code_details *details;
	uint8_t wrapper_id;
	struct map files, origins; /* by the addresses of their names in the table */
	struct buf name;

	/* The function in hand. */
	struct go_function function;
	step_vec file_steps, line_steps, call_steps;
	/* For each depth: the inlined call that the last step was in, and its place in `inlines`.
	 */
	struct {
		int32_t index;
		size_t range;
	} open[MAX_INLINE_DEPTH];
	size_t open_count;
};

static void go_reader_free(struct go_reader *reader)
{
	map_free(&reader->files);
	map_free(&reader->origins);
	buf_free(&reader->name);
	vec_free(&reader->file_steps);
	vec_free(&reader->line_steps);
	vec_free(&reader->call_steps);
}
DEFINE_AUTO_VALUE(go_reader, go_reader_free);

/* The number that marks a wrapper differs between releases. Every other marks a function or two. */
static uint8_t find_wrapper_id(const struct pclntab *table)
{
	uint32_t counts[UINT8_MAX + 1] = {};
	uint8_t most = 1;

	for (uint64_t i = 0; i < table->count; i++) {
		uint8_t id = pclntab_function(table, i).id;

		if (id && ++counts[id] > counts[most])
			most = id;
	}
	return most;
}

static void read_steps(const struct go_function *function, struct cursor bytes, step_vec *steps)
{
	struct pc_values values = pc_values_over(function, bytes);

	steps->count = 0;
	while (pc_values_next(&values) && values.end <= function->end - function->start)
		vec_push(steps, { values.end, values.value });
}

static int32_t value_at(const step_vec *steps, uint32_t offset)
{
	size_t low = 0, high = steps->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps->items[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < steps->count ? steps->items[low].value : -1;
}

static const struct source_file *find_file(struct go_reader *reader, int32_t number)
{
	const char *path = pclntab_file(reader->table, &reader->function, number);
	struct map_entry *known = map_insert(&reader->files, (uintptr_t)path, NULL);

	if (path && !known->pointer && strnlen(path, NAME_MAX_LENGTH) < NAME_MAX_LENGTH)
		known->pointer = (void *)details_file(reader->details, path, 0);
	return known->pointer;
}

static struct source_line line_at(struct go_reader *reader, uint32_t offset)
{
	return (struct source_line){ find_file(reader, value_at(&reader->file_steps, offset)),
				     MAX(value_at(&reader->line_steps, offset), 0) };
}

static void add_lines(struct go_reader *reader)
{
	const step_vec *files = &reader->file_steps, *lines = &reader->line_steps;
	uint64_t base = reader->function.start;
	uint32_t at = 0;

	for (size_t f = 0, l = 0; f < files->count; f++) {
		const struct source_file *file = find_file(reader, files->items[f].value);

		while (l < lines->count && at < files->items[f].end) {
			uint32_t end = MIN(files->items[f].end, lines->items[l].end);

			details_add_line(
				reader->details, base + at, base + end,
				(struct source_line){ file, MAX(lines->items[l].value, 0) });
			l += end == lines->items[l].end;
			at = end;
		}
	}
}

/* `offset` is of an instruction of the called function's own. */
static struct code_origin *called_origin(struct go_reader *reader, const struct go_call *call,
					 uint32_t offset)
{
	struct map_entry *known = map_insert(&reader->origins, (uintptr_t)call->name, NULL);

	if (!known->pointer) {
		const struct source_file *file = line_at(reader, offset).file;

		demangle(call->name, &reader->name);
		known->pointer = details_origin(
			reader->details,
			&(struct code_origin){
				details_text(reader->details, buf_text(&reader->name)),
				file ? file->path : NULL, call->first_line,
				.is_hidden = call->id == reader->wrapper_id });
	}
	return known->pointer;
}

/* An inlined call, and an instruction of the called function's own. */
struct call_level {
	int32_t index;
	uint32_t offset;
	struct go_call call;
};

/* Each call names an instruction that stands for its site, and so lies in its caller. Following
 * those gives the levels, from the inside out. Returns how many there are; 0 if too many. */
static size_t find_levels(const struct go_reader *reader, uint32_t offset,
			  struct call_level levels[2 * MAX_INLINE_DEPTH])
{
	size_t count = 0;

	for (int32_t index; (index = value_at(&reader->call_steps, offset)) >= 0;) {
		struct go_call call =
			pclntab_call(reader->table, reader->trees, &reader->function, index);

		if (!call.name || count == 2 * MAX_INLINE_DEPTH)
			return 0;
		levels[count++] = (struct call_level){ index, offset, call };
		offset = call.site;
	}
	return count;
}

static void add_calls(struct go_reader *reader, uint32_t from, uint32_t to)
{
	struct call_level levels[2 * MAX_INLINE_DEPTH];
	inlined_vec *inlines = &reader->details->inlines;
	size_t count = find_levels(reader, from, levels), depth = 0;

	for (; depth < MIN(count, MAX_INLINE_DEPTH); depth++) {
		const struct call_level *level = &levels[count - 1 - depth];

		if (depth < reader->open_count && reader->open[depth].index == level->index) {
			inlines->items[reader->open[depth].range].size += to - from;
			continue;
		}
		reader->open[depth].index = level->index;
		reader->open[depth].range = inlines->count;
		vec_push(inlines, { reader->function.start + from, to - from, depth,
				    called_origin(reader, &level->call, level->offset),
				    line_at(reader, level->call.site) });
	}
	reader->open_count = depth;
}

static void add_function(struct go_reader *reader)
{
	const struct go_function *function = &reader->function;
	uint32_t at = 0;

	read_steps(function, function->files, &reader->file_steps);
	read_steps(function, function->lines, &reader->line_steps);
	read_steps(function, function->calls, &reader->call_steps);
	add_lines(reader);
	reader->open_count = 0;
	vec_for_each(step, &reader->call_steps) {
		add_calls(reader, at, step->end);
		at = step->end;
	}
	if (function->id == reader->wrapper_id)
		vec_push(&reader->details->functions,
			 { function->start, function->end, .origin = function->origin })
			->origin.is_hidden = true;
}

void go_lines_read(const struct pclntab *table, struct cursor trees, struct code_details *details)
{
	AUTO(go_reader) struct go_reader reader = { table, trees, details,
						    .wrapper_id = find_wrapper_id(table) };

	for (uint64_t i = 0; i < table->count; i++) {
		reader.function = pclntab_function(table, i);
		if (reader.function.origin.name &&
		    details_want(details, reader.function.start, reader.function.end))
			add_function(&reader);
	}
}
