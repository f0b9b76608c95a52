#include "naming/extract.h"

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/sections.h"
#include "naming/debug_info.h"
#include "naming/source_roots.h"
#include "runtimes/go/lines.h"

/* A static function that more files than this have is taken for copies of one, from a header. */
#define MOST_NAMESAKES 64

/* All that the table's strings point into. */
struct extractor {
	Elf *files[FILE_ROLES], *mini;
	struct buf images[FILE_ROLES], mini_image;
	struct arena names;
	struct pclntab go;
	struct cursor go_trees; /* empty unless Go's table has all that its DWARF would */
	struct code_details details;
	function_vec unwound, settled, wanted;
	uint32_t sources;
};

static void extractor_free(struct extractor *extractor)
{
	for (size_t i = 0; i < FILE_ROLES; i++) {
		elf_end(extractor->files[i]);
		buf_free(&extractor->images[i]);
	}
	elf_end(extractor->mini);
	buf_free(&extractor->mini_image);
	arena_free(&extractor->names);
	details_free(&extractor->details);
	vec_free(&extractor->wanted);
	vec_free(&extractor->unwound);
	vec_free(&extractor->settled);
}
DEFINE_AUTO_VALUE(extractor, extractor_free);

static Elf *open_elf(int fd, struct buf *image)
{
	Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;

	if (elf_kind(elf) == ELF_K_ELF)
		return elf_supply_sections(elf, fd, image);
	elf_end(elf);
	return NULL;
}

/* The names first found stand, so that a program has the same ones with and without debug files. */
static void read_symbols(struct extractor *extractor)
{
	Elf *program = extractor->files[FILE_PROGRAM];
	const function_vec *unwound = &extractor->unwound;
	AUTO_FREE function_vec layer = {};

	if (pclntab_find(program, &extractor->go) &&
	    pclntab_add_functions(&extractor->go, &layer)) {
		extractor->sources |= SOURCE_PARTIAL;
		extractor->go_trees = pclntab_inline_trees(program, &extractor->go);
	}
	functions_fill(&extractor->settled, &layer);

	layer.count = 0;
	elf_plt_stubs(program, &extractor->names, &layer);
	elf_signal_trampolines(program, unwound, &layer);
	functions_fill(&extractor->settled, &layer);

	layer.count = 0;
	if (elf_symbols(extractor->files[FILE_DEBUG], SHT_SYMTAB, unwound, &layer) ||
	    elf_symbols(program, SHT_SYMTAB, unwound, &layer)) {
		extractor->sources = SOURCE_SYMTAB;
	} else {
		extractor->mini = elf_mini_debug_info(program, &extractor->mini_image);
		if (elf_symbols(extractor->mini, SHT_SYMTAB, unwound, &layer))
			extractor->sources |= SOURCE_PARTIAL;
	}
	elf_symbols(program, SHT_DYNSYM, unwound, &layer);
	functions_fill(&extractor->settled, &layer);
}

static void demangle_all(struct extractor *extractor)
{
	AUTO(buf) struct buf name = {};

	vec_for_each(function, &extractor->settled) {
		demangle(function->origin.name, &name);
		function->origin.name = arena_strdup(&extractor->names, buf_text(&name));
		if (function->origin.file &&
		    strnlen(function->origin.file, NAME_MAX_LENGTH) == NAME_MAX_LENGTH)
			function->origin.file = NULL;
	}
}

static void read_wanted(struct extractor *extractor, struct cursor addresses)
{
	while (cursor_left(&addresses)) {
		uint64_t address = cursor_varint(&addresses);
		const struct code_function *function = functions_find(&extractor->settled, address);

		vec_push(&extractor->wanted,
			 { address, .end = function ? function->end : address + 1 });
	}
	functions_sort(&extractor->wanted);
	extractor->details.wanted = &extractor->wanted;
}

/* Whether to read details now that take `size`, of which `small` come with the symbols and `huge`
 * is the most that is ever read whole. Notes what is left unread. */
