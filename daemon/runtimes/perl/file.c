#include "runtimes/perl/file.h"

#include "base/text.h"
#include "runtimes/runtime_elf.h"
#include "runtimes/tls_layout.h"

static const struct perl_release {
	uint8_t version;
	uint16_t op_statement, op_call;
} releases[] = {
	{ 36, 195, 184 }, { 38, 198, 187 }, { 40, 198, 187 }, { 42, 202, 191 }, { 44, 202, 191 },
};

enum symbol {
	SYMBOL_LOOP,
	SYMBOL_VERSION,
	SYMBOL_SUBVERSION,
	SYMBOL_CONTEXT,
	SYMBOL_STACK_TOP,
	SYMBOL_OP,
	SYMBOL_STATEMENT,
	SYMBOL_STACKS,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT + 1] = {
	[SYMBOL_LOOP] = "Perl_runops_standard", [SYMBOL_VERSION] = "PL_version",
	[SYMBOL_SUBVERSION] = "PL_subversion",	[SYMBOL_CONTEXT] = "PL_current_context",
	[SYMBOL_STACK_TOP] = "PL_stack_sp",	[SYMBOL_OP] = "PL_op",
	[SYMBOL_STATEMENT] = "PL_curcop",	[SYMBOL_STACKS] = "PL_curstackinfo",
};

/* Without threads, the interpreter's variables are plain globals. */
static bool lay_out(int fd, const GElf_Sym *symbols, struct perl_description *perl)
{
	AUTO(code_file) struct code_file file = {};
	struct error ignored;

	if (code_file_open(&file, fd, &ignored) < 0)
		return false;

	bool has_block = tls_layout_find(&file, symbols[SYMBOL_LOOP].st_value, &perl->script.tls);

	if (symbols[SYMBOL_STACKS].st_size) {
		perl->home = PERL_IN_GLOBALS;
		perl->stack_top = symbols[SYMBOL_STACK_TOP].st_value;
		perl->op = symbols[SYMBOL_OP].st_value;
		perl->statement = symbols[SYMBOL_STATEMENT].st_value;
		perl->stacks = symbols[SYMBOL_STACKS].st_value;
		return true;
	}
	perl->home = PERL_IN_THREAD;
	perl->interpreter = symbols[SYMBOL_CONTEXT].st_value;
	perl->stack_top = PERL_INTERPRETER_STACK_TOP;
	perl->op = PERL_INTERPRETER_OP;
	perl->statement = PERL_INTERPRETER_STATEMENT;
	perl->stacks = PERL_INTERPRETER_STACKS;
	return has_block && GELF_ST_TYPE(symbols[SYMBOL_CONTEXT].st_info) == STT_TLS;
}

static const struct perl_release *find_release(uint8_t version)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].version == version)
			return &releases[i];
	}
	return NULL;
}

static const char *explain_version(uint8_t version)
{
	if (version < releases[0].version)
		return "is older than 5.36. Use a later one";
	return version % 2 ? "is a development release. Use a stable one" :
			     "is newer than Smolder knows. Upgrade Smolder";
}

enum recognition perl_recognise(Elf *elf, int fd, UNUSED const char *path, void *data,
				struct buf *note)
{
	GElf_Sym symbols[SYMBOL_COUNT] = {};
	uint8_t version = 0, subversion = 0;
	struct perl_file file = {};

	runtime_elf_find(elf, SHT_DYNSYM, symbol_names, symbols);
	if (!symbols[SYMBOL_LOOP].st_value)
		return NOT_RECOGNISED;
	runtime_elf_read(elf, fd, symbols[SYMBOL_VERSION].st_value, &version, 1);
	runtime_elf_read(elf, fd, symbols[SYMBOL_SUBVERSION].st_value, &subversion, 1);
	buf_printf(note, "Perl 5.%u.%u", version, subversion);

	const struct perl_release *release = find_release(version);

	if (!release || !lay_out(fd, symbols, &file.description)) {
		buf_printf(note, " %s, to see Perl's own frames.",
			   release ?
				   "keeps its interpreter in no thread-local variable. Use a build "
				   "with threads or without multiplicity" :
				   explain_version(version));
		return RECOGNISED_UNSUPPORTED;
	}

	const struct tls_layout *code = &file.description.script.tls;

	file.description.op_statement = release->op_statement;
	file.description.op_call = release->op_call;
	file.loop = (struct file_range){ symbols[SYMBOL_LOOP].st_value - code->code.start +
						 code->code_offset,
					 symbols[SYMBOL_LOOP].st_size };
	*(struct perl_file *)data = file;
	return RECOGNISED;
}
