/* Reads Go's machine code. Each processor's folder in arch/ provides these. */
#pragma once

#include "base/cursor.h"
#include "binary/rule_rows.h"

/* The address of the first global slice whose pointer and length the code loads, or 0. The code's
 * first byte is at `address`. */
uint64_t go_code_find_slice(struct cursor code, uint64_t address);

/* Where runtime.stackcheck, whose code this is, finds the running `g`: its offset from the thread
 * pointer. 0 if the code does not say. */
int32_t go_code_find_g(struct cursor code);

#define GO_G_IN_REGISTER 1 /* what that gives where Go has no use for a thread pointer */

/* The rule for a place at which a function has moved SP down by `depth`. */
struct unwind_rule go_rule_at_depth(const char *function, int32_t depth);

/* Whether the frame pointer leads back from systemstack or asmcgocall to the goroutine's stack. */
bool go_switch_keeps_link(bool has_frame);

/* The address of the room that a function's caller keeps for its first argument. */
uint64_t go_first_argument(uint64_t fp, uint64_t caller_fp);
