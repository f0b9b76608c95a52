#include "runtimes/go/frames.h"

#include "arch/registers.h"
#include "base/text.h"

void go_frames_list(const struct pclntab *table, described_vec *out)
{
	for (uint64_t i = 0; pclntab_has_flags(table) && i < table->count; i++) {
		struct go_function function = pclntab_function(table, i);

		if (function.origin.name)
			vec_push(out, (struct described){ function.start,
							  function.end - function.start, i, true });
	}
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

/* The rule for a function that changes stacks, whose depths say nothing. */
static enum rule_kind rule_across_stacks(const char *name)
{
	/* It has left the goroutine for good, which by now may be running on another thread. */
	if (text_equal(name, "runtime.mcall"))
		return RULE_ROOT;
	return text_equal(name, "runtime.morestack") ? RULE_GOROUTINE : RULE_OTHER_STACK;
}

void go_frames_add_rows(const struct pclntab *table, const struct described *listed, uint64_t end,
			struct rule_rows *rows)
{
	struct go_function function = pclntab_function(table, listed->at);

	if (function.flags & GO_TOP_FRAME) {
		rule_rows_add_kind(rows, function.start, RULE_ROOT);
	} else if (function.flags & GO_WRITES_SP) {
		rule_rows_add_kind(rows, function.start, rule_across_stacks(function.origin.name));
	} else {
		rule_rows_add_kind(rows, function.start, RULE_NONE);
		add_depths(function.depths, function.start, end, rows);
	}
}
