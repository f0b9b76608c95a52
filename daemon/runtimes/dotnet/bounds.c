#include "runtimes/dotnet/bounds.h"

#define MAX_BOUNDS	 8192
#define MAX_NIBBLES	 11	    /* of a 32-bit number */
#define HAS_TWO_TABLES	 UINT32_MAX /* a profiler has rewritten the IL */
#define PACKED_KIND_BITS 2

#define HAS_PATCHPOINTS	  1
#define HAS_RICH_INFO	  2
#define PATCHPOINT_FIELDS 24 /* from the count of locals up to a word for each */

/* An offset in IL is stored with 3 added, to make room for these. */
enum { IL_EPILOGUE, IL_PROLOGUE, IL_NONE, IL_BIAS };

struct bits {
	struct memory_window *memory;
	uint64_t address, at;
};

/* Up to 32, lowest first. */
static uint32_t take_bits(struct bits *bits, uint32_t count)
{
	uint64_t value = window_number(bits->memory, bits->address + bits->at / 8,
				       (bits->at % 8 + count + 7) / 8) >>
			 bits->at % 8;

	bits->at += count;
	return value & ((1ULL << count) - 1);
}

/* Three bits in each nibble, highest first. The fourth says that more follow. */
static uint32_t take_number(struct bits *bits)
{
	uint32_t value = 0, nibble = 8;

	for (int i = 0; i < MAX_NIBBLES && nibble & 8; i++) {
		nibble = take_bits(bits, 4);
		value = value << 3 | (nibble & 7);
	}
	return value;
}

static void skip_to_byte(struct bits *bits)
{
	bits->at += -bits->at % 8;
}

uint64_t dotnet_skip_jit_extras(struct memory_window *memory, uint32_t major, uint64_t address)
{
	uint64_t flags = window_number(memory, address++, 1);

	/* A method with a loop has these until it is optimised. */
	if (flags & HAS_PATCHPOINTS) {
		address += major < 10 ? 8 : 16;
		address += PATCHPOINT_FIELDS + 4 * window_number(memory, address, 4);
	}
	if (flags & HAS_RICH_INFO)
		address += 4 + window_number(memory, address, 4);
	return address;
}

/* The sizes of the bounds and of the variables come first. Returns that of the bounds. */
static uint32_t take_header(struct bits *bits)
{
	uint32_t size = take_number(bits), rewritten = 0, original = 0;

	if (size == HAS_TWO_TABLES) {
		rewritten = size = take_number(bits);
		original = take_number(bits);
	}
	take_number(bits);
	skip_to_byte(bits);
	bits->at += original ? 8ULL * rewritten : 0;
	return original ?: size;
}

void dotnet_read_bounds(struct memory_window *memory, uint64_t address, bool is_packed,
			struct buf *out)
{
	struct bits bits = { memory, .address = address };
	uint32_t count = take_header(&bits) ? take_number(&bits) : 0;
	uint32_t step_bits = 0, il_bits = 0;
	size_t before = out->size;

	if (is_packed && count) {
		step_bits = take_number(&bits) + 1;
		il_bits = take_number(&bits) + 1;
		skip_to_byte(&bits);
	}
	if (count > MAX_BOUNDS || step_bits > 32 || il_bits > 32)
		return;
	for (; count && !memory->failed; count--) {
		if (is_packed)
			take_bits(&bits, PACKED_KIND_BITS);
		buf_add_varint(out, is_packed ? take_bits(&bits, step_bits) : take_number(&bits));
		buf_add_varint(out, is_packed ? take_bits(&bits, il_bits) : take_number(&bits));
		if (!is_packed)
			take_number(&bits);
	}
	if (memory->failed)
		out->size = before;
}

/* The JIT marks a block that it made itself, such as one for an inlined call, as coming from no IL,
 * and leaves the rest of the statement under that mark. So such code continues the statement before
 * it, unless it lies beyond a return, where rare blocks from anywhere are put. */
uint32_t dotnet_il_at(struct cursor bounds, uint32_t offset)
{
	uint32_t found = DOTNET_NO_IL;
	uint64_t start = 0;
	bool has_returned = false;

	while (cursor_left(&bounds) && (start += cursor_varint(&bounds)) <= offset) {
		uint64_t il = cursor_varint(&bounds);

		if (il >= IL_BIAS)
			found = il - IL_BIAS;
		else if (il == IL_PROLOGUE)
			found = start ? DOTNET_NO_IL : 0;
		else if (il == IL_NONE && has_returned)
			found = DOTNET_NO_IL;
		has_returned = il == IL_EPILOGUE;
	}
	return found;
}
