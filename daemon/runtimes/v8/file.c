#include "runtimes/v8/file.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/runtime_elf.h"

#define MIN_BUILTINS_BYTES KIB(512)
#define SEARCH_PIECE	   KIB(256)
#define MAX_SEARCH	   MIB(256)
#define MAX_CONSTANT	   4096
#define ABSENT		   UINT32_MAX
#define WORD		   8

/* In order. A release that is not here is taken to be like the one before it, and is checked. */
static const struct v8_version versions[] = {
	{ 10, 2, .node = 18, .scope_flags = 12, .code_deoptimization = 16, .code_positions = 24,
	  .position_flags = 1, .bytecode_positions = 32 },
	{ 11, 3, .node = 20, .scope_flags = 12, .code_deoptimization = 16, .code_positions = 24,
	  .stream_code = 8, .position_flags = 1, .bytecode_positions = 32 },
	{ 12, 4, .node = 22, .scope_flags = 12, .code_deoptimization = 8, .code_positions = 16,
	  .stream_code = 8, .position_flags = 1, .bytecode_positions = 24 },
	{ 13, 6, .node = 24, .scope_flags = 8, .scope_position = 32, .code_deoptimization = 8,
	  .code_positions = 16, .stream_code = 8, .position_flags = 1, .bytecode_positions = 24,
	  .maglev_has_exits_only = true },
	{ 14, 6, .node = 26, .scope_flags = 8, .scope_position = 32, .code_deoptimization = 8,
	  .code_positions = 16, .stream_code = 8, .position_flags = 2, .bytecode_positions = 24 },
};

/* A member's symbol ends with its type, which V8 often respells, so a name that ends in `__` is
 * matched up to there. Of the names for one place, a build has one at least, unless `otherwise`
 * is set. The value, with `plus` added, goes to that place. */
struct v8_constant {
	const char *name;
	size_t place;
	uint32_t plus;
	uint32_t otherwise;
};

#define SHARED(member) offsetof(struct v8_file, description.layout.member)
#define OWN(member)    offsetof(struct v8_file, constants.member)

static const struct v8_constant constants[] = {
	{ "class_Map__instance_type__", .place = SHARED(map_type) },
	{ "class_JSFunction__shared__", .place = SHARED(function_shared) },
	{ "class_SharedFunctionInfo__script__", .place = SHARED(shared_script) },
	{ "class_SharedFunctionInfo__script_or_debug_info__", .place = SHARED(shared_script) },
	{ "class_SharedFunctionInfo__flags__", SHARED(shared_number), .plus = 4 },
	{ "class_Script__line_ends__", SHARED(script_id), .plus = WORD },
	{ "FirstNonstringType", .place = SHARED(first_non_string) },
	{ "type_SharedFunctionInfo__", .place = SHARED(shared_type) },
	{ "type_Script__", .place = SHARED(script_type) },
	{ "type_DebugInfo__", .place = SHARED(debug_info_type) },
	{ "frametype_WasmFrame", SHARED(wasm_frame), .otherwise = ABSENT },
	{ "frametype_IrregexpFrame", SHARED(regexp_frame), .otherwise = ABSENT },
	{ "class_SharedFunctionInfo__name_or_scope_info__", .place = OWN(shared_scope) },
	{ "type_ScopeInfo__", .place = OWN(scope_type) },
	{ "scopeinfo_idx_first_vars", .place = OWN(scope_first_variable) },
	{ "scopeinfo_idx_ncontextlocals", .place = OWN(scope_locals) },
	{ "class_UncompiledData__inferred_name__", .place = OWN(uncompiled_name) },
	{ "class_UncompiledData__start_position__", .place = OWN(uncompiled_position) },
	{ "class_Script__source__", .place = OWN(script_source) },
	{ "class_Script__name__", .place = OWN(script_name) },
	{ "class_String__length__", .place = OWN(string_length) },
	{ "class_SeqOneByteString__chars__", .place = OWN(string_characters) },
	{ "class_ExternalString__resource__", .place = OWN(string_resource) },
	{ "class_ConsString__first__", .place = OWN(string_first) },
	{ "class_ConsString__second__", .place = OWN(string_second) },
	{ "class_ThinString__actual__", .place = OWN(string_actual) },
	{ "class_SlicedString__offset__", .place = OWN(string_offset) },
	{ "class_FixedArrayBase__length__", .place = OWN(array_length) },
	{ "class_FixedArray__data__", .place = OWN(array_data) },
	{ "type_BytecodeArray__", .place = OWN(bytecode_type) },
	{ "class_BytecodeArray__data__", .place = OWN(bytecode_data) },
	{ "type_InterpreterData__", OWN(interpreter_data_type), .otherwise = ABSENT },
	{ "class_Code__instruction_size__", OWN(code_size), .otherwise = ABSENT },
	{ "type_Code__", .place = OWN(code_type) },
	{ "type_InstructionStream__", OWN(stream_type), .otherwise = ABSENT },
	{ "class_InstructionStream__instruction_start__", .place = OWN(stream_start) },
	{ "class_Code__instruction_start__uintptr_t", .place = OWN(stream_start) },
	{ "type_SharedFunctionInfoWrapper__", OWN(wrapper_type), .otherwise = ABSENT },
	{ "class_SharedFunctionInfoWrapper__shared_info__", OWN(wrapper_shared),
	  .otherwise = ABSENT },
	/* V8 10 does not publish these, and has them where 11 does. */
	{ "DeoptimizationDataLiteralArrayIndex", OWN(inlined_literals), .otherwise = 2 },
	{ "DeoptimizationDataInliningPositionsIndex", OWN(inlined_positions), .otherwise = 7 },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", .place = OWN(inlined_into) },
	{ "DeoptimizationDataSharedFunctionInfoIndex", OWN(inlined_into), .otherwise = 6 },
};

