#include "runtimes/go/frames.h"

#include "base/text.h"
#include "bpf/runtimes/go/layout.h"
#include "runtimes/go/code.h"

void go_frames_list(const struct pclntab *table, described_vec *out)
{
	for (uint64_t i = 0; pclntab_has_flags(table) && i < table->count; i++) {
		struct go_function function = pclntab_function(table, i);

		if (function.origin.name)
			vec_push(out, (struct described){ function.start,
							  function.end - function.start, i, true });
	}
}

static void add_depths(const struct go_function *function, uint64_t end, struct rule_rows *rows)
{
	struct pc_values depths = pc_values_over(function, function->depths);
	uint64_t start = function->start;

	for (uint64_t at = start; at < end && pc_values_next(&depths); at = start + depths.end) {
		if (depths.value < 0 || depths.value > INT32_MAX / 2)
			return;

		struct unwind_rule rule = go_rule_at_depth(function->origin.name, depths.value);

		rule_rows_add(rows, at, &rule);
	}
}

/* Whether the depth ever changes after the first of its table's entries. */
static bool has_frame(const struct go_function *function)
{
	struct pc_values depths = pc_values_over(function, function->depths);

	pc_values_next(&depths);
	return pc_values_next(&depths);
}

/* The rule for a function that changes stacks. */
static struct unwind_rule rule_across_stacks(const struct go_function *function)
{
	const char *name = function->origin.name;
	bool is_linked = go_switch_keeps_link(has_frame(function));

	/* It has left the goroutine for good, which by now may be running on another thread. */
	if (text_equal(name, "runtime.mcall"))
		return (struct unwind_rule){ .kind = RULE_ROOT };
	if (text_equal(name, "runtime.morestack"))
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_MORESTACK };
	if (text_equal(name, "runtime.systemstack") && !is_linked)
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_SYSTEMSTACK };
	if (text_equal(name, "runtime.asmcgocall") && !is_linked)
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
		add_depths(&function, end, rows);
	}
}
