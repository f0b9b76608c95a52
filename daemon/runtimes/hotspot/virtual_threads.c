#include "runtimes/hotspot/virtual_threads.h"

#include "runtimes/hotspot/chunks.h"
#include "runtimes/hotspot/names.h"
#include "targets/listeners.h"

#define OLDEST_VERSION 21
#define NEWEST_VERSION 25

#define TREE_HASH      (-2) /* a bin of a ConcurrentHashMap that has become a tree */
#define MAX_BIN	       32
#define MAX_REGISTRY   8192 /* bins */
#define MAX_CHUNKS     32
#define SOCKET_SEARCH  384 /* words from the top of a stack */
#define MAX_STACKS     4096
#define CACHE_LIFETIME (10 * SECOND)
#define NO_SOCKET      UINT64_MAX

struct jvm_tasks {
	struct hotspot_vm vm; /* a copy, since another job may be reading through the first */
	struct java_heap heap;
	struct chunk_walker walker;
	uint32_t ready_states[VIRTUAL_BLOCKED - VIRTUAL_RUNNABLE], blocked_state; /* 0 for none */

	/* Forgotten together with the walker's frames. */
	int64_t cached_since;
	struct map socket_places; /* from a stack's hash to the word that holds its socket */

	struct listeners listeners;
};

/* The bins of the map behind a concurrent set. */
static struct task_table table_of(struct java_heap *heap, uint64_t set)
{
	uint64_t map = java_object(heap, set, VIEW_MAP);
	uint64_t array = java_is(heap, map, JAVA_MAP) ? java_object(heap, map, MAP_TABLE) : 0;
	struct task_table table = { .item_size = heap->reference_size,
				    .handle_size = heap->reference_size };

	if (array)
		table.address = java_array_items(heap, array, &table.count);
	if (heap->window.failed)
		table.count = 0;
	return table;
}

/* Returns how many keys the bin has. One that is being moved to a larger table has none. */
static size_t read_bin(struct java_heap *heap, uint64_t reference, uint64_t keys[MAX_BIN])
{
	uint64_t node = java_decode(heap, reference);
	size_t count = 0;

	window_reset(&heap->window);
	if ((int32_t)java_number(heap, node, NODE_HASH, 4) == TREE_HASH)
		node = java_object(heap, node, TREE_FIRST);
	for (; node && count < MAX_BIN; node = java_object(heap, node, NODE_NEXT))
		keys[count++] = java_object(heap, node, NODE_KEY);
	return count;
}

static void add_set(struct task_look *look, struct java_heap *heap, uint64_t set)
{
	struct task_table table = table_of(heap, set);

	if (table.count)
		vec_push(&look->tables, table);
}

static void add_containers(struct task_look *look, struct java_heap *heap)
{
	struct task_table registry = table_of(
		heap, java_object(heap, java_statics(heap, JAVA_CONTAINERS), CONTAINERS_REGISTRY));
	struct memory_window bins = { .process = look->process };

	for (uint64_t i = 0; i < MIN(registry.count, (uint64_t)MAX_REGISTRY); i++) {
		uint64_t references[MAX_BIN];
		uint64_t bin = window_number(&bins, registry.address + i * registry.item_size,
					     registry.item_size);

		for (size_t count = read_bin(heap, bin, references); count-- > 0;) {
			uint64_t container = java_object(heap, references[count], REFERENCE_TARGET);

			if (java_is(heap, container, JAVA_EXECUTOR))
				add_set(look, heap, java_object(heap, container, EXECUTOR_THREADS));
			else if (java_is(heap, container, JAVA_SHARED_CONTAINER))
				add_set(look, heap, java_object(heap, container, SHARED_THREADS));
		}
	}
}

static void clear_caches(struct jvm_tasks *tasks)
{
	chunk_walker_free(&tasks->walker);
	map_free(&tasks->socket_places);
}

