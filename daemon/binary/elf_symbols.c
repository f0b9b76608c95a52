#include "binary/elf_symbols.h"

#include <lzma.h>

#include "base/text.h"

#define MINI_DEBUG_INFO_MAX MIB(96)

/* Added to an alias's rank. */
#define RANK_RESOLVER (1U << 24) /* an indirect function's symbol marks the code that picks one */
#define RANK_UNSIZED  (1U << 25)

Elf_Scn *section_next(Elf *elf, Elf_Scn *previous, GElf_Shdr *header, const char **name)
{
	Elf_Scn *next = elf ? elf_nextscn(elf, previous) : NULL;
	size_t names;

	if (!next || !gelf_getshdr(next, header) || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	*name = elf_strptr(elf, names, header->sh_name) ?: "";
	return next;
}

bool section_find(Elf *elf, const char *name, struct section *ret)
{
	const char *found;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &ret->header, &found));)
		if (text_equal(found, name) && ret->header.sh_type != SHT_NOBITS) {
			ret->data = elf_getdata(at, NULL);
			return ret->data && ret->data->d_buf;
		}
	return false;
}

void elf_code_ranges(Elf *elf, function_vec *out)
{
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &name));)
		if (header.sh_flags & SHF_EXECINSTR)
			vec_push(out, { .start = header.sh_addr,
					.end = header.sh_addr + header.sh_size });
	functions_sort(out);
}

#define LONGEST_ENTRY_STUB 32

struct symbol_reader {
	uint64_t entry; /* a label there starts a function, as in the dynamic linker */
	const function_vec *unwound;
	function_vec code, found;
	uint32_t unit; /* the file that the local symbols come from, as in struct code_function */
	const char *unit_name;
	bool complete; /* every function has a symbol here */
};

/* A local C++ symbol may be only one file's copy of a function that many share. Its mangled name
 * says whether it is in an anonymous namespace, or is static: that puts an L before its own name.
 */
static bool is_private(const char *name)
{
	const char *at = text_after(name, "_ZN") ?: text_after(name, "_Z");
	char *end;

	if (!at)
		return !text_after(name, "_R");
	for (size_t length; (length = strtoul(at, &end, 10)) && strnlen(end, length) == length;)
		at = end + length;
	return *at == 'L' || strstr(name, "_GLOBAL__N_");
}

static void add_symbol(struct symbol_reader *reader, const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	const struct code_function *section = functions_find(&reader->code, symbol->st_value);
	struct code_function function = { .start = symbol->st_value, .origin.name = name };

	if (type == STT_FILE) {
		reader->unit++;
		reader->unit_name = name && *name ? name : NULL;
	}
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL && reader->unit_name && name &&
	    is_private(name)) {
		function.unit = reader->unit;
		function.unit_name = reader->unit_name;
	}
	/* Arm's $x and $d only mark where code and data begin. */
	if (!section || !name || !*name || (type == STT_NOTYPE && *name == '$') ||
	    symbol->st_shndx == SHN_UNDEF ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
		return;
	function.rank = alias_rank(name, GELF_ST_BIND(symbol->st_info) == STB_LOCAL);
	function.rank += type == STT_GNU_IFUNC ? RANK_RESOLVER : 0;
	function.end = function.start + MIN(symbol->st_size, section->end - function.start);
	if (symbol->st_size == 0) {
		const struct code_function *unwound =
			functions_find(reader->unwound, function.start);

		function.rank += RANK_UNSIZED;
		if (unwound && unwound->start == function.start)
			function.end = unwound->end;
		else if (unwound || (function.start != reader->entry &&
				     (!reader->complete || type != STT_FUNC)))
			return; /* only a label, or of a size that cannot be known */
	}
	vec_push(&reader->found, function);
}

/* Assembly often gives no size. Such a function runs to the next one, which is known. */
static void size_by_neighbours(struct symbol_reader *reader)
{
	const function_vec *bounds[] = { &reader->found, reader->unwound };
	uint64_t sized = UINT64_MAX;

	functions_sort(&reader->found);
	vec_for_each(function, &reader->found) {
		if (function->end > function->start)
			sized = function->start;
		if (sized == function->start)
			continue;
		function->end = functions_find(&reader->code, function->start)->end;
		for (size_t i = 0; i < ARRAY_SIZE(bounds); i++) {
			size_t next = functions_after(bounds[i], function->start);

			if (next < bounds[i]->count)
				function->end = MIN(function->end, bounds[i]->items[next].start);
		}
		/* A stripped file can hide functions in a gap that is longer than musl's _start. */
		if (!reader->complete && function->end - function->start > LONGEST_ENTRY_STUB)
			function->end = function->start;
	}
}

bool elf_symbols(Elf *elf, uint32_t type, const function_vec *unwound, function_vec *out)
{
	GElf_Ehdr file;
	struct symbol_reader reader = { .entry = gelf_getehdr(elf, &file) ? file.e_entry : 0,
					.unwound = unwound,
					.complete = type == SHT_SYMTAB };
	size_t before = out->count;
	GElf_Shdr header;
	const char *name;

	elf_code_ranges(elf, &reader.code);
	for (Elf_Scn *at = NULL; (at = section_next(elf, at, &header, &name));) {
		Elf_Data *data = header.sh_type == type ? elf_getdata(at, NULL) : NULL;
		GElf_Sym symbol;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			add_symbol(&reader, &symbol,
				   elf_strptr(elf, header.sh_link, symbol.st_name));
		if (data)
			break;
	}
	size_by_neighbours(&reader);
	vec_for_each(function, &reader.found)
		if (function->end > function->start)
			vec_push(out, *function);
	vec_free(&reader.code);
	vec_free(&reader.found);
	return out->count > before;
}

Elf *elf_mini_debug_info(Elf *elf, struct buf *image)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	struct section section;
	lzma_ret status;

	if (!section_find(elf, ".gnu_debugdata", &section))
		return NULL;
	status = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_MAX, 0);
	stream.next_in = section.data->d_buf;
	stream.avail_in = section.data->d_size;
	while (status == LZMA_OK && image->size < MINI_DEBUG_INFO_MAX) {
		stream.next_out = (uint8_t *)buf_reserve(image, KIB(64));
		stream.avail_out = KIB(64);
		status = lzma_code(&stream, LZMA_FINISH);
		image->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END ? elf_memory(image->data, image->size) : NULL;
}
