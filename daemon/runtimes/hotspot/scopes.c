#include "runtimes/hotspot/scopes.h"

#include "arch/machine.h"
#include "runtimes/hotspot/coded.h"
#include MACHINE_RUNTIME(hotspot_frame.h)

#define PC_WINDOW     4096 /* so few bytes of a table are read at once */
#define SCOPE_WINDOW  1024
#define SCOPE_NUMBERS 6
#define SCOPE_SIZE    (SCOPE_NUMBERS * HOTSPOT_MAX_CODED)

/* A PcDesc. It is at the end of a call, and at the start of a poll. */
struct point {
	int32_t offset;
	uint32_t scope; /* 0 for none */
};

struct scope_reader {
	struct hotspot_vm *vm;
	const struct nmethod_tables *tables;
	uint64_t start, size; /* of the part of the scopes that has been read */
	uint8_t window[SCOPE_WINDOW];
};

/* Gives the last point up to the offset, and the first one after it. */
static void find_points(struct hotspot_vm *vm, const struct nmethod_tables *at, int64_t offset,
			struct point ret[2])
{
	uint64_t step = vm->facts[VM_SIZEOF_PC];
	uint64_t low = 0, high = at->pcs_end > at->pcs ? (at->pcs_end - at->pcs) / step : 0;
	uint8_t window[PC_WINDOW];

	while ((high - low) * step > PC_WINDOW && high - low > 2) {
		uint64_t middle = low + (high - low) / 2;

		if ((int32_t)hotspot_member(vm, at->pcs + middle * step, VM_PC_OFFSET, 4) > offset)
			high = middle + 1;
		else
			low = middle;
	}

	size_t size = MIN((high - low) * step, PC_WINDOW);

	ret[0] = ret[1] = (struct point){};
	hotspot_read(vm, at->pcs + low * step, window, size);
	for (size_t pc = 0; pc < size && ret[1].offset <= offset; pc += step) {
		struct point point = {
			(int32_t)hotspot_number_in(window, size, pc + vm->facts[VM_PC_OFFSET], 4),
			hotspot_number_in(window, size, pc + vm->facts[VM_PC_SCOPE], 4),
		};

		ret[point.offset > offset] = point;
	}
}

/* A scope's callers lie before it, and as a rule close by. */
static struct cursor read_scope(struct scope_reader *reader, uint64_t scope)
{
	if (scope < reader->start || scope + SCOPE_SIZE > reader->start + reader->size) {
		reader->size = MIN(scope + SCOPE_SIZE, SCOPE_WINDOW);
		reader->start = scope + SCOPE_SIZE - reader->size;
		hotspot_read(reader->vm, reader->tables->scopes + reader->start, reader->window,
			     reader->size);
	}
	return cursor_over(reader->window + (scope - reader->start), SCOPE_SIZE);
}

/* A scope is its caller's offset, its method's place in the metadata (from 1), its bytecode (from
 * 1, or 0 at its entry), and the offsets of three lists of values. Leaves the places in `method`.
 * Returns whether any list is there, as it is at a safepoint. */
static bool follow_scopes(struct scope_reader *reader, uint32_t scope, struct hotspot_scopes *ret)
{
	struct hotspot_scope *next = ret->items + HOTSPOT_MAX_INLINED;
	bool has_values = false;

	while (scope && next > ret->items) {
		struct cursor bytes = read_scope(reader, scope);
		uint32_t numbers[SCOPE_NUMBERS];

		for (size_t i = 0; i < SCOPE_NUMBERS; i++)
			numbers[i] = hotspot_take_coded(reader->vm, &bytes);
		scope = numbers[0];
		*--next = (struct hotspot_scope){ numbers[1], numbers[2] ? numbers[2] - 1 : 0 };
		has_values |= numbers[3] || numbers[4] || numbers[5];
		reader->vm->failed |= !next->method;
	}
	reader->vm->failed |= scope != 0;
	ret->count = ret->items + HOTSPOT_MAX_INLINED - next;
	memmove(ret->items, next, ret->count * sizeof(*next));
	ret->since = ret->count ? ret->items[ret->count - 1].bytecode : 0;
	return has_values;
}

static bool is_poll(const struct scope_reader *reader, struct point point)
{
	return point.scope &&
	       hotspot_is_poll(hotspot_number(reader->vm, reader->tables->code + point.offset, 4));
}

/* Code between two points is in the calls that both are in. It may be in others below those, which
 * were inlined and left no point, so their time is the innermost sure method's own. */
static void keep_common(struct hotspot_scopes *scopes, const struct hotspot_scopes *earlier)
{
	size_t last = 0;

	while (last + 1 < MIN(scopes->count, earlier->count) &&
	       scopes->items[last].bytecode == earlier->items[last].bytecode &&
	       scopes->items[last + 1].method == earlier->items[last + 1].method)
		last++;
	scopes->count = last + 1;
	scopes->since = earlier->count ? earlier->items[last].bytecode : 0;
}

/* Time that is spent next to a poll is its loop's. */
static void choose_scopes(struct scope_reader *reader, int64_t offset, struct hotspot_scopes *ret)
{
	struct hotspot_scopes earlier;
	struct point points[2];

	find_points(reader->vm, reader->tables, offset, points);

	/* With -XX:+DebugNonSafepoints, points with no values cover all the code before them. */
	bool is_exact = !follow_scopes(reader, points[1].scope, ret) && ret->count;

	if (is_exact || (ret->count && points[1].offset - offset <= HOTSPOT_CALL_SIZE) ||
	    is_poll(reader, points[1]))
		return;
	is_exact = !follow_scopes(reader, points[0].scope, &earlier) && earlier.count;
	if (is_exact)
		return;
	if (is_poll(reader, points[0]))
		*ret = earlier;
	else if (ret->count)
		keep_common(ret, &earlier);
}

bool hotspot_read_scopes(struct hotspot_vm *vm, const struct nmethod_tables *tables,
			 uint64_t address, struct hotspot_scopes *ret)
{
	struct scope_reader reader = { vm, .tables = tables };

	choose_scopes(&reader, (int64_t)(address - tables->code), ret);
	for (size_t i = 0; i < ret->count; i++)
		ret->items[i].method =
			hotspot_number(vm, tables->metadata + 8 * (ret->items[i].method - 1), 8);
	return !vm->failed;
}