static bool is_due(struct extractor *extractor, enum extract_depth depth, uint64_t size,
		   uint64_t small, uint64_t huge)
{
	bool in_part = depth == EXTRACT_WANTED_DWARF;
	bool skip = depth == EXTRACT_SYMBOLS ||
		    (!in_part && size > (depth == EXTRACT_SMALL_DWARF ? small : huge));

	if (size && (skip || in_part))
		extractor->sources |= SOURCE_DWARF_UNREAD | (size > huge ? SOURCE_DWARF_HUGE : 0);
	return size && !skip;
}

static void read_details(struct extractor *extractor, struct cursor request)
{
	enum extract_depth depth = cursor_varint(&request);
	Elf *elf = extractor->files[debug_info_size(extractor->files[FILE_DEBUG]) ? FILE_DEBUG :
										    FILE_PROGRAM];
	struct code_details *details = &extractor->details;
	bool has_go = cursor_left(&extractor->go_trees);
	/* Go's own code has no .eh_frame. With no other code, no symbol or DWARF can add to it. */
	bool only_go = has_go && extractor->unwound.count == 0;

	if (depth == EXTRACT_WANTED_DWARF)
		read_wanted(extractor, request);
	if (!only_go && is_due(extractor, depth, debug_info_size(elf), DWARF_SMALL, DWARF_HUGE))
		debug_info_read(elf, extractor->files[FILE_SHARED_DEBUG], !has_go, details);
	if (details->functions.count > 0 || details->lines.count > 0)
		extractor->sources |= SOURCE_DWARF;
	if (has_go && is_due(extractor, depth, pclntab_value_bytes(&extractor->go), GO_LINES_HUGE,
			     GO_LINES_HUGE)) {
		go_lines_read(&extractor->go, extractor->go_trees, details);
		extractor->sources |= only_go ? SOURCE_DWARF : 0;
	}
	if (only_go)
		extractor->sources = (extractor->sources & ~SOURCE_PARTIAL) | SOURCE_SYMTAB;
	details_settle(details, &extractor->settled);
}

static int by_name_and_unit(const void *left, const void *right)
{
	const struct code_function *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->origin.name, b->origin.name) ?:
		       strcmp(a->unit_name ?: "", b->unit_name ?: "") ?:
		       COMPARE(a->unit, b->unit);
}

/* With no DWARF, static functions that share a name are told apart by their files' bare names, and
 * where those are equal too, by the order in which they were linked. */
static void place_namesakes(function_vec *functions)
{
	AUTO_FREE VEC(struct code_function *) sorted = {};
	struct code_function **items;
	bool any_static = false;

	vec_for_each(function, functions) {
		if (function->origin.name && !function->origin.file)
			any_static |= (*vec_push(&sorted, function))->unit != 0;
	}
	if (!any_static)
		return;
	vec_sort(&sorted, by_name_and_unit);
	items = sorted.items;
	for (size_t first = 0, end = 0; first < sorted.count; first = end) {
		while (end < sorted.count &&
		       text_equal(items[end]->origin.name, items[first]->origin.name))
			end++;
		if (end - first > MOST_NAMESAKES)
			continue;
		for (size_t i = first; i < end && items[first]->unit != items[end - 1]->unit; i++) {
			const struct code_function *last = i > first ? items[i - 1] : NULL;

			items[i]->origin.file = items[i]->unit_name;
			if (last && last->unit_name &&
			    text_equal(last->unit_name, items[i]->unit_name))
				items[i]->origin.twin =
					last->origin.twin + (last->unit != items[i]->unit);
		}
	}
}

int extract_names(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		  struct error *err)
{
	AUTO(extractor) struct extractor extractor = {};

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < FILE_ROLES; i++)
		extractor.files[i] = open_elf(files[i], &extractor.images[i]);
	if (!extractor.files[FILE_PROGRAM] && !extractor.files[FILE_DEBUG])
		return error_set(err, -EBADMSG, "not a valid ELF file");
	elf_unwound_functions(extractor.files[FILE_PROGRAM], &extractor.unwound);
	read_symbols(&extractor);
	demangle_all(&extractor);
	read_details(&extractor, request);
	place_namesakes(&extractor.settled);
	source_roots_settle(&extractor.settled, &extractor.details.inlines);
	functions_fill(&extractor.settled, &extractor.unwound);
	table_write(&extractor.settled, &extractor.details, extractor.sources, reply);
	return 0;
}
