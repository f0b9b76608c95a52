/* Walks the frames of a virtual thread that is off its carrier. They lie in *chunks*, which are
 * objects in the heap, as they lay on the carrier's stack, but with an interpreted frame's pointers
 * turned into distances. HotSpot's own walk is in stackChunkFrameStream.inline.hpp. */
#pragma once

#include "base/map.h"
#include "runtimes/hotspot/heap.h"
#include "runtimes/task_reader.h"

#define CHUNK_MAX_WORDS 4096 /* the innermost part, if a chunk is larger */

struct known_frame {
	__u64 words[2];
	uint32_t count;
	uint32_t size; /* of a compiled one, in words */
};

/* All zeroes is a new one. */
struct chunk_walker {
	uint64_t stack_offset; /* of the frames, in a chunk */

	/* Code may come to take the place of other code, so the user clears these now and then. */
	struct map frame_index;
	VEC(struct known_frame) frames;

	/* The chunk that was read last, from its top frame's saved pointer on. */
	VEC(uint64_t) words;
};

/* Adds the chunk's frames to the task, and sets its `end`. False if it is no sound chunk. */
bool chunk_walk(struct chunk_walker *walker, struct java_heap *heap,
		struct runtime_process *process, uint64_t chunk, struct parked_task *task);

/* The result is as a new one. */
void chunk_walker_free(struct chunk_walker *walker);
