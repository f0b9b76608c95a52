#include "runtimes/ruby/file.h"

#include "arch/instruction.h"
#include "binary/elf_symbols.h"
#include "runtimes/runtime_elf.h"
#include "runtimes/tls_layout.h"

#include MACHINE_RUNTIME(ruby_code.h)

#define MAX_FUNCTION_BYTES KIB(4)
#define MAX_VM_BYTES	   KIB(16)

static const struct ruby_release releases[] = {
	{ 301, 64, 120, 160, 16, 169, 1 << 12, 0, 0 },
	{ 302, 64, 112, 152, 16, 169, 1 << 12, 0, 0 },
	{ 303, 56, 112, 152, 16, 169, 1 << 12, 152, 128 },
	{ 304, 56, 112, 152, 20, 170, 1 << 13, 152, 128 },
	{ 400, 56, 112, 160, 28, 171, 1 << 13, 152, 136 },
};

enum symbol {
	SYMBOL_RUN,
	SYMBOL_VERSION,
	SYMBOL_LOOP,
	SYMBOL_EVAL,
	SYMBOL_DURING_GC,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT + 1] = {
	[SYMBOL_RUN] = "ruby_run_node",	     [SYMBOL_VERSION] = "ruby_version",
	[SYMBOL_LOOP] = "rb_vm_exec",	     [SYMBOL_EVAL] = "rb_iseq_eval",
	[SYMBOL_DURING_GC] = "rb_during_gc",
};

const struct ruby_release *ruby_find_release(uint32_t version)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].version == version)
			return &releases[i];
	}
	return NULL;
}

static struct file_part part_at(Elf *elf, uint64_t address, uint64_t size)
{
	struct file_part segment = runtime_elf_segment(elf, address);

	return (struct file_part){ address, address - segment.address + segment.offset,
				   segment.size ? size : 0 };
}

static struct cursor code_of(const struct code_file *file, const GElf_Sym *function, void **memory)
{
	return code_file_read(file, part_at(file->elf, function->st_value, function->st_size),
			      MAX_FUNCTION_BYTES, memory);
}

/* From 3.3 the loop is not exported, but rb_iseq_eval() is, and ends by jumping to it. */
static struct file_part find_unnamed_loop(const struct code_file *file, const GElf_Sym *eval)
{
	AUTO_FREE described_vec functions = {};
	AUTO_FREE void *memory = NULL;
	struct cursor code = code_of(file, eval, &memory);
	uint64_t target = 0;

	while (cursor_left(&code) && !target) {
		uint64_t at = cursor_offset(&code);
		struct instruction instruction = instruction_read(&code);

		if (instruction.effect == EFFECT_JUMP && at + instruction.value >= eval->st_size)
			target = eval->st_value + at + instruction.value;
	}
	runtime_elf_functions(file, &functions);
	vec_for_each(function, &functions) {
		if (function->start == target)
			return part_at(file->elf, target, function->size);
	}
	return (struct file_part){};
}

/* rb_during_gc() goes from the VM to its heap, and from there to the flag. */
static uint32_t find_heap(const struct code_file *file, const GElf_Sym *during_gc)
{
	AUTO_FREE void *memory = NULL;
	uint32_t offset = ruby_last_far_load(code_of(file, during_gc, &memory));

	return offset < MAX_VM_BYTES ? offset : 0;
}

static bool lay_out(int fd, const GElf_Sym *symbols, struct ruby_file *ruby)
{
	AUTO(code_file) struct code_file file = {};
	struct ruby_description *description = &ruby->description;
	const GElf_Sym *named = &symbols[SYMBOL_LOOP];
	struct section data;
	struct error ignored;

	if (code_file_open(&file, fd, &ignored) < 0 ||
	    !tls_layout_find(&file, symbols[SYMBOL_RUN].st_value, &description->script.tls))
		return false;

	struct file_part loop = named->st_size ?
					part_at(file.elf, named->st_value, named->st_size) :
					find_unnamed_loop(&file, &symbols[SYMBOL_EVAL]);

	ruby->loop = (struct file_range){ loop.offset, loop.size };
	if (section_find(file.elf, ".data", &data))
		ruby->data = (struct file_range){ data.header.sh_addr, data.header.sh_size };
	description->frame_size = ruby->release.frame_size;
	description->body_lines = ruby->release.body_lines;
	description->heap_flags = ruby->release.heap_flags;
	description->vm_heap = find_heap(&file, &symbols[SYMBOL_DURING_GC]);
	return true;
}

static enum recognition refuse(struct buf *note, const char *obstacle)
{
	buf_printf(note, " %s, to see Ruby's own frames.", obstacle);
	return RECOGNISED_UNSUPPORTED;
}

enum recognition ruby_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
				struct buf *note)
{
	GElf_Sym symbols[SYMBOL_COUNT] = {};
	struct ruby_file file = {};
	char version[sizeof("10.10.10")] = {};
	char *rest;

	runtime_elf_find(elf, SHT_DYNSYM, symbol_names, symbols);
	if (!symbols[SYMBOL_RUN].st_value)
		return NOT_RECOGNISED;
	runtime_elf_find(elf, SHT_SYMTAB, symbol_names, symbols);
	runtime_elf_read(elf, fd, symbols[SYMBOL_VERSION].st_value, version,
			 MIN(symbols[SYMBOL_VERSION].st_size, sizeof(version) - 1));
	version[strspn(version, "0123456789.")] = '\0';
	buf_printf(note, "Ruby %s", version);

	uint32_t major = strtoul(version, &rest, 10);
	uint32_t number = major * 100 + strtoul(rest + !!*rest, NULL, 10);
	const struct ruby_release *release = ruby_find_release(number);

	if (!release)
		return refuse(note, number < releases[0].version ?
					    "is older than 3.1. Use a later one" :
					    "is newer than Smolder knows. Upgrade Smolder");
	file.release = *release;
	if (!lay_out(fd, symbols, &file))
		return refuse(note, "was built without thread-local variables. Use another build");
	*(struct ruby_file *)data = file;
	return RECOGNISED;
}