struct v8_scan {
	Elf *elf;
	int fd;
	GElf_Shdr text, rodata;
	uint32_t major, minor, tagged_size;
	struct v8_file file;
};

static uint32_t *place_of(struct v8_file *file, const struct v8_constant *constant)
{
	return (uint32_t *)((char *)file + constant->place);
}

static uint32_t value_of(const struct v8_scan *found, const GElf_Sym *symbol)
{
	uint32_t value = 0;

	runtime_elf_read(found->elf, found->fd, symbol->st_value, &value, sizeof(value));
	return value < MAX_CONSTANT ? value : 0;
}

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct v8_scan *found = context;
	const char *rest = text_after(name, "v8dbg_");

	if (text_equal(name, "_ZN2v88internal7Version6major_E"))
		found->major = value_of(found, symbol);
	else if (text_equal(name, "_ZN2v88internal7Version6minor_E"))
		found->minor = value_of(found, symbol);
	if (!rest)
		return;
	if (text_equal(rest, "TaggedSize"))
		found->tagged_size = value_of(found, symbol);
	for (const struct v8_constant *c = constants; c < constants + ARRAY_SIZE(constants); c++) {
		const char *end = text_after(rest, c->name);

		if (end && (!*end || text_ends_with(c->name, "__")))
			*place_of(&found->file, c) = value_of(found, symbol) + c->plus;
	}
}

static void read_sections(struct v8_scan *found)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(found->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(found->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(found->elf, names, header.sh_name) :
					   NULL;

		if (name && text_equal(name, ".text"))
			found->text = header;
		else if (name && text_equal(name, ".rodata"))
			found->rodata = header;
	}
	if (found->text.sh_size < MIN_BUILTINS_BYTES)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(found->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM) {
			runtime_elf_symbols(found->elf, section, take_symbol, found);
			return;
		}
	}
}

/* Returns the name of one that the file lacks, or NULL. */
static const char *complete_constants(struct v8_file *file)
{
	const struct v8_layout *layout = &file->description.layout;

	for (const struct v8_constant *c = constants; c < constants + ARRAY_SIZE(constants); c++) {
		if (!*place_of(file, c) && c->otherwise != ABSENT)
			*place_of(file, c) = c->otherwise;
	}
	for (const struct v8_constant *c = constants; c < constants + ARRAY_SIZE(constants); c++) {
		if (!*place_of(file, c) && c->otherwise != ABSENT)
			return c->name;
	}
	if (layout->shared_script > layout->shared_number ||
	    MAX(layout->shared_number, layout->script_id) > V8_MAX_OFFSET)
		return "class_SharedFunctionInfo__";
	return NULL;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct described *)a)->start, ((const struct described *)b)->start);
}

/* The builtins are one block of a MiB or two, and by far the largest with no unwind information.
 * Unlike their symbols, that is still so in a stripped file. */
