#include "runtimes/erlang/file.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/runtime_elf.h"
#include MACHINE_RUNTIME(erlang_build.h)

#define OLDEST_RELEASE 25

/* From OLDEST_RELEASE on, by each one's erl_process.h and beam_code.h. */
static const struct known_erlang {
	uint32_t process_heap; /* with no `frame_pointer` before it */
	uint32_t header_functions;
} releases[] = { { 120, 96 }, { 120, 96 }, { 184, 136 }, { 184, 152 }, { 184, 152 } };

struct erlang_symbols {
	bool has_nifs;
	GElf_Sym dirty_main;
};

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct erlang_symbols *found = context;

	if (*name != 'e')
		return;
	found->has_nifs |= text_equal(name, "enif_alloc_env");
	if (text_equal(name, "erts_dirty_process_main"))
		found->dirty_main = *symbol;
}

/* From 29 on, it exports only what drivers and NIFs call. */
static void place_dirty_main(Elf *elf, struct erlang_symbols *found,
			     struct erlang_description *description)
{
	GElf_Shdr header;

	if (!found->dirty_main.st_size)
		runtime_elf_symbols(elf, runtime_elf_section(elf, ".symtab", &header), take_symbol,
				    found);

	struct file_part segment = runtime_elf_segment(elf, found->dirty_main.st_value);

	description->dirty_start = found->dirty_main.st_value - segment.address + segment.offset;
	description->dirty_size = found->dirty_main.st_size;
}

enum recognition erlang_recognise(Elf *elf, UNUSED int fd, UNUSED const char *path, void *data,
				  struct buf *note)
{
	struct erlang_symbols found = {};
	struct erlang_file *file = data;
	GElf_Shdr variables = {};
	unsigned int release = 0;

	runtime_elf_symbols(elf, runtime_elf_exports(elf), take_symbol, &found);
	if (!found.has_nifs)
		return NOT_RECOGNISED;

	AUTO_FREE char *version = runtime_elf_version(elf, ".data", "Erlang/OTP ");
	const char *obstacle = NULL;

	buf_add_text(note, "Erlang");
	if (version && sscanf(version, "%3u", &release) == 1)
		buf_printf(note, "/OTP %u", release);
	if (release && release < OLDEST_RELEASE)
		obstacle = "is older than 25. Use a later one";
	else if (release - OLDEST_RELEASE >= ARRAY_SIZE(releases) ||
		 !runtime_elf_section(elf, ".bss", &variables))
		obstacle = "has a layout that Smolder does not know. Upgrade Smolder";
	else if (!strstr(version, "[" ERLANG_JIT))
		obstacle = "was built without the usual JIT. Use one whose banner has " ERLANG_JIT;
	if (obstacle) {
		buf_printf(note, " %s, to see Erlang's own frames.", obstacle);
		return RECOGNISED_UNSUPPORTED;
	}

	const struct known_erlang *known = &releases[release - OLDEST_RELEASE];

	*file = (struct erlang_file){ release,
				      known->header_functions,
				      variables.sh_addr,
				      variables.sh_size,
				      { .process_heap =
						known->process_heap + ERLANG_FRAME_POINTER_SIZE } };
	place_dirty_main(elf, &found, &file->description);
	return RECOGNISED;
}
