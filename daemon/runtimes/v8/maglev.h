/* Positions in the code of Node 24's Maglev, which keeps no table of them.
 *
 * It does keep the position of each exit, by which the code gives up and goes back to the
 * interpreter. Every call has an exit, and every check jumps to one. */
#pragma once

#include "runtimes/v8/heap.h"

struct maglev_code {
	uint64_t start;	      /* the address of its instructions */
	uint32_t exits, size; /* the offsets of the first exit, and of its end */
	uint64_t relocations; /* an array of bytes */
};

/* Gives the SourcePositions of the calls or checks just before and just after an offset, which the
 * instruction there lies between. At a call, both are the call's. One that is not known is 0. */
void maglev_find_positions(struct v8_heap *heap, const struct maglev_code *code, uint32_t offset,
			   bool is_call, uint64_t ret[2]);
