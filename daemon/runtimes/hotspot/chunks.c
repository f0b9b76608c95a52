#include "runtimes/hotspot/chunks.h"

#include "arch/machine.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/hotspot/nmethod.h"
#include MACHINE_RUNTIME(hotspot_frame.h)

#define LINK_WORDS \
	2 /* below each frame are its pointer and its address, as its callee saved them */
#define MAX_FRAMES 8192
#define WORD	   ((int64_t)sizeof(uint64_t))

/* Places count words in the walker's copy. */
struct chunk_position {
	int64_t sp, end;
	int64_t own_sp; /* of a compiled frame, before an interpreted callee made room below it */
	bool failed;
};

static uint64_t word_at(const struct chunk_walker *walker, struct chunk_position *at, int64_t place)
{
	at->failed |= place < 0 || (size_t)place >= walker->words.count;
	return at->failed ? 0 : walker->words.items[place];
}

static int64_t follow(const struct chunk_walker *walker, struct chunk_position *at, int64_t from,
		      int64_t slot)
{
	return from + (int32_t)word_at(walker, at, from + slot / WORD);
}

/* `bytecode` is 0 for compiled code, and then `address` is a return address, and not a Method. */
static struct known_frame find_frame(struct chunk_walker *walker, struct java_heap *heap,
				     struct runtime_process *process, uint64_t address,
				     uint64_t bytecode, bool is_interpreted)
{
	uint64_t key = hash_bytes(&address, sizeof(address), bytecode);
	const struct map_entry *known = map_find(&walker->frame_index, key);
	struct known_frame frame = {};

	if (known)
		return walker->frames.items[known->value];
	if (is_interpreted) {
		frame.count = hotspot_method_words(process, address, bytecode, frame.words);
	} else {
		frame.count = hotspot_code_words(process, address, frame.words);
		heap->vm->failed = false;
		frame.size = hotspot_frame_size(heap->vm, address);
	}
	if ((frame.count || frame.size) && walker->frames.count < MAX_FRAMES) {
		map_insert(&walker->frame_index, key, NULL)->value = walker->frames.count;
		vec_push(&walker->frames, frame);
	}
	return frame;
}

/* A stub of the VM's has a size but no words, and is left out. */
static struct known_frame step(struct chunk_walker *walker, struct java_heap *heap,
			       struct runtime_process *process, struct chunk_position *at)
{
	const struct hotspot_description *code = &heap->vm->description;
	uint64_t pc = word_at(walker, at, at->sp - 1);
	struct known_frame frame;

	if (pc - code->interpreter_start >= code->interpreter_size) {
		frame = at->failed ? (struct known_frame){} :
				     find_frame(walker, heap, process, pc, 0, false);
		at->failed |= !frame.size;
		at->sp = at->own_sp = at->own_sp + frame.size;
		if (at->sp >= at->end - LINK_WORDS)
			at->sp = at->end;
		return frame;
	}

	int64_t fp = follow(walker, at, at->sp - LINK_WORDS, 0);
	uint64_t method = word_at(walker, at, fp + HOTSPOT_METHOD_SLOT / WORD);
	uint64_t bytecode = word_at(walker, at, fp + HOTSPOT_BYTECODE_SLOT / WORD);
	bool is_last = follow(walker, at, fp, HOTSPOT_LOCALS_SLOT) + 1 >= at->end;

	at->own_sp = follow(walker, at, fp, HOTSPOT_SENDER_SP_SLOT);
	at->sp = is_last ? at->end : fp + LINK_WORDS;
	frame = at->failed ? (struct known_frame){} :
			     find_frame(walker, heap, process, method, bytecode, true);
	at->failed |= !frame.count;
	return frame;
}

bool chunk_walk(struct chunk_walker *walker, struct java_heap *heap,
		struct runtime_process *process, uint64_t chunk, struct parked_task *task)
{
	if (!java_is(heap, chunk, JAVA_CHUNK))
		return false;

	int64_t sp = (int64_t)java_number(heap, chunk, CHUNK_SP, 4);
	int64_t size = (int64_t)java_number(heap, chunk, CHUNK_SIZE, 4);
	int64_t bottom = heap->fields[CHUNK_BOTTOM] ?
				 (int64_t)java_number(heap, chunk, CHUNK_BOTTOM, 4) :
				 size - (int64_t)java_number(heap, chunk, CHUNK_ARGUMENTS, 4);
	struct chunk_position at = { LINK_WORDS, bottom - sp + LINK_WORDS, .own_sp = LINK_WORDS };

	walker->words.count = 0;
	if (sp >= bottom || bottom > size)
		return bottom <= size;
	walker->stack_offset = walker->stack_offset ?: java_instance_size(heap, JAVA_CHUNK);
	vec_resize(&walker->words, MIN(size - sp + LINK_WORDS, CHUNK_MAX_WORDS));
	if (!runtime_read(process, chunk + walker->stack_offset + (sp - LINK_WORDS) * WORD,
			  walker->words.items, walker->words.count * WORD))
		return false;
	while (at.sp < at.end && task->end == STACK_WHOLE) {
		int64_t before = at.sp;
		struct known_frame frame = step(walker, heap, process, &at);

		if (at.failed || at.sp <= before) {
			task->end = STACK_TOO_DEEP;
			return walker->words.count == CHUNK_MAX_WORDS;
		}
		for (size_t i = 0; i < frame.count; i++)
			parked_task_push(task, frame.words[i]);
	}
	return true;
}

void chunk_walker_free(struct chunk_walker *walker)
{
	map_free(&walker->frame_index);
	vec_free(&walker->frames);
	vec_free(&walker->words);
}
