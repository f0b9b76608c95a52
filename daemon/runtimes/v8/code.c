#include "runtimes/v8/code.h"

#include "arch/registers.h"
#include "base/cursor.h"
#include "runtimes/v8/maglev.h"
#include MACHINE_RUNTIME(v8_code.h)

#define READ_SIZE	 KIB(4)
#define MAX_CODE_BYTES	 KIB(256) /* how far back its header is sought */
#define MAX_CANDIDATES	 32
#define HEADER_ALIGNMENT 16
#define LOWEST_MAP	 (1ULL << 24)

#define STREAM_RELOCATIONS 16
#define PREFIXES	   4 /* the first opcodes, which widen the next one's operands */

struct v8_inlining {
	uint64_t call;	 /* a SourcePosition */
	int32_t literal; /* which holds the function; negative for the outermost one, again */
};

struct found_code {
	uint64_t stream, code;
	uint64_t data;	  /* for deoptimisation; in baseline code, the bytecodes */
	struct buf table; /* of positions; in baseline code, of lengths */
	uint64_t start;	  /* of its instructions */
	uint32_t offset;  /* from there */
};

/* Machine code lies in the object that describes it, and only that object starts with a pointer to
 * the map of such objects. Gives it, or 0. */
static uint64_t find_stream(struct v8_heap *heap, uint64_t address)
{
	const struct v8_constants *constants = &heap->file->constants;
	uint32_t wanted = constants->stream_type ?: constants->code_type;
	uint64_t words[READ_SIZE / sizeof(uint64_t)];
	int candidates = 0;

	for (uint64_t end = address; address - end < MAX_CODE_BYTES && !heap->failed;) {
		uint64_t start = (end - 1) & ~(READ_SIZE - 1);

		v8_read(heap, start, words, sizeof(words));
		for (uint64_t slot = (end - 1 - start) / HEADER_ALIGNMENT + 1; slot-- > 0;) {
			uint64_t at = start + slot * HEADER_ALIGNMENT;
			uint64_t map = words[(at - start) / sizeof(*words)];

			if (map % sizeof(map) != V8_OBJECT_TAG || map < LOWEST_MAP ||
			    map >> USER_ADDRESS_BITS)
				continue;
			if (v8_map_type(heap, map) == wanted)
				return at + V8_OBJECT_TAG;
			if (++candidates == MAX_CANDIDATES)
				return 0;
		}
		end = start;
	}
	return 0;
}

/* The table is pairs of differences, in offset and in position. The first has flags below it. */
uint64_t v8_position_at(struct cursor table, uint32_t flag_bits, int64_t offset)
{
	uint64_t position = 0;

	for (int64_t at = -1; cursor_left(&table);) {
		at += (uint32_t)(cursor_varint(&table) >> flag_bits);
		if (at > offset)
			break;
		position += cursor_zigzag(&table);
	}
	return table.failed ? 0 : position;
}

/* Baseline code's table has the length of its prologue, and then of each bytecode's instructions.
 */
static int32_t find_bytecode(struct v8_heap *heap, uint64_t array, struct cursor lengths,
			     uint64_t offset)
{
	const struct v8_file *file = heap->file;
	uint64_t end = cursor_varint(&lengths);
	size_t size = MIN(v8_array_length(heap, array), V8_MAX_TABLE_BYTES);
	AUTO_FREE uint8_t *bytecodes = xcalloc(1, size + 1);

	if (offset < end)
		return -1;
	v8_read(heap, array - V8_OBJECT_TAG + file->constants.bytecode_data, bytecodes, size);
	for (size_t at = 0, step = 1; at < size && step && cursor_left(&lengths); at += step) {
		uint8_t opcode = bytecodes[at];

		end += cursor_varint(&lengths);
		if (offset < end)
			return (int32_t)at;
		step = opcode < PREFIXES ?
			       1 + file->bytecode_sizes[1 + opcode % 2][bytecodes[at + 1]] :
			       file->bytecode_sizes[0][opcode];
	}
	return V8_NO_BYTECODE;
}

static uint64_t unwrap(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_constants *constants = &heap->file->constants;

	return constants->wrapper_type && v8_type(heap, shared) == constants->wrapper_type ?
		       v8_member(heap, shared, constants->wrapper_shared) :
		       shared;
}

/* The SourcePosition in each function, from the outermost to the one that has `position`. */
struct position_chain {
	size_t count;
	uint64_t positions[V8_MAX_LEVELS];
	int32_t literals[V8_MAX_LEVELS];
};

static struct position_chain follow_inlinings(struct cursor inlinings, uint64_t position)
{
	struct position_chain inwards = {}, outwards = {};

	do {
		struct v8_inlining inlining = { .literal = -1 };
		uint16_t index = v8_inlining_of(position);

		if (index) {
			cursor_seek(&inlinings, (index - 1) * sizeof(inlining));
			cursor_read(&inlinings, &inlining, sizeof(inlining));
		}
		if (inlinings.failed || outwards.count == V8_MAX_LEVELS)
			return (struct position_chain){ .count = 1, .literals = { -1 } };
		outwards.positions[outwards.count] = position;
		outwards.literals[outwards.count++] = inlining.literal;
		position = inlining.call;
	} while (v8_inlining_of(outwards.positions[outwards.count - 1]));
	for (; inwards.count < outwards.count; inwards.count++) {
		inwards.positions[inwards.count] =
			outwards.positions[outwards.count - 1 - inwards.count];
		inwards.literals[inwards.count] =
			outwards.literals[outwards.count - 1 - inwards.count];
	}
	return inwards;
}

