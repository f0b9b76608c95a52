#include "runtimes/v8/code.h"

#include "base/cursor.h"

#define READ_SIZE	  KIB(4)
#define MAX_CODE_BYTES	  KIB(256) /* how far back its header is sought */
#define MAX_TABLE_BYTES	  KIB(256)
#define MAX_CANDIDATES	  32
#define HEADER_ALIGNMENT  16
#define LOWEST_MAP	  (1ULL << 24)
#define USER_ADDRESS_BITS 47

/* call *N(%r13). When code is thrown away, its frames are made to return to one of these, which
 * has no position of its own. */
#define DEOPTIMIZATION_EXIT 0x55ff41

/* In a SourcePosition: 0, or one more than the index of the inlining that it lies in. */
#define INLINING_SHIFT 31
#define INLINING_MASK  0xffff

struct v8_inlining {
	uint64_t call;	 /* a SourcePosition */
	int32_t literal; /* which holds the function; negative for the outermost one, again */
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
static uint64_t position_at(struct cursor table, uint32_t flag_bits, uint64_t offset)
{
	uint64_t position = 0;

	for (uint64_t at = 0; cursor_left(&table);) {
		at += cursor_varint(&table) >> flag_bits;
		if (at > offset)
			break;
		position += cursor_zigzag(&table);
	}
	return table.failed ? 0 : position;
}

static uint64_t unwrap(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_constants *constants = &heap->file->constants;

	return constants->wrapper_type && v8_type(heap, shared) == constants->wrapper_type ?
		       v8_member(heap, shared, constants->wrapper_shared) :
		       shared;
}

static size_t follow_inlinings(struct v8_heap *heap, uint64_t data, uint64_t outermost,
			       uint64_t position, uint64_t *ret)
{
	const struct v8_constants *constants = &heap->file->constants;
	uint64_t literals = v8_element(heap, data, constants->inlined_literals);
	AUTO(buf) struct buf bytes = {};
	size_t count = 0;

	v8_add_bytes(heap, v8_element(heap, data, constants->inlined_positions), MAX_TABLE_BYTES,
		     &bytes);

	struct cursor inlinings = cursor_over(bytes.data, bytes.size);

	for (uint64_t index; (index = position >> INLINING_SHIFT & INLINING_MASK); count++) {
		struct v8_inlining inlining;

		cursor_seek(&inlinings, (index - 1) * sizeof(inlining));
		cursor_read(&inlinings, &inlining, sizeof(inlining));
		if (inlinings.failed || count == V8_MAX_INLINED)
			return 0;
		ret[count] = inlining.literal < 0 ?
				     outermost :
				     unwrap(heap, v8_element(heap, literals, inlining.literal));
		position = inlining.call;
	}
	return count;
}

static bool is_still_there(struct v8_heap *heap, const struct v8_sighting *sighting)
{
	uint64_t code[ARRAY_SIZE(sighting->code)];

	v8_read(heap, sighting->address - sizeof(*code), code, sizeof(code));
	return !heap->failed && memcmp(code, sighting->code, sizeof(code)) == 0;
}

size_t v8_code_inlined(struct v8_heap *heap, const struct v8_sighting *sighting,
		       uint64_t ret[V8_MAX_INLINED])
{
	const struct v8_constants *constants = &heap->file->constants;
	const struct v8_version *version = &heap->file->version;
	uint64_t address = sighting->address - !!sighting->is_return;
	AUTO(buf) struct buf table = {};

	if ((sighting->code[1] & 0xffffff) == DEOPTIMIZATION_EXIT)
		return 0;

	uint64_t stream = find_stream(heap, address);
	uint64_t start = stream - V8_OBJECT_TAG + constants->stream_start;
	uint64_t code =
		version->stream_code ? v8_member(heap, stream, version->stream_code) : stream;
	/* Other kinds of code have something else here, in which the function is not found. */
	uint64_t data = v8_member(heap, code, version->code_deoptimization);
	uint64_t count = v8_element(heap, data, constants->inlined_count);

	if (!count || address < start)
		return 0;

	uint64_t outermost = unwrap(heap, v8_element(heap, data, constants->inlined_into));

	if (v8_function(heap, outermost).id != sighting->function)
		return 0;
	v8_add_bytes(heap, v8_member(heap, code, version->code_positions), MAX_TABLE_BYTES, &table);

	uint64_t position = position_at(cursor_over(table.data, table.size),
					version->position_flags, address - start);

	count = follow_inlinings(heap, data, outermost, position, ret);
	return is_still_there(heap, sighting) ? count : 0;
}
