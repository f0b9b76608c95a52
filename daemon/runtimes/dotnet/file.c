#include "runtimes/dotnet/file.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/runtime_elf.h"

#define MAX_SECTION  MIB(8)
#define VERSION_MARK "@(#)Version "

/* Managed code reaches each through a table. One of FCalls has the function just before its name,
 * and one of QCalls just after. */
static const struct wait_entry {
	const char *symbol, *fcall, *qcall;
} wait_entries[] = {
	[DOTNET_SLEEP] = { "ThreadNative::Sleep", "SleepInternal", "ThreadNative_Sleep" },
	[DOTNET_JOIN] = { "ThreadNative::Join", "Join", "ThreadNative_Join" },
	[DOTNET_MONITOR_WAIT] = { "ObjectNative::WaitTimeout", "ObjWait", "Monitor_Wait" },
};

struct section {
	uint64_t address;
	Elf_Data *data;
};

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) &&
		    text_equal(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	}
	return NULL;
}

static struct section read_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, name, &header);

	if (!section || header.sh_size > MAX_SECTION)
		return (struct section){};
	return (struct section){ header.sh_addr, elf_getdata(section, NULL) };
}

static struct cursor section_bytes(struct section section)
{
	return section.data ? cursor_over(section.data->d_buf, section.data->d_size) :
			      cursor_over(NULL, 0);
}

/* As "8.0.1525.16413", where the hundreds of the third number are the patch. */
static bool read_version(struct section section, struct dotnet_file *file)
{
	struct cursor bytes = section_bytes(section);
	const uint8_t *mark =
		memmem(bytes.at, cursor_left(&bytes), VERSION_MARK, strlen(VERSION_MARK));

	if (!mark)
		return false;
	cursor_seek(&bytes, mark - bytes.start);
	if (sscanf(cursor_string(&bytes), VERSION_MARK "%3u.%3u.%6u", &file->major, &file->minor,
		   &file->patch) != 3)
		return false;
	file->patch /= 100;
	return true;
}

static const char *string_at(struct section strings, uint64_t address)
{
	struct cursor bytes = section_bytes(strings);

	cursor_seek(&bytes, address - strings.address);
	return cursor_string(&bytes);
}

/* The tables' pointers are in their relocations, which are in order. */
static void find_wait_starts(Elf *elf, uint64_t starts[DOTNET_WAIT_COUNT])
{
	struct section strings = read_section(elf, ".rodata");
	Elf_Data *relocations = read_section(elf, ".rela.dyn").data;
	GElf_Rela first, second;

	for (int i = 0; relocations && gelf_getrela(relocations, i, &first) &&
			gelf_getrela(relocations, i + 1, &second);
	     i++) {
		const char *before = string_at(strings, first.r_addend);
		const char *after = string_at(strings, second.r_addend);

		for (size_t j = 0; second.r_offset == first.r_offset + 8 && j < DOTNET_WAIT_COUNT;
		     j++) {
			if (text_equal(before, wait_entries[j].qcall))
				starts[j] = second.r_addend;
			else if (text_equal(after, wait_entries[j].fcall))
				starts[j] = starts[j] ?: (uint64_t)first.r_addend;
		}
	}
}

static void find_waits(Elf *elf, int fd, struct dotnet_file *file)
{
	AUTO(code_file) struct code_file code = {};
	AUTO_FREE described_vec functions = {};
	uint64_t starts[DOTNET_WAIT_COUNT] = {};
	struct error ignored;

	if (code_file_open(&code, fd, &ignored) < 0)
		return;
	find_wait_starts(elf, starts);
	runtime_elf_functions(&code, &functions);
	vec_for_each(function, &functions) {
		for (size_t i = 0; i < DOTNET_WAIT_COUNT; i++) {
			if (function->start != starts[i])
				continue;

			struct file_part part = runtime_elf_segment(elf, starts[i]);

			file->waits[i] =
				(struct dotnet_extent){ starts[i] - part.address + part.offset,
							function->size };
		}
	}
}

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct dotnet_file *file = context;

	if (*name == 'g' && text_equal(name, "g_dacTable"))
		file->variables = symbol->st_value;
}

enum recognition dotnet_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
				  struct buf *note)
{
	struct dotnet_file file = {};
	GElf_Shdr header;

	runtime_elf_symbols(elf, find_section(elf, ".dynsym", &header), take_symbol, &file);
	if (!file.variables)
		return NOT_RECOGNISED;
	if (read_version(read_section(elf, ".data"), &file) ||
	    read_version(read_section(elf, ".rodata"), &file))
		buf_printf(note, ".NET %u.%u.%u", file.major, file.minor, file.patch);
	else
		buf_add_text(note, "This build of .NET");
	if (file.major < DOTNET_OLDEST || file.major > DOTNET_NEWEST) {
		buf_printf(note,
			   " is not one of %d to %d, which Smolder can read, so its stacks are "
			   "native. "
			   "%s it with DOTNET_PerfMapEnabled=1.",
			   DOTNET_OLDEST, DOTNET_NEWEST,
			   file.major > DOTNET_NEWEST ? "For names, upgrade Smolder, or start" :
							"For names, start");
		return RECOGNISED_UNSUPPORTED;
	}
	find_waits(elf, fd, &file);
	memcpy(data, &file, sizeof(file));
	return RECOGNISED;
}

const char *dotnet_wait_at(const struct dotnet_file *file, uint64_t offset)
{
	for (size_t i = 0; i < DOTNET_WAIT_COUNT; i++) {
		if (offset - file->waits[i].offset < file->waits[i].size)
			return wait_entries[i].symbol;
	}
	return NULL;
}
