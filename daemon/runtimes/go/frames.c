/* The layouts are those of pcHeader and _func in Go's runtime/symtab.go and runtime2.go. */
#include "runtimes/go/frames.h"

#include "arch/registers.h"
#include "base/text.h"

/* The magic number, padding, the size of the smallest instruction, and that of a pointer. */
#define HEADER_1_18 0x08010000fffffff0ULL
#define HEADER_1_20 0x08010000fffffff1ULL

#define FUNCTION_NAME_AT   4
#define FUNCTION_DEPTHS_AT 16
#define FLAG_TOP_FRAME	   1
#define FLAG_WRITES_SP	   2

#define MAX_NAME 32 /* of those that matter here */

static struct cursor from_offset(struct cursor table, uint64_t offset)
{
	cursor_seek(&table, offset);
	return cursor_slice(&table, cursor_left(&table));
}

static bool read_header(struct go_frames *go, struct cursor table, uint64_t text)
{
	struct cursor header = table;
	uint64_t version = cursor_u64(&header);

	if (version != HEADER_1_18 && version != HEADER_1_20)
		return false;
	go->flags_at = version == HEADER_1_18 ? 37 : 41;
	go->count = cursor_u64(&header);
	cursor_take(&header, 8);
	/* Zero where the loader is to fill it in. */
	go->text = cursor_u64(&header) ?: text;
	go->names = from_offset(table, cursor_u64(&header));
	cursor_take(&header, 16);
	go->values = from_offset(table, cursor_u64(&header));
	go->functions = from_offset(table, cursor_u64(&header));
	return !header.failed && go->count && go->count < cursor_left(&go->functions) / 8;
}

bool go_frames_open(struct go_frames *go, struct cursor data, uint64_t text)
{
	for (; cursor_left(&data); cursor_take(&data, 8)) {
		if (read_header(go, from_offset(data, cursor_offset(&data)), text))
			return true;
	}
	return false;
}

void go_frames_list(const struct go_frames *go, described_vec *out)
{
	struct cursor list = go->functions;
	uint32_t start = cursor_u32(&list);

	for (uint64_t i = 0; i < go->count; i++) {
		uint32_t at = cursor_u32(&list);
		uint32_t next = cursor_u32(&list);

		if (next > start)
			vec_push(out,
				 (struct described){ go->text + start, next - start, at, true });
		start = next;
	}
}

static uint32_t field(const struct go_frames *go, const struct described *function, size_t at)
{
	struct cursor record = from_offset(go->functions, function->at + at);

	return cursor_u32(&record);
}

/* These leave the goroutine for good: by the time of a sample it may be running elsewhere. */
static bool abandons_goroutine(const struct go_frames *go, const struct described *function)
{
	struct cursor rest = from_offset(go->names, field(go, function, FUNCTION_NAME_AT));
	struct cursor start = cursor_slice(&rest, MIN(cursor_left(&rest), MAX_NAME));
	const char *name = cursor_string(&start);

	return text_equal(name, "runtime.mcall") || text_equal(name, "runtime.morestack");
}

static void add_depths(struct cursor values, uint64_t start, uint64_t end, struct rule_rows *rows)
{
	int64_t depth = -1;

	for (uint64_t at = start; at < end;) {
		int32_t change = (int32_t)cursor_zigzag(&values);
		uint32_t length = cursor_varint(&values);

		depth += change;
		if ((!change && at > start) || !length || depth < 0 || depth > INT32_MAX / 2)
			return;

		struct unwind_rule rule = rule_at_depth(REG_SP, depth);

		if (depth > 0)
			rule.fp = saved_at(SAVED_AT_CFA, FRAME_LINK_SLOT);
		rule.extra = saved_make(SAVED_LOST, 0);
		rule_rows_add(rows, at, &rule);
		at += length;
	}
}

void go_frames_add_rows(const struct go_frames *go, const struct described *function, uint64_t end,
			struct rule_rows *rows)
{
	uint8_t flags = field(go, function, go->flags_at);
	uint32_t depths_at = field(go, function, FUNCTION_DEPTHS_AT);

	if (flags & FLAG_TOP_FRAME ||
	    (flags & FLAG_WRITES_SP && abandons_goroutine(go, function))) {
		rule_rows_add_kind(rows, function->start, RULE_ROOT);
	} else if (flags & FLAG_WRITES_SP) {
		rule_rows_add_kind(rows, function->start, RULE_OTHER_STACK);
	} else {
		rule_rows_add_kind(rows, function->start, RULE_NONE);
		if (depths_at)
			add_depths(from_offset(go->values, depths_at), function->start, end, rows);
	}
}
