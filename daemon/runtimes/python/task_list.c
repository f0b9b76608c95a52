#include "runtimes/python/task_list.h"

#define FIRST_WITH_LISTS 14

#define MODULE_DICT	   16
#define SET_MASK	   32
#define SET_TABLE	   40
#define SET_ENTRY_SIZE	   16
#define REFERENCE_TARGET   16
#define NODE_PREVIOUS	   8
#define COROUTINE_TO_NODE  24 /* in a task, its name and context lie between them */
#define INTERPRETER_SEARCH KIB(8)
#define THREAD_SEARCH_FROM 768 /* the list follows the public part of a thread's state */
#define THREAD_SEARCH_TO   1280
#define TASK_SEARCH_FROM   80
#define TASK_SEARCH_TO	   208

#define MAX_INTERPRETERS 64
#define MAX_THREADS	 256
#define MAX_NODES	 (1 << 18)
#define MAX_STEPS	 4096 /* along the lists, in one look */
/* A walk goes from the newest task back, and ends when so many in a row have been seen before. */
#define KNOWN_RUN 128

/* Interpreters are listed newest first. */
static uint64_t main_interpreter(struct python_heap *heap)
{
	const struct python_layout *layout = &heap->file->description.layout;
	uint64_t next =
		window_word(&heap->window, heap->file->runtime + heap->window.process->bias +
						   layout->runtime_interpreters);
	uint64_t last = 0;

	for (int i = 0; next && i < MAX_INTERPRETERS; i++) {
		last = next;
		next = window_word(&heap->window, last + layout->interpreter_next);
	}
	return last;
}

static bool may_be_object(uint64_t word)
{
	return word >= KIB(64) && word % sizeof(word) == 0 && !(word >> 48);
}

