/* The parsers of names that are written here. Each gets every input, as most refuse it at once.
 * An empty corpus finds the text formats; add small ELF files to reach the rest sooner. */
#include <sys/mman.h>

#include "binary/demangle.h"
#include "binary/identity.h"
#include "naming/jit_file.h"
#include "naming/jit_map.h"
#include "naming/jit_tidy.h"
#include "naming/table.h"
#include "runtimes/go/lines.h"
#include "runtimes/python/source.h"
#include "targets/container.h"
#include "unwind/survey.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void probe_table(struct buf *bytes, uint64_t near)
{
	AUTO(name_table) struct name_table *table = NULL;
	struct table_match match;
	struct error err;

	if (table_open(bytes, &table, &err) < 0)
		return;
	for (uint64_t step = 1; step < MIB(1); step *= 3) {
		table_find(table, near + step, &match);
		for (uint32_t i = 0; i < match.count; i++)
			if (strlen(match.chain[i].origin.name) == 0)
				abort();
	}
}

/* Whatever the input, filling must give sorted functions that do not overlap. */
static void fuzz_elf(char *image, size_t size)
{
	AUTO(arena) struct arena names = {};
	AUTO_FREE function_vec unwound = {};
	AUTO_FREE function_vec found = {};
	AUTO_FREE function_vec settled = {};
	Elf *elf = elf_version(EV_CURRENT) ? elf_memory(image, size) : NULL;
	struct code_details details = {};
	struct pclntab go;

	if (pclntab_open(cursor_over(image, size), &go) && pclntab_add_functions(&go, &found))
		go_lines_read(&go, cursor_over(image, size), &details);
	if (elf_kind(elf) == ELF_K_ELF) {
		elf_unwound_functions(elf, &unwound);
		elf_symbols(elf, SHT_SYMTAB, &unwound, &found);
		elf_symbols(elf, SHT_DYNSYM, &unwound, &found);
		elf_plt_stubs(elf, &names, &found);
		if (pclntab_find(elf, &go) && pclntab_add_functions(&go, &found))
			go_lines_read(&go, pclntab_inline_trees(elf, &go), &details);
	}
	functions_fill(&settled, &found);
	details_settle(&details, &settled);
	functions_fill(&settled, &unwound);
	for (size_t i = 1; i < settled.count; i++)
		if (settled.items[i].start < settled.items[i - 1].end)
			abort();
	details_free(&details);
	elf_end(elf);
}

static void fuzz_file(int fd)
{
	struct file_identity identity;
	struct debug_links links;
	struct error err;

	if (file_identify(fd, &identity, &err) == 0)
		file_debug_links(fd, &links);
	for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
		AUTO(jit_map) struct jit_map map = {};
		struct jit_request request = { format, .max_bytes = MIB(1) };
		AUTO(buf) struct buf reply = {};
		struct cursor changes;

		jit_file_decode(cursor_over(&request, sizeof(request)), (int[]){ fd, -1, -1 },
				&reply, &err);
		changes = cursor_over(reply.data, reply.size);
		cursor_take(&changes, sizeof(struct jit_progress));
		jit_map_add(&map, changes, KIB(256));
		vec_for_each(entry, &map.entries)
			if (jit_map_find(&map, entry->start, JIT_LATEST) != entry->name)
				abort();
	}
}

/* What the collector reads from a worker that a file has taken over. */
static void fuzz_replies(struct cursor reply)
{
	AUTO(file_survey) struct file_survey survey = {};
	AUTO(jit_map) struct jit_map map = {};
	struct error err;

	if (survey_decode(reply, &survey, &err) == 0)
		identity_segment(&survey.head.identity, UINT64_MAX);
	jit_map_add(&map, reply, KIB(256));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO(buf) struct buf input = {};
	AUTO(buf) struct buf scratch = {};
	struct cursor header = cursor_over(data, size);
	struct cgroup_place place;

	if (write(fd, data, size) == (ssize_t)size)
		fuzz_file(fd);
	buf_add(&input, data, size);
	jit_tidy(buf_text(&input), &scratch);
	python_source_find(header, size % 32, "<lambda>", &scratch, &(uint32_t){ 0 });
	cgroup_parse(buf_text(&input), &place);
	if (symbol_stem_length(buf_text(&input)) > size)
		abort();
	fuzz_replies(header);
	fuzz_elf(input.data, size);
	cursor_take(&header, 12); /* to the table's base */
	probe_table(&input, cursor_u64(&header));
	return 0;
}
