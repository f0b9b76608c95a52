/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of the code that YJIT and ZJIT generate, which here always keeps a frame pointer. */
#pragma once

#include "bpf/runtimes/ruby/thread.h"

static __always_inline int ruby_step_generated(struct unwind_walk *walk,
					       const struct ruby_description *ruby
					       __attribute__((unused)))
{
	return step_by_frame_pointer(walk, 1) == STACK_GOES_ON ? STACK_GOES_ON : RUNTIME_PASS;
}
