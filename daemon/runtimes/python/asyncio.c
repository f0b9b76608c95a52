#include "runtimes/python/asyncio.h"

#include "base/clock.h"
#include "runtimes/python/frame.h"
#include "runtimes/python/layouts.h"
#include "runtimes/python/task_list.h"

#define WRAPPED		16 /* in a PYTHON_WRAPPER */
#define MAX_CHAIN	120
#define MAX_PLACES	4096
#define CACHE_LIFETIME	(10 * SECOND)
#define OLD_FRAME	16 /* before 3.11, a coroutine points to its frame */
#define OLD_VALUE_STACK 64

/* From the headers of each version, for a build that has the GIL. */
static const struct coroutine_layout {
	uint16_t frame, state; /* in a coroutine, from 3.11 */
	uint16_t locals,
		top;	 /* in a frame. `top` is a count, or in 3.9 and from 3.14 an address. */
	int8_t awaiting; /* the state of one that awaits */
} layouts[PYTHON_NEWEST_OBJECTS + 1] = {
	[9] = { 0, 0, 360, 72, 0 },    [10] = { 0, 0, 352, 80, -1 },  [11] = { 80, 75, 72, 64, -1 },
	[12] = { 72, 67, 72, 64, -1 }, [13] = { 72, 67, 72, 64, -1 }, [14] = { 72, 67, 80, 64, -1 },
	[15] = { 72, 67, 80, 64, 2 },
};

#define FRAME_STATE_3_10 108

enum place_role { PLAIN, READS_STREAM, WAITS_FOR_TASK };

/* One instruction of one function. */
struct code_place {
	__u64 words[2];
	uint32_t count;
	enum place_role role;
};

struct asyncio_process {
	struct python_heap heap;
	struct python_task_list list;
	struct map place_index;
	VEC(struct code_place) places;
	int64_t cached_since;
};

struct suspension {
	uint64_t frame; /* 0 unless the coroutine is suspended */
	uint64_t code, instruction, first_local, awaited;
};

static int list(struct task_look *look, struct error *err)
{
	const struct python_file *file = look->process->file->data;
	struct asyncio_process *process = look->state;
	int64_t now = clock_monotonic();

	if (file->minor < PYTHON_OLDEST || file->minor > PYTHON_NEWEST_OBJECTS || !file->trusted) {
		error_fill(err, -ENOTSUP, "it runs %.*s", (int)sizeof(file->version),
			   file->version);
		return error_hint(err, "this Smolder reads the releases of 3.9 to 3.%d",
				  PYTHON_NEWEST_OBJECTS);
	}
	if (!process) {
		look->state = process = xcalloc(1, sizeof(*process));
		process->heap = (struct python_heap){ { .process = look->process }, .file = file };
	}
	if (now - process->cached_since > CACHE_LIFETIME && process->places.count) {
		process->cached_since = now;
		python_heap_forget(&process->heap);
		map_clear(&process->place_index);
		process->places.count = 0;
	}
	return python_task_list_fill(&process->list, &process->heap, look);
}

/* The address just past the top of a frame's value stack. */
static uint64_t stack_end_of(struct python_heap *heap, uint64_t frame)
{
	const struct coroutine_layout *layout = &layouts[heap->file->minor];
	struct memory_window *window = &heap->window;
	uint64_t base = frame + layout->locals;

	if (heap->file->minor == 9 || heap->file->minor >= 14)
		return window_word(window, frame + layout->top);
	if (heap->file->minor == 10)
		base = window_word(window, frame + OLD_VALUE_STACK);
	return base + window_number(window, frame + layout->top, 4) * sizeof(uint64_t);
}

static uint64_t suspended_frame(struct python_heap *heap, uint64_t coroutine)
{
	const struct coroutine_layout *layout = &layouts[heap->file->minor];
	struct memory_window *window = &heap->window;
	uint64_t frame, state;

	if (layout->frame) {
		frame = python_member(heap, coroutine, layout->frame);
		state = python_member(heap, coroutine, layout->state);
		return (int8_t)window_number(window, state, 1) == layout->awaiting ? frame : 0;
	}
	frame = python_word(heap, coroutine, OLD_FRAME);
	if (!frame)
		return 0;
	if (heap->file->minor == 10)
		return (int8_t)window_number(window, frame + FRAME_STATE_3_10, 1) ==
				       layout->awaiting ?
			       frame :
			       0;

	/* Its stack has no top while it runs, and is empty before it starts. */
	uint64_t bottom = window_word(window, frame + OLD_VALUE_STACK);

	return stack_end_of(heap, frame) > bottom ? frame : 0;
}

static struct suspension read_coroutine(struct python_heap *heap, uint64_t coroutine)
{
	const struct python_layout *layout = &heap->file->description.layout;
	const uint64_t untagged = ~(uint64_t)PYTHON_REFERENCE_TAGS;
	struct memory_window *window = &heap->window;
	struct suspension found = { .frame = suspended_frame(heap, coroutine) };

	if (!found.frame)
		return found;
	found.code = window_word(window, found.frame + layout->frame_code) & untagged;
	found.instruction = window_number(window, found.frame + layout->frame_instruction, 4);

	/* From 3.15 an iterator's index lies on top of it. */
	uint64_t top = stack_end_of(heap, found.frame) - (heap->file->minor >= 15 ? 16 : 8);

	found.first_local =
		window_word(window, found.frame + layouts[heap->file->minor].locals) & untagged;
	found.awaited = window_word(window, top) & untagged;
	return window->failed ? (struct suspension){} : found;
}

