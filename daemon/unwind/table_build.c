#include "unwind/table_build.h"

#include "arch/instruction.h"
#include "binary/address_sort.h"
#include "binary/eh_frame.h"
#include "runtimes/go/frames.h"
#include "unwind/infer.h"

#define MAX_DESCRIPTION_BYTES MIB(64)
#define MAX_INFERRED_BYTES    MIB(8) /* in one file; beyond, the frame pointer must do */
#define INFER_PIECE	      KIB(256)

/* Where there is more code than this, reading every gap between functions would read it all. */
#define LARGE_CODE  KIB(512)
#define MAX_PADDING 64
/* From this size it may yet be assembly, as V8 has on the way to each garbage collection. */
#define MIN_HIDDEN_FUNCTION 16

/* Such a gap in a file that describes the rest is a JIT's own code, like V8's builtins. That keeps
 * a frame pointer, and breaks the conventions that inference rests on. */
#define MAX_COMPILED_GAP MIB(1)
#define MANY_FUNCTIONS	 10000

#define MAX_LIBC_CODE MIB(2)

struct table_builder {
	const struct code_file *file;
	struct eh_frame eh_frame;
	struct pclntab go;
	described_vec functions;
	address_vec starts;
	bool has_starts;
	size_t inferred_bytes;
	uint64_t context_start;
	void *code;
	struct rule_rows rows;
};

/* The first of some items, in order of the address that each starts with, at or after `address`. */
static size_t first_from(const void *items, size_t count, size_t size, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#define vec_first_from(vec, address) \
	first_from((vec)->items, (vec)->count, vec_item_size(vec), address)

/* Infers rules for the start of a gap, up to a function's start if it is long. Returns how far. */
static uint64_t infer_piece(struct table_builder *builder, uint64_t start, uint64_t end)
{
	size_t first = vec_first_from(&builder->starts, start);
	size_t last = vec_first_from(&builder->starts, MIN(end, start + INFER_PIECE));

	if (end - start > INFER_PIECE)
		end = last > first && builder->starts.items[last - 1] > start ?
			      builder->starts.items[--last] :
			      start + INFER_PIECE;

	struct file_part part = { start, start + builder->rows.offset_of_zero, end - start };
	struct undescribed piece = {
		.code = code_file_read(builder->file, part, INFER_PIECE, &builder->code),
		.address = start,
		.starts = last > first ? &builder->starts.items[first] : NULL,
		.start_count = last - first,
		.entry = builder->file->entry,
	};

	infer_rows(&piece, &builder->rows);
	builder->inferred_bytes += end - start;
	return end;
}

static void fill_gap(struct table_builder *builder, uint64_t start, uint64_t end)
{
	if (end - start > MAX_COMPILED_GAP && builder->functions.count > MANY_FUNCTIONS) {
		rule_rows_add_kind(&builder->rows, start, RULE_NONE);
		return;
	}
	/* The C runtime's few stubs are in every file, and are not worth reading its symbols for.
	 */
	if (end - start > KIB(1) && !builder->has_starts) {
		code_file_function_starts(builder->file, &builder->starts);
		builder->has_starts = true;
	}
	while (start < end && builder->inferred_bytes < MAX_INFERRED_BYTES)
		start = infer_piece(builder, start, end);
	if (start < end)
		rule_rows_add_kind(&builder->rows, start, RULE_NONE);
}

/* Whether a gap is no more than what aligns the function after it. */
static bool may_be_padding(uint64_t start, uint64_t end)
{
	return end - start < MIN(end & -end, MAX_PADDING);
}

static void add_function(struct table_builder *builder, const struct described *function,
			 uint64_t end)
{
	if (builder->file->is_program && function->start == builder->file->entry)
		rule_rows_add_kind(&builder->rows, function->start, RULE_ROOT);
	else if (builder->context_start - function->start < function->size)
		rule_rows_add_kind(&builder->rows, function->start - 1, RULE_CONTEXT);
	else if (function->is_go)
		go_frames_add_rows(&builder->go, function, end, &builder->rows);
	else
		eh_frame_add_rows(&builder->eh_frame, function, end, &builder->rows);
}

/* makecontext() has a coroutine return to the first byte of a function whose CFI does not say that
 * it is the root. No symbol names it, so it is known by its code. */
static uint64_t find_coroutine_root(struct table_builder *builder, const struct file_part *part)
{
	if (builder->file->needs_libc || part->size > MAX_LIBC_CODE)
		return 0;

	size_t offset = find_context_start(
		code_file_read(builder->file, *part, MAX_LIBC_CODE, &builder->code));

	return offset ? part->address + offset : 0;
}

static void add_part(struct table_builder *builder, const struct file_part *part)
{
	uint64_t at = part->address;
	uint64_t end = at + part->size;

	builder->rows.offset_of_zero = part->offset - part->address;
	builder->context_start = find_coroutine_root(builder, part);
	for (size_t i = vec_first_from(&builder->functions, at); i < builder->functions.count;
	     i++) {
		const struct described *function = &builder->functions.items[i];

		if (function->start >= end)
			break;
		if (function->start < at)
			continue;
		if (part->size < LARGE_CODE || !may_be_padding(at, function->start))
			fill_gap(builder, at, function->start);
		else if (function->start - at >= MIN_HIDDEN_FUNCTION)
			rule_rows_add_kind(&builder->rows, at, RULE_NONE);
		at = MIN(function->start + function->size, end);
		add_function(builder, function, at);
	}
	fill_gap(builder, at, end);
	rule_rows_add_kind(&builder->rows, end, RULE_NONE);
}

int unwind_table_build(const struct code_file *file, size_t max_bytes, struct unwind_table *ret,
		       struct error *err)
{
	AUTO_FREE void *eh_frame = NULL;
	struct table_builder builder = {
		.file = file,
		.eh_frame.data =
			code_file_read(file, file->eh_frame, MAX_DESCRIPTION_BYTES, &eh_frame),
		.eh_frame.address = file->eh_frame.address,
		.rows.max_cells = max_bytes / sizeof(uint32_t),
	};
	uint64_t done = 0;

	eh_frame_list(&builder.eh_frame, &builder.functions);
	if (pclntab_find(file->elf, &builder.go))
		go_frames_list(&builder.go, &builder.functions);
	vec_sort_by_address(&builder.functions);
	vec_for_each(part, &file->code) {
		if (part->offset >= done && part->offset + part->size <= UINT32_MAX) {
			add_part(&builder, part);
			done = part->offset + part->size;
		}
	}

	int result = rule_rows_finish(&builder.rows, ret, err);

	vec_free(&builder.functions);
	vec_free(&builder.starts);
	free(builder.code);
	rule_rows_free(&builder.rows);
	return result;
}