static int check_support(const struct hotspot_vm *vm, const struct java_heap *heap,
			 struct error *err)
{
	if (heap->has_zgc) {
		error_fill(err, -ENOTSUP, "it uses ZGC, whose references only the JVM can follow");
		return error_hint(err, "they are read under any other garbage collector");
	}
	if (vm->version <= NEWEST_VERSION)
		return 0;
	error_fill(err, -ENOTSUP, "it runs JDK %u", vm->version);
	return error_hint(err, "this Smolder reads JDK %d to %d", OLDEST_VERSION, NEWEST_VERSION);
}

static int list(struct task_look *look, struct error *err)
{
	struct hotspot_process *jvm = look->process->data;
	struct jvm_tasks *tasks = look->state;
	int64_t now = clock_monotonic();

	if (!jvm || !jvm->vm.description.call_stub_return || jvm->vm.version < OLDEST_VERSION)
		return -EAGAIN;
	if (!tasks) {
		look->state = tasks = xcalloc(1, sizeof(*tasks));
		tasks->vm = jvm->vm;
		tasks->heap = (struct java_heap){ { .process = look->process }, .vm = &tasks->vm };
	}

	struct java_heap *heap = &tasks->heap;

	if (check_support(heap->vm, heap, err) < 0 || java_heap_refresh(heap, err) < 0 ||
	    check_support(heap->vm, heap, err) < 0)
		return err->code ?: -EAGAIN;

	uint64_t statics = java_statics(heap, JAVA_VIRTUAL_THREAD);

	if (!java_object(heap, statics, VIRTUAL_SCHEDULER))
		return -EAGAIN;
	for (size_t i = 0; i < ARRAY_SIZE(tasks->ready_states); i++)
		tasks->ready_states[i] = java_number(heap, statics, VIRTUAL_RUNNABLE + i, 4);
	tasks->blocked_state = java_number(heap, statics, VIRTUAL_BLOCKED, 4);
	if (now - tasks->cached_since > CACHE_LIFETIME) {
		tasks->cached_since = now;
		clear_caches(tasks);
	}
	add_set(look, heap,
		java_object(heap, java_statics(heap, JAVA_ROOT_CONTAINER), ROOT_THREADS));
	add_containers(look, heap);
	return 0;
}

/* A frame's unused words may be left over from other threads, so a socket must prove that this one
 * is its reader. */
static bool is_read_by(struct java_heap *heap, uint64_t socket, uint64_t thread)
{
	window_reset(&heap->window);
	if (socket < MIB(1) || socket % 8 || !java_is(heap, socket, JAVA_SOCKET))
		return false;

	uint64_t lock = java_object(heap, java_object(heap, socket, SOCKET_READ_LOCK), LOCK_STATE);

	return java_object(heap, lock, OWNABLE_OWNER) == thread;
}

/* A frame holds a reference whole or compressed. 0 unless the word has one to the thread's socket.
 */
static uint64_t socket_in(struct java_heap *heap, uint64_t word, uint64_t thread)
{
	const uint64_t guesses[] = { word, java_decode(heap, (uint32_t)word),
				     java_decode(heap, word >> 32) };

	for (size_t i = 0; i < (heap->reference_size == 4 ? ARRAY_SIZE(guesses) : 1); i++)
		if (is_read_by(heap, guesses[i], thread))
			return guesses[i];
	return 0;
}

/* The thread's socket, in the chunk that was walked last. Equal stacks have it in the same place.
 */
static uint64_t find_socket(struct jvm_tasks *tasks, uint64_t thread,
			    const struct parked_task *task)
{
	uint64_t stack = hash_bytes(task->words, task->count * sizeof(*task->words), 0), socket = 0;
	const struct map_entry *known = map_find(&tasks->socket_places, stack);
	size_t count = MIN(tasks->walker.words.count, (size_t)SOCKET_SEARCH), place = 0;

	if (known && known->value < count)
		socket = socket_in(&tasks->heap, tasks->walker.words.items[known->value], thread);
	if (socket || (known && known->value == NO_SOCKET) ||
	    tasks->socket_places.count >= MAX_STACKS)
		return socket;
	while (place < count &&
	       !(socket = socket_in(&tasks->heap, tasks->walker.words.items[place], thread)))
		place++;
	if (socket || !known)
		map_insert(&tasks->socket_places, stack, NULL)->value = socket ? place : NO_SOCKET;
	return socket;
}

