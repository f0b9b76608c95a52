/* The input damages a small virtual machine of one module: each three bytes change one byte of its
 * memory. Whatever that then holds, a look-up ends, and gives texts that fit. */
#include "process_memory.h"
#include "runtimes/erlang/code.h"
#include "runtimes/erlang/erlang.h"
#include "runtimes/erlang/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Where each part is, in words. */
enum {
	LISTS = 2,
	ATOMS = 16,
	PAGES,
	PAGE,
	ATOM_FALSE = 20,
	ATOM_TRUE = 25,
	TEXTS = 30,
	RANGE = 32,
	LINES = 34,
	FILES = 39,
	PLACES,
	STARTS,
	PATH,
	HEADER = 44,
	FUNCTION = 58,
	CODE = 63,
	END = 66,
};

static uint64_t memory[USER_PAGE / 8] __attribute__((aligned(USER_PAGE)));

#define AT(part) ((uint64_t)(memory + (part)))

#define PUT(part, ...) \
	memcpy(memory + (part), ((uint64_t[]){ __VA_ARGS__ }), sizeof((uint64_t[]){ __VA_ARGS__ }))

static void lay_out(void)
{
	memset(memory, 0, sizeof(memory));
	for (size_t i = 0; i < 3; i++)
		PUT(LISTS + 4 * i, AT(RANGE), 1, 1, AT(RANGE));
	PUT(ATOMS - 2, 1024ULL << 32, 2ULL << 32 | 1024, AT(PAGES));
	PUT(PAGES, AT(PAGE), AT(ATOM_FALSE), AT(ATOM_TRUE));
	PUT(ATOM_FALSE + 3, 5, AT(TEXTS));
	PUT(ATOM_TRUE + 3, 4, AT(TEXTS + 1));
	memcpy(memory + TEXTS, "false\0\0\0true", 13);
	PUT(RANGE, AT(HEADER), AT(END));
	PUT(LINES, AT(FILES), 4, AT(PLACES), AT(STARTS), AT(STARTS + 1));
	PUT(FILES, AT(PATH) + 1);
	PUT(PLACES, 7);
	PUT(STARTS, AT(CODE));
	PUT(PATH, 'a' << 4 | 15);
	PUT(HEADER, 1);
	PUT(HEADER + 9, AT(LINES));
	PUT(HEADER + 12, AT(FUNCTION), AT(END));
	PUT(FUNCTION + 2, 0x0b, 0x4b); /* false:true/0 */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = process_memory = cursor_over(data, size);
	struct erlang_file erlang = { 27 + cursor_u8(&input) % 2, 96, AT(0), END * 8ULL };
	struct runtime_file file = { &erlang_runtime, &erlang };
	struct runtime_process process = { .file = &file };
	struct erlang_tables tables = { AT(LISTS), AT(ATOMS) };
	struct script_function function = {};
	uint32_t line = 0;

	lay_out();
	laid_out = cursor_over(memory, sizeof(memory));
	while (cursor_left(&input) >= 3) {
		size_t place = cursor_u16(&input) % (END * 8);

		((uint8_t *)memory)[place] ^= cursor_u8(&input);
	}

	bool has_tables = erlang_find_tables(&process, &tables);
	bool found = erlang_look_up(&process, &tables, AT(CODE), &function, &line) == ERLANG_FOUND;

	if (!size && !(has_tables && found && line == 7))
		abort();
	for (size_t part = 0; part < SCRIPT_PARTS; part++) {
		if (function.sizes[part] > SCRIPT_TEXT_MAX)
			abort();
	}
	return 0;
}
