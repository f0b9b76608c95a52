#include "runtimes/interpreters.h"

#include "base/text.h"
#include "runtimes/runtime_elf.h"

#define IMPORT(tool) "For those, record with " tool ", and use `smolder import`."

static const struct known_interpreter {
	const char *language;
	const char *symbol; /* that it exports */
	const char *remedy;
	/* Part of its file's name. Programs that embed Lua export it too, and mostly run their own
	 * code. */
	const char *file;
} interpreters[] = {
	{ "Lua", "luaJIT_setmode", IMPORT("luajit -jp=G"), "lua" },
	{ "Lua", "lua_newstate", "Only a profiler that runs within Lua can see those.", "lua" },
	{ "PyPy", "pypy_setup_home",
	  .remedy = "A profiler for PyPy, such as vmprof, can see those." },
	{ "R", "Rf_eval", .remedy = "R's own Rprof() can see those." },
	{ "Tcl", "Tcl_EvalObjv", "Only a profiler that runs within Tcl can see those.", "tcl" },
};

struct interpreter_search {
	const char *file;
	const struct known_interpreter *found;
};

/* LuaJIT also exports Lua's symbols, so the first row that matches wins. */
static void take_symbol(void *context, const char *name, UNUSED const GElf_Sym *symbol)
{
	struct interpreter_search *search = context;
	const struct known_interpreter *end =
		search->found ?: interpreters + ARRAY_SIZE(interpreters);

	for (const struct known_interpreter *row = interpreters; row < end; row++) {
		if (*name == *row->symbol && text_equal(name, row->symbol) &&
		    strstr(search->file, row->file ?: ""))
			search->found = row;
	}
}

static enum recognition recognise(Elf *elf, UNUSED int fd, const char *path, UNUSED void *data,
				  struct buf *note)
{
	struct interpreter_search search = { .file = path_base(path) };

	runtime_elf_symbols(elf, runtime_elf_exports(elf), take_symbol, &search);
	if (!search.found)
		return NOT_RECOGNISED;
	buf_printf(
		note,
		"Smolder cannot read %s's frames, so stacks show the runtime's own functions and "
		"not the program's. %s",
		search.found->language, search.found->remedy);
	return RECOGNISED_UNSUPPORTED;
}

const struct runtime other_interpreters = {
	.id = RUNTIME_NONE,
	.name = "other",
	.recognise = recognise,
};
