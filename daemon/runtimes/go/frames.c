#include "runtimes/go/frames.h"

#include "arch/registers.h"
#include "base/text.h"
#include "bpf/runtimes/go/layout.h"

void go_frames_list(const struct pclntab *table, described_vec *out)
{
	for (uint64_t i = 0; pclntab_has_flags(table) && i < table->count; i++) {
		struct go_function function = pclntab_function(table, i);

		if (function.origin.name)
			vec_push(out, (struct described){ function.start,
							  function.end - function.start, i, true });
	}
}

static void add_depths(struct cursor bytes, uint64_t start, uint64_t end, struct rule_rows *rows)
{
	struct pc_values depths = pc_values_over(bytes);

	for (uint64_t at = start; at < end && pc_values_next(&depths); at = start + depths.end) {
		if (depths.value < 0 || depths.value > INT32_MAX / 2)
			return;

		struct unwind_rule rule = rule_at_depth(REG_SP, depths.value);

		if (depths.value > 0)
			rule.fp = saved_at(SAVED_AT_CFA, FRAME_LINK_SLOT);
		rule.extra = saved_make(SAVED_LOST, 0);
		rule_rows_add(rows, at, &rule);
	}
}

/* Whether the depth ever changes after the first of its table's entries. */
static bool has_frame(struct cursor bytes)
{
	struct pc_values depths = pc_values_over(bytes);

	pc_values_next(&depths);
	return pc_values_next(&depths);
}

/* The rule for a function that changes stacks. */
static struct unwind_rule rule_across_stacks(const struct go_function *function)
{
	const char *name = function->origin.name;

	/* It has left the goroutine for good, which by now may be running on another thread. */
	if (text_equal(name, "runtime.mcall"))
		return (struct unwind_rule){ .kind = RULE_ROOT };
	if (text_equal(name, "runtime.morestack"))
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_MORESTACK };
	if (text_equal(name, "runtime.systemstack") && !has_frame(function->depths))
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_SYSTEMSTACK };
	if (text_equal(name, "runtime.asmcgocall") && !has_frame(function->depths))
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_ASMCGOCALL };
	return (struct unwind_rule){ .kind = RULE_OTHER_STACK };
}

void go_frames_add_rows(const struct pclntab *table, const struct described *listed, uint64_t end,
			struct rule_rows *rows)
{
	struct go_function function = pclntab_function(table, listed->at);

	if (function.flags & GO_TOP_FRAME) {
		rule_rows_add_kind(rows, function.start, RULE_ROOT);
	} else if (function.flags & GO_WRITES_SP) {
		struct unwind_rule rule = rule_across_stacks(&function);

		rule_rows_add(rows, function.start, &rule);
	} else {
		rule_rows_add_kind(rows, function.start, RULE_NONE);
		add_depths(function.depths, function.start, end, rows);
	}
}