static uint64_t find_modules(struct python_heap *heap, uint64_t interpreter)
{
	uint64_t words[INTERPRETER_SEARCH / sizeof(uint64_t)];

	if (!runtime_read(heap->window.process, interpreter, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		window_reset(&heap->window);
		if (may_be_object(words[i]) && words[i] - interpreter >= sizeof(words) &&
		    python_item(heap, words[i], "builtins") && python_item(heap, words[i], "sys"))
			return words[i];
	}
	return 0;
}

static int add_set(struct python_task_list *list, struct python_heap *heap, struct task_look *look)
{
	/* While asyncio is being imported, its C part replaces the set. No task comes before that.
	 */
	if (!list->set || !list->task_coroutine) {
		uint64_t module = python_item(heap, list->modules, "asyncio.tasks");
		uint64_t globals = module ? python_word(heap, module, MODULE_DICT) : 0;
		const char *name = heap->file->minor < 12 ? "_all_tasks" : "_scheduled_tasks";

		list->set = python_attribute(heap, python_item(heap, globals, name), "data");
	}
	if (!list->set || python_type_of(heap, list->set) != PYTHON_SET) {
		list->set = 0;
		return -EAGAIN;
	}

	uint64_t mask = python_word(heap, list->set, SET_MASK);

	vec_push(&look->tables,
		 (struct task_table){ python_word(heap, list->set, SET_TABLE), mask + 1,
				      SET_ENTRY_SIZE, sizeof(uint64_t), true });
	return 0;
}

/* A node that has been taken out of its list points nowhere. */
static bool is_task_node(struct python_heap *heap, uint64_t node)
{
	window_reset(&heap->window);

	uint64_t coroutine = window_word(&heap->window, node - COROUTINE_TO_NODE);
	uint64_t next = window_word(&heap->window, node);

	return next && window_word(&heap->window, next + NODE_PREVIOUS) == node &&
	       python_type_of(heap, coroutine) == PYTHON_COROUTINE;
}

static uint32_t find_thread_tasks(struct python_heap *heap, uint64_t thread)
{
	uint64_t words[(THREAD_SEARCH_TO - THREAD_SEARCH_FROM) / sizeof(uint64_t)];

	if (!runtime_read(heap->window.process, thread + THREAD_SEARCH_FROM, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i + 1 < ARRAY_SIZE(words); i++) {
		uint32_t offset = THREAD_SEARCH_FROM + i * sizeof(uint64_t);
		uint64_t last = words[i + 1];

		if (may_be_object(words[i]) && may_be_object(last) && last != thread + offset &&
		    is_task_node(heap, last) && window_word(&heap->window, last) == thread + offset)
			return offset;
	}
	return 0;
}

/* Returns whether the node is new. */
static bool note_node(struct python_task_list *list, uint64_t node)
{
	bool added = false;

	if (list->nodes.count < MAX_NODES) {
		struct map_entry *entry = map_insert(&list->node_index, node, &added);

		if (added) {
			entry->value = list->nodes.count;
			vec_push(&list->nodes, node);
		}
	}
	return added;
}

static void drop_node(struct python_task_list *list, uint64_t node)
{
	const struct map_entry *entry = map_find(&list->node_index, node);
	uint64_t index, last;

	if (!entry)
		return;
	index = entry->value;
	last = vec_pop(&list->nodes);
	list->nodes.items[index] = last;
	map_insert(&list->node_index, last, NULL)->value = index;
	map_remove(&list->node_index, node);
}

/* Returns whether it came to the list's head. Only the link is read: a whole window is slower. */
static bool walk_back(struct python_task_list *list, const struct runtime_process *process,
		      uint64_t node, uint64_t head, size_t *steps, struct task_look *look)
{
	for (size_t known = 0; node && node != head && known < KNOWN_RUN; --*steps) {
		if (!*steps) {
			list->resume = list->resume ?: node;
			return false;
		}
		known = note_node(list, node) ? 0 : known + 1;
		vec_push(&look->handles, node);
		if (!runtime_read(process, node + NODE_PREVIOUS, &node, sizeof(node)))
			return false;
	}
	return node == head;
}

static int add_lists(struct python_task_list *list, struct python_heap *heap,
		     struct task_look *look)
{
	const struct python_layout *layout = &heap->file->description.layout;
	uint64_t thread =
		window_word(&heap->window, main_interpreter(heap) + layout->interpreter_threads);
	uint64_t resume = list->resume;
	size_t steps = MAX_STEPS;
	bool is_whole = true;

	if (!list->thread_tasks && !python_item(heap, list->modules, "asyncio.tasks"))
		return -EAGAIN;
	list->resume = 0;
	for (int i = 0; thread && i < MAX_THREADS; i++) {
		list->thread_tasks = list->thread_tasks ?: find_thread_tasks(heap, thread);
		window_reset(&heap->window);

		uint64_t head = thread + list->thread_tasks;
		uint64_t last = list->thread_tasks ?
					window_word(&heap->window, head + NODE_PREVIOUS) :
					head;

		thread = window_word(&heap->window, thread + layout->thread_next);
		is_whole &= walk_back(list, look->process, last, head, &steps, look);
	}
	if (resume && is_task_node(heap, resume))
		walk_back(list, look->process, resume, 0, &steps, look);

	/* A whole walk has found just the tasks that there are. */
	if (is_whole && !resume) {
		list->nodes.count = 0;
		map_clear(&list->node_index);
		vec_for_each(node, &look->handles)
			note_node(list, *node);
	}
	vec_resize(&look->handles, list->nodes.count);
	if (list->nodes.count)
		memcpy(look->handles.items, list->nodes.items,
		       list->nodes.count * sizeof(uint64_t));
	return 0;
}

int python_task_list_fill(struct python_task_list *list, struct python_heap *heap,
			  struct task_look *look)
{
	window_reset(&heap->window);
	if (!list->modules) {
		list->modules = find_modules(heap, main_interpreter(heap));
		python_heap_forget(heap); /* that search takes much for an object that is none */
	}
	if (!list->modules)
		return -EAGAIN;
	return heap->file->minor < FIRST_WITH_LISTS ? add_set(list, heap, look) :
						      add_lists(list, heap, look);
}

/* It is a task's first member that can be a coroutine, but for its result, which it has only once
 * it is done. The name that follows is never one. */
static uint32_t find_coroutine(struct python_heap *heap, uint64_t task)
{
	for (uint32_t offset = TASK_SEARCH_FROM; offset < TASK_SEARCH_TO;
	     offset += sizeof(uint64_t)) {
		window_reset(&heap->window);

		uint64_t member = python_word(heap, task, offset);

		if (may_be_object(member) && python_type_of(heap, member) == PYTHON_COROUTINE)
			return offset;
	}
	return 0;
}

uint64_t python_task_list_find(struct python_task_list *list, struct python_heap *heap,
			       uint64_t handle)
{
	uint64_t task;

	window_reset(&heap->window);
	if (heap->file->minor >= FIRST_WITH_LISTS) {
		if (is_task_node(heap, handle))
			return handle - COROUTINE_TO_NODE;
		drop_node(list, handle);
		return 0;
	}
	/* The mark of a removed entry is no weak reference, and leads to no task. */
	task = python_word(heap, handle, REFERENCE_TARGET);
	if (!may_be_object(task))
		return 0;
	if (!list->task_coroutine && python_type_of(heap, task) == PYTHON_TASKS)
		list->task_coroutine = find_coroutine(heap, task);
	return list->task_coroutine ? python_member(heap, task, list->task_coroutine) : 0;
}

void python_task_list_free(struct python_task_list *list)
{
	vec_free(&list->nodes);
	map_free(&list->node_index);
}
