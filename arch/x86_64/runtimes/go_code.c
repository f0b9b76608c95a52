#include "runtimes/go/code.h"

#include "arch/registers.h"
#include "base/text.h"

#define LOAD_SIZE 7

/* The address that `mov OFFSET(%rip), %REGISTER` loads from, if that is at the cursor; else 0. */
static uint64_t loaded_address(struct cursor code, uint64_t address)
{
	uint8_t prefix = cursor_u8(&code), opcode = cursor_u8(&code), operands = cursor_u8(&code);
	int32_t offset = (int32_t)cursor_u32(&code);

	if ((prefix & 0xfb) != 0x48 || opcode != 0x8b || (operands & 0xc7) != 0x05 || code.failed)
		return 0;
	return address + cursor_offset(&code) + offset;
}

uint64_t go_code_find_slice(struct cursor code, uint64_t address)
{
	uint64_t previous = 0;

	for (; cursor_left(&code) >= LOAD_SIZE; cursor_u8(&code)) {
		uint64_t loaded = loaded_address(code, address);

		if (loaded && previous && (loaded == previous + 8 || previous == loaded + 8))
			return MIN(loaded, previous);
		previous = loaded ?: previous;
	}
	return 0;
}

/* It starts with `mov %fs:OFFSET, %rax`, or if position-independent with `mov $OFFSET, %rcx`. */
int32_t go_code_find_g(struct cursor code)
{
	static const char *const starts[] = { "\x64\x48\x8b\x04\x25", "\x48\xc7\xc1" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct cursor rest = code;
		const void *start = cursor_take(&rest, strlen(starts[i]));

		if (start && memcmp(start, starts[i], strlen(starts[i])) == 0)
			return (int32_t)cursor_u32(&rest);
	}
	return 0;
}

struct unwind_rule go_rule_at_depth(const char *function, int32_t depth)
{
	struct unwind_rule rule = rule_at_depth(REG_SP, depth);

	if (depth > 0)
		rule.fp = saved_at(SAVED_AT_CFA, FRAME_LINK_SLOT);
	rule.extra = saved_make(SAVED_LOST, 0);
	if (text_equal(function, "runtime.asyncPreempt") ||
	    text_equal(function, "runtime.sigpanic"))
		rule.index = RULE_INJECTED;
	return rule;
}

/* They have had a frame since Go 1.21. */
bool go_switch_keeps_link(bool has_frame)
{
	return has_frame;
}

uint64_t go_first_argument(uint64_t fp, UNUSED uint64_t caller_fp)
{
	return fp - FRAME_LINK_SLOT;
}
