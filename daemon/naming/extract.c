#include "naming/extract.h"

#include "base/text.h"
#include "naming/debug_info.h"
#include "naming/demangle.h"
#include "naming/source_roots.h"
#include "runtimes/go/pclntab.h"

/* A static function that more files than this have is taken for copies of one, from a header. */
#define MOST_NAMESAKES 64

/* All that the table's strings point into. */
struct extractor {
	Elf *files[FILE_ROLES], *mini;
	struct buf mini_image;
	struct arena names;
	struct debug_info info;
	function_vec unwound, settled;
	uint32_t sources;
};

static void extractor_free(struct extractor *extractor)
{
	for (size_t i = 0; i < FILE_ROLES; i++)
		elf_end(extractor->files[i]);
	elf_end(extractor->mini);
	buf_free(&extractor->mini_image);
	arena_free(&extractor->names);
	debug_info_free(&extractor->info);
	vec_free(&extractor->unwound);
	vec_free(&extractor->settled);
}
DEFINE_AUTO_VALUE(extractor, extractor_free);

static Elf *open_elf(int fd)
{
	Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;

	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

/* The names first found stand, so that a program has the same ones with and without debug files. */
static void read_symbols(struct extractor *extractor)
{
	Elf *program = extractor->files[FILE_PROGRAM];
	const function_vec *unwound = &extractor->unwound;
	AUTO_FREE function_vec layer = {};
	struct pclntab go;

	if (pclntab_find(program, &go) && pclntab_add_functions(&go, &layer))
		extractor->sources |= SOURCE_PARTIAL;
	functions_fill(&extractor->settled, &layer);

	layer.count = 0;
	elf_plt_stubs(program, &extractor->names, &layer);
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

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void read_dwarf(struct extractor *extractor, struct cursor request)
{
	enum extract_depth depth = cursor_varint(&request);
	AUTO_FREE address_vec wanted = {};
	Elf *elf = extractor->files[debug_info_size(extractor->files[FILE_DEBUG]) ? FILE_DEBUG :
										    FILE_PROGRAM];
	uint64_t size = debug_info_size(elf);
	bool in_part = depth == EXTRACT_WANTED_DWARF;
	bool skip = depth == EXTRACT_SYMBOLS ||
		    (!in_part && size > (depth == EXTRACT_SMALL_DWARF ? DWARF_SMALL : DWARF_HUGE));

	if (size == 0)
		return;
	if (skip || in_part)
		extractor->sources |=
			SOURCE_DWARF_UNREAD | (size > DWARF_HUGE ? SOURCE_DWARF_HUGE : 0);
	if (skip)
		return;
	while (in_part && cursor_left(&request))
		vec_push(&wanted, cursor_varint(&request));
	vec_sort(&wanted, compare_addresses);
	debug_info_read(elf, extractor->files[FILE_SHARED_DEBUG], in_part ? &wanted : NULL,
			&extractor->info);
	if (extractor->info.functions.count > 0)
		extractor->sources |= SOURCE_DWARF;
	vec_for_each(described, &extractor->info.functions) {
		struct code_function *function =
			functions_find(&extractor->settled, described->start);

		if (function && function->start == described->start && described->origin.file) {
			function->origin.file = described->origin.file;
			function->origin.line = described->origin.line;
			function->origin.root = described->origin.root;
		}
	}
	functions_fill(&extractor->settled, &extractor->info.functions);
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

	vec_for_each(function, functions) {
		if (function->origin.name && !function->origin.file)
			vec_push(&sorted, function);
	}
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
		extractor.files[i] = open_elf(files[i]);
	if (!extractor.files[FILE_PROGRAM] && !extractor.files[FILE_DEBUG])
		return error_set(err, -EBADMSG, "not a valid ELF file");
	elf_unwound_functions(extractor.files[FILE_PROGRAM], &extractor.unwound);
	read_symbols(&extractor);
	demangle_all(&extractor);
	read_dwarf(&extractor, request);
	place_namesakes(&extractor.settled);
	source_roots_settle(&extractor.settled, &extractor.info.inlines);
	functions_fill(&extractor.settled, &extractor.unwound);
	table_write(&extractor.settled, &extractor.info.inlines, extractor.sources, reply);
	return 0;
}
