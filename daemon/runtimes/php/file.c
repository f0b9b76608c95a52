#include "runtimes/php/file.h"

#include <stdio.h>

#include "arch/instruction.h"
#include "base/text.h"
#include "runtimes/runtime_elf.h"
#include "runtimes/tls_layout.h"

#define MAX_PROLOGUE 1024

/* Every build has this header's value as a constant, whether or not it sends it. */
#define VERSION_HEADER "X-Powered-By: PHP/"

/* From each version's zend_globals.h and zend_compile.h. PHP keeps them within a minor version, so
 * that extensions need no rebuild. */
static const struct known_php {
	unsigned int major, minor;
	struct php_layout layout;
} versions[] = {
	{ 8, 1, { 488, 68, 72, 144 } },	 { 8, 2, { 488, 80, 88, 152 } },
	{ 8, 3, { 488, 76, 80, 144 } },	 { 8, 4, { 488, 96, 104, 168 } },
	{ 8, 5, { 512, 96, 104, 168 } },
};

enum php_symbol {
	PHP_SYMBOL_ENTRY,
	PHP_SYMBOL_LOOP = PHP_ENTRIES,
	PHP_SYMBOL_GLOBALS,
	PHP_SYMBOL_THREAD_GLOBALS,
	PHP_SYMBOL_CLI,
	PHP_SYMBOL_COUNT,
};

static const char *const symbol_names[PHP_SYMBOL_COUNT] = {
	"zend_execute",
	"zend_call_function",
	"zend_generator_resume",
	[PHP_SYMBOL_LOOP] = "execute_ex",
	[PHP_SYMBOL_GLOBALS] = "executor_globals",
	[PHP_SYMBOL_THREAD_GLOBALS] = "executor_globals_offset",
	[PHP_SYMBOL_CLI] = "php_cli_get_shell_callbacks",
};

struct php_version {
	unsigned int major, minor, patch;
	char stage[8]; /* "-dev", "alpha1", "RC2" or "" */
};

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	GElf_Sym *symbols = context;

	for (size_t i = 0; i < PHP_SYMBOL_COUNT; i++) {
		if (*name == *symbol_names[i] && text_equal(name, symbol_names[i]))
			symbols[i] = *symbol;
	}
}

static bool read_version(Elf *elf, struct php_version *ret)
{
	AUTO_FREE char *text = runtime_elf_version(elf, ".rodata", VERSION_HEADER);

	return text && sscanf(text, "%2u.%2u.%3u%7[-a-zA-Z0-9]", &ret->major, &ret->minor,
			      &ret->patch, ret->stage) >= 3;
}

static const struct php_layout *find_layout(const struct php_version *version)
{
	/* A new minor version's layout settles with its first release candidate. */
	if (!version->patch &&
	    (text_after(version->stage, "-dev") || text_after(version->stage, "alpha") ||
	     text_after(version->stage, "beta")))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major == version->major && versions[i].minor == version->minor)
			return &versions[i].layout;
	}
	return NULL;
}

/* How far into the loop it first runs a handler. By then it has made its frame. */
static uint64_t find_body(Elf *elf, int fd, const GElf_Sym *loop)
{
	uint8_t start[MAX_PROLOGUE];
	struct cursor code = cursor_over(start, MIN(loop->st_size, sizeof(start)));

	if (!runtime_elf_read(elf, fd, loop->st_value, start, cursor_left(&code)))
		return 0;
	while (cursor_left(&code)) {
		uint64_t at = cursor_offset(&code);
		enum effect effect = instruction_read(&code).effect;

		if (effect == EFFECT_JUMP_INDIRECT || effect == EFFECT_CALL)
			return at;
	}
	return 0;
}

/* Returns false if its globals cannot be found. */
static bool lay_out(int fd, const GElf_Sym *symbols, struct php_description *php)
{
	const GElf_Sym *symbol = &symbols[PHP_SYMBOL_LOOP];
	struct tls_layout *tls = &php->script.tls;
	AUTO(code_file) struct code_file file = {};
	struct error ignored;

	if (!symbol->st_size || code_file_open(&file, fd, &ignored) < 0)
		return false;

	bool has_block = tls_layout_find(&file, symbol->st_value, tls);
	uint64_t start = tls->code.start - tls->code_offset;
	struct file_part loop = { symbol->st_value, symbol->st_value - start, symbol->st_size };
	struct file_part cold = runtime_elf_cold_part(fd, loop);

	php->loop[0] = (struct file_range){ loop.offset, loop.size };
	php->loop[1] = (struct file_range){ cold.offset, cold.size };
	php->loop_body = loop.offset + find_body(file.elf, fd, symbol);
	for (size_t i = 0; i < PHP_ENTRIES; i++)
		php->entries[i] =
			(struct file_range){ symbols[i].st_value - start, symbols[i].st_size };
	php->is_thread_safe = !symbols[PHP_SYMBOL_GLOBALS].st_value;
	php->globals =
		symbols[PHP_SYMBOL_GLOBALS].st_value ?: symbols[PHP_SYMBOL_THREAD_GLOBALS].st_value;
	return php->globals && (has_block || !php->is_thread_safe);
}

enum recognition php_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
			       struct buf *note)
{
	GElf_Sym symbols[PHP_SYMBOL_COUNT] = {};
	struct php_version version = {};
	struct php_file file = {};

	runtime_elf_symbols(elf, runtime_elf_exports(elf), take_symbol, symbols);
	if (!symbols[PHP_SYMBOL_ENTRY].st_value)
		return NOT_RECOGNISED;
	buf_add_text(note, "PHP");
	if (read_version(elf, &version))
		buf_printf(note, " %u.%u.%u%s", version.major, version.minor, version.patch,
			   version.stage);

	const struct php_layout *layout = find_layout(&version);
	const char *obstacle = NULL;

	if (version.major && version.major * 100 + version.minor < 801)
		obstacle = "is older than 8.1. Use a later one";
	else if (!layout || !lay_out(fd, symbols, &file.description))
		obstacle = "has a layout that Smolder does not know. Upgrade Smolder";
	if (obstacle) {
		buf_printf(note, " %s, to see PHP's own frames.", obstacle);
		return RECOGNISED_UNSUPPORTED;
	}
	file.description.layout = *layout;
	file.serves = !symbols[PHP_SYMBOL_CLI].st_value;
	*(struct php_file *)data = file;
	return RECOGNISED;
}
