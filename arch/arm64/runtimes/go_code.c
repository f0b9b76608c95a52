#include "runtimes/go/code.h"

#include "arch/arm64/encoding.h"
#include "base/text.h"
#include "bpf/runtimes/go/layout.h"

#define LDP_OFFSET 0x2a5 /* the top ten bits of `ldp xT, xU, [xN, #offset]` */

/* A global is loaded by an adrp, perhaps an add, and an ldr or an ldp. */
uint64_t go_code_find_slice(struct cursor code, uint64_t address)
{
	uint64_t previous = 0, base = 0;
	uint32_t reg = REG_SP;

	while (cursor_left(&code) >= A64_SIZE) {
		uint64_t here = address + cursor_offset(&code);
		uint32_t next = cursor_u32(&code);

		if (a64_is_adrp(next)) {
			reg = a64_rd(next);
			base = a64_adrp_page(next, here);
		} else if (!base || a64_rn(next) != reg) {
			continue;
		} else if (a64_is_add(next) && a64_rd(next) == reg) {
			base += a64_addend(next);
		} else if (next >> 22 == LDP_OFFSET) {
			return base + 8 * a64_signed(next, 15, 7);
		} else if (a64_is_ldr(next)) {
			uint64_t loaded = base + a64_ldr_offset(next);

			if (previous && (loaded == previous + 8 || previous == loaded + 8))
				return MIN(loaded, previous);
			previous = loaded;
		}
	}
	return 0;
}

int32_t go_code_find_g(UNUSED struct cursor code)
{
	return GO_G_IN_REGISTER;
}

/* The return address is at the bottom of a frame, and the caller's frame pointer is below it. */
struct unwind_rule go_rule_at_depth(const char *function, int32_t depth)
{
	struct unwind_rule rule = rule_at_depth(REG_SP, depth);

	if (text_equal(function, "runtime.asyncPreempt") ||
	    text_equal(function, "runtime.sigpanic"))
		return (struct unwind_rule){ RULE_GOROUTINE, .index = GO_INJECTED,
					     .offset = depth };
	if (depth > 0) {
		rule.ip = saved_make(SAVED_AT_SP, 0);
		rule.fp = saved_make(SAVED_AT_SP, -1);
	}
	return rule;
}

/* They have always had a frame, and most releases load the other stack's frame pointer. */
bool go_switch_keeps_link(UNUSED bool has_frame)
{
	return false;
}

/* Arguments start a word above the caller's SP, which is a word above its frame pointer. */
uint64_t go_first_argument(UNUSED uint64_t fp, uint64_t caller_fp)
{
	return caller_fp + 16;
}
