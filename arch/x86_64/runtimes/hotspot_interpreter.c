#include "runtimes/hotspot/interpreter.h"

#include "arch/x86_64/runtimes/hotspot_frame.h"
#include "base/alloc.h"
#include "base/cursor.h"

#define MAX_INTERPRETER MIB(2)
#define MAX_ENTRY	1024 /* from a codelet's start to its `push rbp` */
#define MAX_GAP		48   /* between one of these sequences and the next */
#define METHOD_STORED	24   /* within this many bytes of the link; rbx holds it for longer */

#define LEAVE		"\xc9"
#define POP_RETURN	"\x58\x4c\x8d\x74\xcc\xf8"     /* pop rax; lea r14, [rsp + rcx * 8 - 8] */
#define LINK		"\x50\x55\x48\x8b\xec\x41\x55" /* push rax; push rbp; mov rbp, rsp; push r13 */
#define LINKED_AT	5
#define CLEAR_FLAG	"\x41\xc6\x87" /* mov byte [r15 + N], 0: from JDK 25, just after `leave` */
#define CLEAR_FLAG_SIZE 8

/* After `leave`, each pops the return address, restores the caller's SP, and jumps. */
static const struct way_out {
	const char *restore, *jump;
	uint8_t pop_size, ip, sp;
} ways_out[] = {
	{ "\x41\x5d\x48\x8b\xe3", "\x41\xff\xe5", 2, 13, REG_BX }, /* a return bytecode */
	{ "\x5f\x49\x8b\xe3", "\xff\xe7", 1, REG_DI, 11 },	   /* a native method */
};

struct interpreter_scan {
	const char *code;
	size_t start, end; /* of the codelet */
	struct hotspot_edge *edges;
	size_t count, entries, exits;
};

/* Where the bytes first are within `reach` of `from`, or 0. A codelet starts with no code. */
static size_t find(const struct interpreter_scan *scan, size_t from, size_t reach,
		   const char *bytes)
{
	const char *found =
		memmem(scan->code + from, MIN(reach, scan->end - from), bytes, strlen(bytes));

	return found ? found - scan->code : 0;
}

static void add_edge(struct interpreter_scan *scan, size_t start, size_t end, uint8_t ip,
		     uint8_t sp)
{
	if (scan->count < HOTSPOT_MAX_EDGES)
		scan->edges[scan->count] = (struct hotspot_edge){ start, end - start, ip, sp };
	scan->count++;
}

static void scan_entry(struct interpreter_scan *scan)
{
	size_t pop = find(scan, scan->start, MAX_ENTRY, POP_RETURN);
	size_t link = pop ? find(scan, pop, MAX_GAP, LINK) : 0;
	size_t linked = link + LINKED_AT, saved = link + strlen(LINK);

	if (!link)
		return;
	add_edge(scan, scan->start, pop + 1, REG_SP, HOTSPOT_REG_SENDER_SP);
	add_edge(scan, pop + 1, linked, REG_AX, HOTSPOT_REG_SENDER_SP);
	add_edge(scan, linked, saved, REG_FP, HOTSPOT_REG_SENDER_SP);
	add_edge(scan, saved, saved + METHOD_STORED, REG_FP, REG_FP);
	scan->entries++;
}

static void scan_exit(struct interpreter_scan *scan, const struct way_out *way)
{
	size_t pop = find(scan, scan->start, SIZE_MAX, way->restore);
	size_t jump = pop ? find(scan, pop, MAX_GAP, way->jump) : 0;
	size_t left = pop;

	if (!jump || pop <= scan->start + CLEAR_FLAG_SIZE)
		return;
	if (find(scan, pop - CLEAR_FLAG_SIZE, strlen(CLEAR_FLAG), CLEAR_FLAG))
		left -= CLEAR_FLAG_SIZE;
	if (!find(scan, left - 1, 1, LEAVE))
		return;
	add_edge(scan, left, pop + way->pop_size, REG_SP, way->sp);
	add_edge(scan, pop + way->pop_size, jump + 1, way->ip, way->sp);
	scan->exits++;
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
	struct interpreter_scan scan = { .code = code, .edges = description->edges };
	struct cursor codelets = cursor_over(code, size);

	if (!hotspot_read(vm, start, code, size))
		return false;
	for (; scan.start < size; scan.start = scan.end) {
		cursor_seek(&codelets, scan.start + vm->facts[VM_CODELET_SIZE]);
		scan.end = scan.start + cursor_u32(&codelets);
		if (scan.end == scan.start || scan.end > size)
			return false;
		scan_entry(&scan);
		for (size_t i = 0; i < ARRAY_SIZE(ways_out); i++)
			scan_exit(&scan, &ways_out[i]);
	}
	description->interpreter_start = start;
	description->interpreter_size = size;
	/* Java and native methods, each synchronized or not. */
	return scan.entries >= 4 && scan.exits >= 4 && scan.count <= HOTSPOT_MAX_EDGES;
}
