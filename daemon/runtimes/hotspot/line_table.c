#include "runtimes/hotspot/line_table.h"

#include "runtimes/hotspot/coded.h"

#define HAS_LINES  1 /* in a ConstMethod's flags */
#define LONG_ENTRY 0xff
#define MAX_TABLE  KIB(32)
#define PIECE	   256 /* a page is a whole number of them, so no read runs off the last one */

/* The table follows the bytecodes, and ends with a zero. An entry is how far the index and the line
 * move: in five and three bits of one byte, or else as two signed numbers. */
void hotspot_read_lines(struct hotspot_vm *vm, uint64_t constant, struct buf *out)
{
	AUTO(buf) struct buf bytes = {};

	if (!(hotspot_member(vm, constant, VM_CONST_FLAGS, 1) & HAS_LINES))
		return;

	uint64_t start = constant + vm->facts[VM_SIZEOF_CONST] +
			 hotspot_member(vm, constant, VM_CONST_CODE_SIZE, 2);

	for (size_t taken = 0; taken < MAX_TABLE && !vm->failed;) {
		struct cursor entry = cursor_over(bytes.data, bytes.size);

		cursor_seek(&entry, taken);

		uint8_t first = cursor_u8(&entry);
		uint32_t index =
			first == LONG_ENTRY ? hotspot_take_coded(vm, &entry) : first / 8 * 2U;
		uint32_t line =
			first == LONG_ENTRY ? hotspot_take_coded(vm, &entry) : first % 8 * 2U;

		if (entry.failed) {
			size_t size = PIECE - (start + bytes.size) % PIECE;

			hotspot_read(vm, start + bytes.size, buf_reserve(&bytes, size), size);
			bytes.size += size;
			continue;
		}
		if (!first)
			return;
		buf_add_varint(out, index);
		buf_add_varint(out, line);
		taken = cursor_offset(&entry);
	}
	out->size = 0;
}

/* Entries are in the class file's order, which need not be that of their indexes. */
uint32_t hotspot_line_at(struct cursor table, uint32_t bytecode)
{
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	while (cursor_left(&table)) {
		index += (uint32_t)cursor_zigzag(&table);
		line += (uint32_t)cursor_zigzag(&table);
		if (index == bytecode)
			return line;
		if (index < bytecode && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line;
}
