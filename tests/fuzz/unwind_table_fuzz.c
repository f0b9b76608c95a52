/* Builds an unwind table from the input, and walks a stack of the same bytes with it. The first
 * byte chooses whether the rest is a whole ELF file, .eh_frame, Go's table, or machine code. */
#include <sys/mman.h>

#include "base/buf.h"
#include "runtimes/go/frames.h"
#include "unwind/host_walk.h"
#include "unwind/table_build.h"

#define CODE_ADDRESS  0x1000
#define STACK_ADDRESS 0x7000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What would take a fuzzer long to find: an ELF header's start, a CIE, and Go's header. */
static void add_start(struct buf *file, int kind)
{
	static const char elf[] = "\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\3\0\76\0\1\0\0\0";
	static const char cie[] = "\24\0\0\0\0\0\0\0\1zR\0\1\170\20\1\2\14\7\10\220\1\0\0";
	const uint64_t go[] = { 0x08010000fffffff1, 2, 0, CODE_ADDRESS, 72, 0, 0, 72, 72 };

	if (kind == 0)
		buf_add(file, elf, sizeof(elf) - 1);
	else if (kind == 1)
		buf_add(file, cie, sizeof(cie) - 1);
	else if (kind == 2)
		buf_add(file, go, sizeof(go));
}

static void walk(const struct unwind_table *table, const uint8_t *data, size_t size)
{
	static struct walked_copy walked;
	uint64_t words[USER_PAGE / 8];
	struct copied_page page = { STACK_ADDRESS, words };
	struct mapping mapping = { CODE_ADDRESS, CODE_ADDRESS + 256, .kind = MAPPING_FILE,
				   .file = { 1, FILE_READY, .table = table->place } };
	struct stack_copy copy = { .regs.known = REGS_ALL,
				   .pages = { &page, 1 },
				   .mappings = { &mapping, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = data[i % size] + (i % 3 ? CODE_ADDRESS : STACK_ADDRESS);
	copy.regs.value[REG_IP] = CODE_ADDRESS + 1 + data[size - 1];
	copy.regs.value[REG_SP] = copy.regs.value[REG_FP] = STACK_ADDRESS + 64;
	host_walk(&copy, (struct table_cells){ table->cells.items, table->cells.count }, &walked);
	if (walked.stack.count > USER_STACK_WORDS || walked.stack.end >= STACK_END_COUNT)
		abort();
}

static int build_for_go(struct cursor bytes, struct unwind_table *ret, struct error *err)
{
	struct rule_rows rows = { .max_cells = KIB(16), .offset_of_zero = -(uint64_t)CODE_ADDRESS };
	AUTO_FREE described_vec functions = {};
	struct pclntab go;

	if (pclntab_open(bytes, &go))
		go_frames_list(&go, &functions);
	vec_for_each(function, &functions) {
		if (function->start + function->size < CODE_ADDRESS + KIB(64))
			go_frames_add_rows(&go, function, function->start + function->size, &rows);
	}

	int result = rule_rows_finish(&rows, ret, err);

	rule_rows_free(&rows);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO(buf) struct buf content = {};
	AUTO(code_file) struct code_file file = {};
	AUTO(unwind_table) struct unwind_table table = {};
	struct error err = {};

	if (size < 2)
		return 0;

	int kind = data[0] % 4;

	add_start(&content, kind);
	buf_add(&content, data + 1, size - 1);
	if (buf_write_fd(&content, fd, &err) < 0)
		abort();
	if (kind == 0 && code_file_open(&file, fd, &err) < 0)
		return 0;
	if (kind != 0) {
		struct file_part all = { .size = content.size };

		file = (struct code_file){ .fd = fd, .size = content.size };
		file.eh_frame = kind == 1 ? all : file.eh_frame;
		vec_push(&file.code, (struct file_part){ CODE_ADDRESS, 0, content.size });
	}
	if ((kind == 2 ? build_for_go(cursor_over(content.data, content.size), &table, &err) :
			 unwind_table_build(&file, KIB(64), &table, &err)) == 0)
		walk(&table, data, size);
	return 0;
}
