#include "runtimes/python/file.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/python/layouts.h"
#include "runtimes/runtime_elf.h"

#define RELEASE_FINAL	  0xf0 /* in the last byte of a version */
#define RELEASE_CANDIDATE 0xc0

enum symbol {
	SYMBOL_RUNTIME,
	SYMBOL_LOOP,
	SYMBOL_VERSION, /* since 3.11 */
	SYMBOL_SINCE_2_5,
	SYMBOL_SINCE_3_9,
	SYMBOL_SINCE_3_10,
	SYMBOL_TRACE_REFS,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[SYMBOL_RUNTIME] = "_PyRuntime",
	[SYMBOL_LOOP] = "_PyEval_EvalFrameDefault",
	[SYMBOL_VERSION] = "Py_Version",
	[SYMBOL_SINCE_2_5] = "PyEval_EvalFrameEx",
	[SYMBOL_SINCE_3_9] = "PyThreadState_GetFrame",
	[SYMBOL_SINCE_3_10] = "PyIter_Send",
	[SYMBOL_TRACE_REFS] = "_Py_ForgetReference",
};

struct python_scan {
	Elf *elf;
	int fd;
	GElf_Sym symbols[SYMBOL_COUNT];
	uint64_t runtime;
	uint32_t version;
	struct python_published published;
};

static bool has(const struct python_scan *found, enum symbol symbol)
{
	return found->symbols[symbol].st_value != 0;
}

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct python_scan *found = context;

	if (!text_after(name + (*name == '_'), "Py"))
		return;
	for (size_t i = 0; i < SYMBOL_COUNT; i++) {
		if (text_equal(name, symbol_names[i]))
			found->symbols[i] = *symbol;
	}
}

/* An interpreter exports its symbols for extensions, unless it is wholly static. From 3.10,
 * _PyRuntime is also the start of a section, which stripping keeps. */
static void read_sections(struct python_scan *found)
{
	Elf_Scn *exported = NULL, *all = NULL;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(found->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(found->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_DYNSYM)
			exported = section;
		else if (header.sh_type == SHT_SYMTAB)
			all = section;
		else if (text_equal(elf_strptr(found->elf, names, header.sh_name) ?: "",
				    ".PyRuntime"))
			found->runtime = header.sh_addr;
	}
	runtime_elf_symbols(found->elf, exported, take_symbol, found);
	if (!has(found, SYMBOL_LOOP) && (found->runtime || !exported))
		runtime_elf_symbols(found->elf, all, take_symbol, found);
	found->runtime = found->symbols[SYMBOL_RUNTIME].st_value ?: found->runtime;
}

static bool read_at(const struct python_scan *found, uint64_t address, void *into, size_t size)
{
	return runtime_elf_read(found->elf, found->fd, address, into, size);
}

/* Leaves it 0 for one before 3.9, and for one with no symbols that does not publish it. */
static void read_version(struct python_scan *found)
{
	if (read_at(found, found->runtime, &found->published, sizeof(found->published)) &&
	    memcmp(found->published.cookie, "xdebugpy", 8) == 0) {
		found->version = found->published.version;
		return;
	}
	memset(&found->published, 0, sizeof(found->published));
	if (has(found, SYMBOL_VERSION))
		read_at(found, found->symbols[SYMBOL_VERSION].st_value, &found->version,
			sizeof(found->version));
	else if (has(found, SYMBOL_SINCE_3_9))
		found->version =
			3 << 24 | (has(found, SYMBOL_SINCE_3_10) ? 10 : 9) << 16 | RELEASE_FINAL;
}

static unsigned int minor_of(const struct python_scan *found)
{
	return found->version >> 16 & 0xff;
}

static void add_version(const struct python_scan *found, struct buf *note)
{
	buf_add_text(note, "CPython");
	if (found->version)
		buf_printf(note, " %u.%u", found->version >> 24, minor_of(found));
	if (minor_of(found) >= 11)
		buf_printf(note, ".%u", found->version >> 8 & 0xff);
}