/* Code between two positions is in the inlined functions that both are in. */
static void add_levels(struct v8_heap *heap, uint64_t data, uint64_t outermost,
		       const uint64_t positions[2], struct v8_code_site *ret)
{
	const struct v8_constants *constants = &heap->file->constants;
	AUTO(buf) struct buf bytes = {};
	uint64_t literals = 0;

	if (v8_inlining_of(positions[0]) || v8_inlining_of(positions[1])) {
		literals = v8_element(heap, data, constants->inlined_literals);
		v8_add_bytes(heap, v8_element(heap, data, constants->inlined_positions),
			     V8_MAX_TABLE_BYTES, &bytes);
	}

	struct cursor inlinings = cursor_over(bytes.data, bytes.size);
	struct position_chain before = follow_inlinings(inlinings, positions[0]);
	struct position_chain after = follow_inlinings(inlinings, positions[1]);

	for (size_t i = 0;
	     i < MIN(before.count, after.count) &&
	     v8_inlining_of(before.positions[i]) == v8_inlining_of(after.positions[i]);
	     i++) {
		ret->levels[i].shared =
			after.literals[i] < 0 ?
				outermost :
				unwrap(heap, v8_element(heap, literals, after.literals[i]));
		ret->levels[i].position = v8_script_offset(after.positions[i]);
		ret->count++;
	}
}

static bool is_still_there(struct v8_heap *heap, const struct v8_sighting *sighting)
{
	uint64_t code[ARRAY_SIZE(sighting->code)];

	v8_read(heap, sighting->address - sizeof(*code), code, sizeof(code));
	return !heap->failed && memcmp(code, sighting->code, sizeof(code)) == 0;
}

/* A leaf's address is of the instruction after the one that took the time. So, as in V8's own
 * profiler, a position counts only once its first instruction has been passed. */
static void find_positions(struct v8_heap *heap, const struct found_code *found, bool is_call,
			   uint64_t ret[2])
{
	const struct v8_constants *constants = &heap->file->constants;
	const struct v8_version *version = &heap->file->version;

	if (found->table.size || !version->maglev_has_exits_only) {
		ret[0] = ret[1] =
			v8_position_at(cursor_over(found->table.data, found->table.size),
				       version->position_flags, (int64_t)found->offset - 1);
		return;
	}

	/* The offset of the first exit comes just after the inlinings. */
	struct maglev_code maglev = {
		.start = found->start,
		.exits =
			v8_integer(v8_element(heap, found->data, constants->inlined_positions + 1)),
		.size = v8_member(heap, found->code, constants->code_size),
		.relocations = v8_member(heap, found->stream, STREAM_RELOCATIONS),
	};

	maglev_find_positions(heap, &maglev, found->offset, is_call, ret);
}

static bool read_site(struct v8_heap *heap, const struct v8_sighting *sighting,
		      const struct found_code *found, struct v8_code_site *ret)
{
	const struct v8_constants *constants = &heap->file->constants;
	uint32_t type = v8_type(heap, found->data);
	uint64_t positions[2];

	if (type == constants->bytecode_type || type == constants->interpreter_data_type) {
		struct v8_function function = v8_function(heap, sighting->shared);

		ret->bytecode = find_bytecode(heap, v8_bytecodes(heap, &function),
					      cursor_over(found->table.data, found->table.size),
					      found->offset);
		return function.id == sighting->function &&
		       v8_member(heap, function.data, heap->file->version.code_deoptimization) ==
			       found->data;
	}

	/* Other kinds of code have something else here, in which the function is not found. */
	uint64_t outermost = unwrap(heap, v8_element(heap, found->data, constants->inlined_into));

	if (v8_function(heap, outermost).id != sighting->function)
		return false;
	find_positions(heap, found, sighting->is_return, positions);
	add_levels(heap, found->data, outermost, positions, ret);
	return true;
}

bool v8_code_read_site(struct v8_heap *heap, const struct v8_sighting *sighting,
		       struct v8_code_site *ret)
{
	const struct v8_version *version = &heap->file->version;
	uint64_t address = sighting->address - !!sighting->is_return;
	struct found_code found = {};

	ret->bytecode = V8_NO_BYTECODE;
	ret->count = 0;
	/* An exit has no position of its own. */
	if (v8_is_at_exit(sighting->code))
		return true;
	found.stream = find_stream(heap, address);
	found.start = found.stream - V8_OBJECT_TAG + heap->file->constants.stream_start;
	found.code = version->stream_code ? v8_member(heap, found.stream, version->stream_code) :
					    found.stream;
	found.data = v8_member(heap, found.code, version->code_deoptimization);
	found.offset = address - found.start;
	v8_add_bytes(heap, v8_member(heap, found.code, version->code_positions), V8_MAX_TABLE_BYTES,
		     &found.table);

	bool is_read = address >= found.start && read_site(heap, sighting, &found, ret);

	buf_free(&found.table);
	return is_read && is_still_there(heap, sighting);
}