static bool find_builtins(struct v8_scan *found)
{
	struct v8_description *description = &found->file.description;
	AUTO(code_file) struct code_file file = {};
	AUTO_FREE described_vec functions = {};
	uint64_t end = found->text.sh_addr;
	struct error ignored;

	if (code_file_open(&file, found->fd, &ignored) < 0)
		return false;
	runtime_elf_functions(&file, &functions);
	vec_push(&functions, (struct described){ .start = end + found->text.sh_size });
	vec_sort(&functions, compare_starts);
	vec_for_each(function, &functions) {
		if (function->start - found->text.sh_addr > found->text.sh_size)
			continue;
		if (function->start > end && function->start - end > description->builtins_size) {
			description->builtins_start =
				end - found->text.sh_addr + found->text.sh_offset;
			description->builtins_size = function->start - end;
		}
		end = MAX(end, function->start + function->size);
	}
	return description->builtins_size >= MIN_BUILTINS_BYTES &&
	       description->builtins_size < found->text.sh_size / 2;
}

/* V8's table of the sizes of bytecodes has a row for each scale of operands. No build need export
 * it, but each row starts alike in all: with the four prefixes, and the debugger's bytecodes. */
static void find_bytecode_sizes(struct v8_scan *found)
{
	static const uint8_t first[] = { 1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6 };
	static const uint8_t second[] = { 1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9 };
	const size_t longest = sizeof(*found->file.bytecode_sizes);
	AUTO_FREE uint8_t *piece = xcalloc(1, SEARCH_PIECE + sizeof(found->file.bytecode_sizes));

	for (uint64_t at = 0; at < MIN(found->rodata.sh_size, MAX_SEARCH); at += SEARCH_PIECE) {
		if (pread(found->fd, piece, SEARCH_PIECE + sizeof(found->file.bytecode_sizes),
			  (off_t)(found->rodata.sh_offset + at)) <= 0)
			return;

		const uint8_t *row =
			memmem(piece, SEARCH_PIECE + sizeof(first) - 1, first, sizeof(first));
		const uint8_t *next =
			row ? memmem(row, longest + sizeof(second), second, sizeof(second)) : NULL;

		for (size_t i = 0; next && i < V8_OPERAND_SCALES; i++)
			memcpy(found->file.bytecode_sizes[i], row + i * (next - row), next - row);
		if (next)
			return;
	}
}

static struct v8_version find_version(const struct v8_scan *found)
{
	for (size_t i = ARRAY_SIZE(versions); i-- > 0;) {
		if ((COMPARE(versions[i].major, found->major) ?:
			     COMPARE(versions[i].minor, found->minor)) <= 0)
			return versions[i];
	}
	return (struct v8_version){};
}

/* Adds to the note why its frames cannot be read, and what would help, if that is so. */
static bool find_obstacle(struct v8_scan *found, struct buf *note)
{
	const char *missing = complete_constants(&found->file);
	size_t before = note->size;

	if (!found->file.version.major)
		buf_add_text(note, " is older than Node 18's. Use a later Node");
	else if (!found->tagged_size)
		buf_add_text(note, " exports no v8dbg_ constants. Use a build that does");
	else if (found->tagged_size != WORD)
		buf_add_text(note, " compresses its pointers. Use a build that does not");
	else if (missing)
		buf_printf(note, " has no usable v8dbg_%s. Upgrade Smolder", missing);
	else if (!find_builtins(found))
		buf_add_text(note,
			     " has no .eh_frame to find its builtins by. Use a build with one");
	return note->size > before;
}

enum recognition v8_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
			      struct buf *note)
{
	struct v8_scan found = { .elf = elf, .fd = fd };

	read_sections(&found);
	if (!found.major && !found.tagged_size)
		return NOT_RECOGNISED;
	found.file.version = find_version(&found);
	buf_add_text(note, "V8");
	if (found.major)
		buf_printf(note, " %u.%u", found.major, found.minor);
	found.file.trusted = found.file.tested =
		found.file.version.major == found.major && found.file.version.minor == found.minor;
	if (found.major && found.file.trusted)
		buf_printf(note, " (Node %u)", found.file.version.node);
	snprintf(found.file.title, sizeof(found.file.title), "%s", buf_text(note));
	if (find_obstacle(&found, note)) {
		buf_add_text(note,
			     ", or start it with --perf-basic-prof, to see JavaScript frames.");
		return RECOGNISED_UNSUPPORTED;
	}
	find_bytecode_sizes(&found);
	*(struct v8_file *)data = found.file;
	return RECOGNISED;
}
