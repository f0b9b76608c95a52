/* Makes distinct stacks: descend(PATH, DEPTH) reaches LEAF() through DEPTH frames, which spell the
 * bits of PATH. Each frame holds FRAME_BYTES of locals. */
#pragma once

#include "self_timing.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 1
#endif

static void left(uint64_t path, int depth);
static void right(uint64_t path, int depth);

static inline __attribute__((always_inline)) void descend(uint64_t path, int depth)
{
	volatile char locals[FRAME_BYTES];

	locals[0] = 0;
	if (!depth)
		LEAF();
	else if (path & 1)
		left(path >> 1, depth - 1);
	else
		right(path >> 1, depth - 1);
}

static FRAME void left(uint64_t path, int depth)
{
	descend(path, depth);
}

static FRAME void right(uint64_t path, int depth)
{
	descend(path, depth);
}
