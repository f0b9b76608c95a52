#include "runtimes/hotspot/interpreter.h"

#include "base/alloc.h"
#include "base/cursor.h"

#define MAX_INTERPRETER MIB(2)

void interpreter_add_edge(struct interpreter_scan *scan, size_t start, size_t end, uint8_t ip,
			  uint8_t sp)
{
	if (scan->count < HOTSPOT_MAX_EDGES)
		scan->description->edges[scan->count] =
			(struct hotspot_edge){ start, end - start, ip, sp };
	scan->count++;
}

bool hotspot_find_interpreter(struct hotspot_vm *vm)
{
	struct hotspot_description *description = &vm->description;
	uint64_t queue = hotspot_member(vm, 0, VM_INTERPRETER, 8);
	uint64_t start = hotspot_member(vm, queue, VM_QUEUE_BUFFER, 8);
	size_t size = hotspot_member(vm, queue, VM_QUEUE_END, 4);

	if (!size || size > MAX_INTERPRETER)
		return false;

	AUTO_FREE char *code = xmalloc(size);
	struct interpreter_scan scan = { .code = code, .description = description };
	struct cursor codelets = cursor_over(code, size);

	if (!hotspot_read(vm, start, code, size))
		return false;
	for (; scan.start < size; scan.start = scan.end) {
		cursor_seek(&codelets, scan.start + vm->facts[VM_CODELET_SIZE]);
		scan.end = scan.start + cursor_u32(&codelets);
		if (scan.end == scan.start || scan.end > size)
			return false;
		interpreter_scan_codelet(&scan);
	}
	description->interpreter_start = start;
	description->interpreter_size = size;
	/* Java and native methods, each synchronized or not. */
	return scan.entries >= 4 && scan.exits >= 4 && scan.count <= HOTSPOT_MAX_EDGES;
}
