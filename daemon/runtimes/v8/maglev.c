#include "runtimes/v8/maglev.h"

#include "arch/machine.h"
#include MACHINE_RUNTIME(v8_code.h)

#define REACH		256 /* how far from the instruction checks are sought */
#define MAX_SAFEPOINTS	KIB(64)
#define SAFEPOINTS_HEAD 16
#define EXIT_RECORD	21

/* A call's return address, or a check's jump. */
struct maglev_point {
	int64_t offset; /* negative if there is none */
	uint32_t exit;
};

struct maglev_search {
	int64_t offset;
	struct maglev_point before, after;
};

static void offer(struct maglev_search *search, struct maglev_point point)
{
	if (point.offset <= search->offset && point.offset > search->before.offset)
		search->before = point;
	if (point.offset > search->offset &&
	    (search->after.offset < 0 || point.offset < search->after.offset))
		search->after = point;
}

static uint32_t take_number(struct cursor *bytes, uint32_t size)
{
	uint32_t number = 0;

	cursor_read(bytes, &number, MIN(size, sizeof(number)));
	return number;
}

/* The table of safepoints follows the instructions. Its head has their number, and the sizes of the
 * parts of each: its offset, its exit plus 1, that exit's offset, a byte, and its registers. */
static void offer_calls(struct v8_heap *heap, const struct maglev_code *code,
			struct maglev_search *search)
{
	uint32_t head[SAFEPOINTS_HEAD / sizeof(uint32_t)];

	v8_read(heap, code->start + code->size, head, sizeof(head));

	uint32_t registers = head[2] >> 1 & 7, offsets = head[2] >> 4 & 7, exits = head[2] >> 7 & 7;
	uint64_t size = head[1] * (2ULL * offsets + exits + 1 + registers);

	if (!(head[2] & 1) || !size || size > MAX_SAFEPOINTS)
		return;

	AUTO_FREE void *bytes = xmalloc(size);
	struct cursor table = cursor_over(bytes, size);

	v8_read(heap, code->start + code->size + sizeof(head), bytes, size);
	while (cursor_left(&table)) {
		uint32_t offset = take_number(&table, offsets), exit = take_number(&table, exits);

		cursor_take(&table, offsets + 1 + registers);
		if (exit)
			offer(search, (struct maglev_point){ offset, exit - 1 });
	}
}

/* Any bytes may look like a jump, but hardly any like one to an exit. In a loop, a point that is
 * outside it says nothing. */
static void offer_checks(struct v8_heap *heap, const struct maglev_code *code,
			 struct maglev_search *search)
{
	int64_t from = roundup(MAX(search->offset - REACH, 0), V8_CODE_ALIGNMENT),
		to = MIN(search->offset + REACH, code->exits);
	int64_t loop_start = -1, loop_end = INT64_MAX;
	uint8_t bytes[2 * REACH + V8_MAX_JUMP] = {};

	v8_read(heap, code->start + from, bytes, to - from);
	for (int64_t at = from; at < to; at += V8_CODE_ALIGNMENT) {
		struct v8_jump jump = v8_read_jump(bytes + (at - from));
		int64_t end = at + jump.size, target = end + jump.distance;

		if (jump.size && target >= code->exits && target < code->size &&
		    (target - code->exits) % V8_EXIT_SIZE == 0)
			offer(search,
			      (struct maglev_point){ end, (target - code->exits) / V8_EXIT_SIZE });
		if (jump.is_certain && end > search->offset && target >= 0 &&
		    target <= search->offset && loop_start < 0) {
			loop_start = target;
			loop_end = end;
		}
	}

	bool before_is_in = search->before.offset > loop_start;
	bool after_is_in = search->after.offset >= 0 && search->after.offset <= loop_end;

	if (loop_start >= 0 && before_is_in && !after_is_in)
		search->after = search->before;
	else if (loop_start >= 0 && after_is_in && !before_is_in)
		search->before = search->after;
}

/* Relocations are written backwards, so the array starts with the last exit's. Read backwards, each
 * exit has four, with modes that follow one another: its offset in the script, its inlining, its
 * reason and its number. Each is a byte of mode, a byte of distance, and the value. */
static bool read_exit(struct v8_heap *heap, const struct maglev_code *code, uint64_t from_last,
		      uint32_t *number, uint64_t *position)
{
	uint8_t record[EXIT_RECORD];
	struct {
		uint8_t mode, distance;
		uint32_t value;
	} __attribute__((packed)) offset, inlining, last;

	v8_read(heap,
		code->relocations - V8_OBJECT_TAG + heap->file->constants.array_data +
			from_last * EXIT_RECORD,
		record, sizeof(record));
	for (size_t i = 0; i < sizeof(offset); i++) {
		((uint8_t *)&offset)[i] = record[EXIT_RECORD - 1 - i];
		((uint8_t *)&inlining)[i] = record[EXIT_RECORD - 1 - sizeof(offset) - i];
		((uint8_t *)&last)[i] = record[sizeof(last) - 1 - i];
	}
	*number = last.value;
	*position = v8_source_position(offset.value + 1, inlining.value + 1);
	return inlining.mode == offset.mode + 4 && last.mode == offset.mode + 12;
}

static uint64_t position_of(struct v8_heap *heap, const struct maglev_code *code,
			    struct maglev_point point)
{
	uint32_t last = (code->size - code->exits) / V8_EXIT_SIZE - 1, number;
	uint64_t position;

	return point.offset >= 0 && point.exit <= last &&
			       read_exit(heap, code, last - point.exit, &number, &position) &&
			       number == point.exit ?
		       position :
		       0;
}

void maglev_find_positions(struct v8_heap *heap, const struct maglev_code *code, uint32_t offset,
			   bool is_call, uint64_t ret[2])
{
	struct maglev_search search = { offset, { .offset = -1 }, { .offset = -1 } };

	ret[0] = ret[1] = 0;
	if (offset >= code->exits || code->exits >= code->size)
		return;
	offer_calls(heap, code, &search);
	if (is_call && search.after.offset == offset + 1LL)
		search.before = search.after;
	else
		offer_checks(heap, code, &search);
	ret[1] = position_of(heap, code, search.after);
	ret[0] = search.before.offset == search.after.offset ?
			 ret[1] :
			 position_of(heap, code, search.before);
}
