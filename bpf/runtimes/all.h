/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Hands a frame to the runtime that its process runs. bpf/unwind/runtime.h says how to add one. */
#pragma once

#include "bpf/runtimes/ids.h"
#include "bpf/unwind/runtime.h"

static __always_inline int runtime_step(struct unwind_walk *walk __attribute__((unused)),
					struct runtime_description *process)
{
	switch (process->runtime) {
	default:
		return RUNTIME_PASS;
	}
}