/* A connection that was accepted has its listener's port. */
static bool is_on_accepted(struct task_look *look, uint64_t thread, const struct parked_task *task)
{
	struct jvm_tasks *tasks = look->state;
	uint64_t socket = tasks->heap.classes[JAVA_SOCKET] ? find_socket(tasks, thread, task) : 0;
	uint64_t port = java_number(&tasks->heap, socket, SOCKET_LOCAL_PORT, 4);

	window_reset(&tasks->heap.window);
	return port && listeners_have(&tasks->listeners, look->process->pid, port);
}

struct thread_view {
	uint64_t id, blocker, state, carrier, chunk, sp;
};

static struct thread_view view_thread(struct java_heap *heap, uint64_t thread)
{
	struct thread_view view = {};

	window_reset(&heap->window);
	if (!java_is(heap, thread, JAVA_VIRTUAL_THREAD))
		return view;
	view.id = java_number(heap, thread, THREAD_ID, 8);
	view.blocker = java_object(heap, thread, THREAD_BLOCKER);
	view.state = java_number(heap, thread, VIRTUAL_STATE, 4);
	view.carrier = java_object(heap, thread, VIRTUAL_CARRIER);
	view.chunk = java_object(heap, java_object(heap, thread, VIRTUAL_CONTINUATION),
				 CONTINUATION_TAIL);
	view.sp = java_number(heap, view.chunk, CHUNK_SP, 4);
	return view;
}

static bool read_thread(struct task_look *look, uint64_t thread, struct parked_task *task)
{
	struct jvm_tasks *tasks = look->state;
	struct java_heap *heap = &tasks->heap;
	struct thread_view before = view_thread(heap, thread), after;
	uint64_t chunk = before.chunk;

	if (before.carrier || !chunk)
		return false;
	task->end = STACK_WHOLE;
	parked_task_push(task, word_make(WORD_PROCESS, look->process->image & PROCESS_IMAGE_MASK));
	for (int i = 0; chunk && task->end == STACK_WHOLE; i++) {
		bool is_top = task->count == 1;

		if (i == MAX_CHUNKS ||
		    !chunk_walk(&tasks->walker, heap, look->process, chunk, task))
			return false;
		if (is_top && !before.blocker && is_on_accepted(look, thread, task))
			task->signs |= TASK_ON_ACCEPTED;
		chunk = java_object(heap, chunk, CHUNK_PARENT);
	}
	for (size_t i = 0; i < ARRAY_SIZE(tasks->ready_states); i++)
		if (before.state && before.state == tasks->ready_states[i])
			task->signs |= TASK_READY;
	if (before.state && before.state == tasks->blocked_state)
		task->signs |= TASK_ON_MONITOR;
	task->stamp = hash_bytes(&before.id, sizeof(before.id), before.blocker);

	/* If it has run meanwhile, what was read may be of two stacks. */
	after = view_thread(heap, thread);
	return task->count > 1 && memcmp(&before, &after, sizeof(before)) == 0;
}

static void read_threads(struct task_look *look, const uint64_t *handles, size_t count)
{
	struct jvm_tasks *tasks = look->state;

	for (size_t i = 0; i < count; i++) {
		uint64_t threads[MAX_BIN];

		for (size_t left = read_bin(&tasks->heap, handles[i], threads); left-- > 0;) {
			struct parked_task task = {};

			if (read_thread(look, threads[left], &task))
				look->report(look, i, &task);
		}
	}
}

static void forget(void *state)
{
	struct jvm_tasks *tasks = state;

	if (tasks) {
		clear_caches(tasks);
		map_free(&tasks->listeners.ports);
	}
	free(state);
}

const struct task_reader virtual_thread_reader = { "virtual threads", 48, list, read_threads,
						   forget };