static enum place_role role_of(struct python_heap *heap, uint64_t code)
{
	uint64_t name = window_word(&heap->window, code + heap->file->description.layout.code_name);

	if (python_text_is(heap, name,
			   heap->file->minor < 11 ? "_wait_for_data" :
						    "StreamReader._wait_for_data"))
		return READS_STREAM;
	return heap->file->minor < 12 && python_text_is(heap, name, "wait_for") ? WAITS_FOR_TASK :
										  PLAIN;
}

/* With a count of 0 if it cannot be read. */
static struct code_place find_place(struct task_look *look, const struct suspension *at)
{
	struct asyncio_process *process = look->state;
	uint64_t key = hash_bytes(&at->code, sizeof(at->code), at->instruction);
	const struct map_entry *known = map_find(&process->place_index, key);
	struct code_place place = {};

	if (known)
		return process->places.items[known->value];
	place.count = python_frame_words(look->process, at->frame, place.words);
	place.role = role_of(&process->heap, at->code);

	/* If the frame has moved on meanwhile, these are the words of another place. */
	window_reset(&process->heap.window);
	if (window_number(&process->heap.window,
			  at->frame + process->heap.file->description.layout.frame_instruction,
			  4) != at->instruction)
		place.count = 0;
	if (place.count && process->places.count < MAX_PLACES) {
		map_insert(&process->place_index, key, NULL)->value = process->places.count;
		vec_push(&process->places, place);
	}
	return place;
}

/* A transport knows the server that accepted it. With TLS, it is beneath two other objects. */
static bool is_accepted(struct python_heap *heap, uint64_t stream)
{
	uint64_t transport = python_attribute(heap, stream, "_transport");
	uint64_t tls = python_attribute(heap, transport, "_ssl_protocol");
	uint64_t server = python_attribute(
		heap, tls ? python_attribute(heap, tls, "_transport") : transport, "_server");
	bool accepted =
		server && python_type_of(heap, server) != PYTHON_NONE && !heap->window.failed;

	window_reset(&heap->window);
	return accepted;
}

/* Before 3.12, wait_for() runs its argument as another task. Later it awaits it, and this makes the
 * stack the same. Returns 0 if the argument is a plain future. */
static uint64_t inner_coroutine(struct asyncio_process *process, uint64_t argument)
{
	struct python_heap *heap = &process->heap;

	if (python_type_of(heap, argument) != PYTHON_TASKS)
		return 0;

	uint64_t coroutine = python_word(heap, argument, process->list.task_coroutine);
	bool is_task = python_type_of(heap, coroutine) == PYTHON_COROUTINE;

	window_reset(&heap->window);
	return is_task ? coroutine : 0;
}

/* Returns how many places there are, outermost first, or 0 if the task is not parked. */
static size_t read_chain(struct task_look *look, uint64_t object, struct code_place *chain,
			 uint32_t *signs)
{
	struct asyncio_process *process = look->state;
	struct python_heap *heap = &process->heap;
	size_t count = 0;

	while (object && count < MAX_CHAIN) {
		if (python_type_of(heap, object) == PYTHON_WRAPPER)
			object = python_word(heap, object, WRAPPED);
		if (python_type_of(heap, object) != PYTHON_COROUTINE)
			break;

		struct suspension at = read_coroutine(heap, object);

		/* The innermost may be a generator that has yielded a future, and awaits nothing.
		 */
		if (!at.frame)
			break;
		chain[count] = find_place(look, &at);
		if (!chain[count].count)
			return 0;
		object = chain[count].role == WAITS_FOR_TASK ?
				 inner_coroutine(process, at.first_local) :
				 at.awaited;
		if (chain[count++].role == READS_STREAM && is_accepted(heap, at.first_local))
			*signs |= TASK_ON_ACCEPTED;
	}
	return count;
}

static bool read_task(struct task_look *look, uint64_t handle, struct parked_task *task)
{
	struct asyncio_process *process = look->state;
	struct python_heap *heap = &process->heap;
	uint64_t member = python_task_list_find(&process->list, heap, handle);
	struct code_place chain[MAX_CHAIN];

	if (!member)
		return false;

	uint64_t future = window_word(&heap->window, member - sizeof(uint64_t));
	uint64_t coroutine = window_word(&heap->window, member);
	size_t count = read_chain(look, coroutine, chain, &task->signs);

	/* If it waits for another future by now, the chain may be of two waits. */
	window_reset(&heap->window);
	if (!count || window_word(&heap->window, member - sizeof(uint64_t)) != future)
		return false;
	if (!future)
		task->signs |= TASK_READY;
	else if (python_type_of(heap, future) == PYTHON_TASKS)
		task->signs |= TASK_ON_TASK;
	task->stamp = future;
	task->end = STACK_WHOLE;
	parked_task_push(task, word_make(WORD_PROCESS, look->process->image & PROCESS_IMAGE_MASK));
	while (count-- > 0)
		for (size_t i = 0; i < chain[count].count; i++)
			parked_task_push(task, chain[count].words[i]);
	return true;
}

static void read_tasks(struct task_look *look, const uint64_t *handles, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct parked_task task = {};

		if (handles[i] && read_task(look, handles[i], &task))
			look->report(look, i, &task);
	}
}

static void forget(void *state)
{
	struct asyncio_process *process = state;

	if (!process)
		return;
	python_heap_forget(&process->heap);
	python_task_list_free(&process->list);
	map_free(&process->place_index);
	vec_free(&process->places);
	free(process);
}

const struct task_reader asyncio_reader = { "asyncio tasks", 48, list, read_tasks, forget };
