/* Reads the virtual threads of a JVM whose offsets and memory are the input.
 *
 * A fuzzer would never guess the names of the JDK's classes, so this also walks a chunk with a heap
 * whose classes and fields are already known. */
#include "runtimes/hotspot/chunks.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/virtual_threads.h"
#include "task_looks.h"

static void walk_chunk(struct runtime_process *process, struct hotspot_vm *vm, struct cursor input)
{
	struct java_heap heap = { .window.process = process,
				  .vm = vm,
				  .class_pointers.base = USER_PAGE };
	struct chunk_walker walker = {};
	struct parked_task task = { .end = STACK_WHOLE };
	uint64_t length;

	heap.header_size = 8 + cursor_u8(&input) % 3 * 4;
	heap.reference_size = cursor_u8(&input) % 2 ? 4 : 8;
	heap.classes[JAVA_CHUNK] = USER_PAGE;
	for (size_t field = CHUNK_PARENT; field <= CHUNK_ARGUMENTS; field++)
		heap.fields[field] = cursor_u8(&input);
	chunk_walk(&walker, &heap, process, USER_PAGE + cursor_u8(&input), &task);
	java_array_items(&heap, java_object(&heap, USER_PAGE, CHUNK_PARENT), &length);
	chunk_walker_free(&walker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct runtime_process process = {};
	struct hotspot_process jvm = { .vm = { &process, .version = 21 + cursor_u8(&input) % 6 } };

	process.data = &jvm;
	jvm.vm.description = (struct hotspot_description){
		.heaps = { { .size = 1ULL << 32, .segment_bits = 4 } },
		.interpreter_start = 1ULL << 32,
		.interpreter_size = 1ULL << 62,
		.call_stub_return = 1,
	};
	for (size_t fact = 0; fact < VM_FACT_COUNT; fact++) {
		jvm.vm.known[fact] = true;
		jvm.vm.facts[fact] =
			cursor_u8(&input) + (hotspot_fact_is_static(fact) ? USER_PAGE : 0);
	}
	jvm.vm.facts[VM_SIZEOF_PC] += sizeof(uint32_t);
	process_memory = input;
	take_looks(&virtual_thread_reader, &(struct task_look){ .process = &process });
	walk_chunk(&process, &jvm.vm, input);
	return 0;
}