/* Why its frames cannot be read, and what would help; or NULL. */
static const char *find_obstacle(const struct python_scan *found)
{
	unsigned int minor = minor_of(found);

	if (!found->version && !has(found, SYMBOL_SINCE_2_5))
		return "has no symbols, so its version is unknown. Link it with -rdynamic, or do "
		       "not strip it";
	if (minor < PYTHON_OLDEST)
		return "is older than 3.9. Use a later one";
	if (found->version >> 24 != 3 ||
	    (minor >= PYTHON_FIRST_PUBLISHED && !found->published.version))
		return "does not publish its layout as earlier ones do. Upgrade Smolder";
	if (minor < PYTHON_FIRST_PUBLISHED && (found->version & 0xf0) < RELEASE_CANDIDATE)
		return "is an alpha or a beta, whose layout may differ. Use a final release";
	if (minor < PYTHON_FIRST_PUBLISHED && has(found, SYMBOL_TRACE_REFS))
		return "was configured --with-trace-refs. Use a build without it";
	if (minor < PYTHON_FIRST_PUBLISHED && (!found->runtime || !has(found, SYMBOL_LOOP)))
		return "hides _PyRuntime or its loop. Link it with -rdynamic, or do not strip it";
	return NULL;
}

static void place_code(const struct python_scan *found, struct python_description *description)
{
	const GElf_Sym *symbol = &found->symbols[SYMBOL_LOOP];
	GElf_Ehdr header = {};

	gelf_getehdr(found->elf, &header);

	struct file_part segment =
		runtime_elf_segment(found->elf, symbol->st_value ?: header.e_entry);
	struct file_part loop = { symbol->st_value,
				  symbol->st_value - segment.address + segment.offset,
				  symbol->st_size };

	description->segment = (struct python_range){ segment.offset, segment.size };
	description->runtime_from_file = found->runtime - segment.address + segment.offset;
	description->loop[0] =
		loop.size ? (struct python_range){ loop.offset, loop.size } : description->segment;
	if (description->layout.grouping != PYTHON_BY_LOOP)
		return;

	struct file_part cold = runtime_elf_cold_part(found->fd, loop);

	description->loop[1] = (struct python_range){ cold.offset, cold.size };
}

enum recognition python_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
				  struct buf *note)
{
	struct python_scan found = { .elf = elf, .fd = fd };
	struct python_file file = {};

	read_sections(&found);
	/* A program that links to libpython may hold a copy of _PyRuntime, and none of its code. */
	if (!has(&found, SYMBOL_SINCE_2_5) && !has(&found, SYMBOL_LOOP) &&
	    (!found.runtime || has(&found, SYMBOL_RUNTIME)))
		return NOT_RECOGNISED;
	read_version(&found);
	add_version(&found, note);
	file.minor = minor_of(&found);
	file.runtime = found.runtime;
	file.free_threaded = found.published.free_threaded;

	const char *obstacle = find_obstacle(&found);

	if (!obstacle && !python_lay_out(file.minor, &found.published, &file.description))
		obstacle = "has an unknown layout. Upgrade Smolder, or use an unpatched build";
	if (obstacle) {
		buf_printf(note, " %s, to see Python's own frames.", obstacle);
		return RECOGNISED_UNSUPPORTED;
	}
	if (found.published.free_threaded && file.minor >= 14)
		file.description.text_shift = PYTHON_TEXT_ATOMIC_SHIFT;
	file.trusted =
		file.minor <= PYTHON_NEWEST_TESTED && (found.version & 0xf0) >= RELEASE_CANDIDATE;
	snprintf(file.version, sizeof(file.version), "%s", buf_text(note));
	place_code(&found, &file.description);
	*(struct python_file *)data = file;
	return RECOGNISED;
}
