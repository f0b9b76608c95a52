#include "runtimes/hotspot/interpreter.h"

#include "arch/x86_64/runtimes/hotspot_frame.h"

#define MAX_ENTRY     1024 /* from a codelet's start to its `push rbp` */
#define MAX_GAP	      48   /* between one of these sequences and the next */
#define METHOD_STORED 24   /* within this many bytes of the link; rbx holds it for longer */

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

/* Where the bytes first are within `reach` of `from`, or 0. A codelet starts with no code. */
static size_t find(const struct interpreter_scan *scan, size_t from, size_t reach,
		   const char *bytes)
{
	const char *found =
		memmem(scan->code + from, MIN(reach, scan->end - from), bytes, strlen(bytes));

	return found ? found - scan->code : 0;
}

static void scan_entry(struct interpreter_scan *scan)
{
	size_t pop = find(scan, scan->start, MAX_ENTRY, POP_RETURN);
	size_t link = pop ? find(scan, pop, MAX_GAP, LINK) : 0;
	size_t linked = link + LINKED_AT, saved = link + strlen(LINK);

	if (!link)
		return;
	interpreter_add_edge(scan, scan->start, pop + 1, REG_SP, HOTSPOT_REG_SENDER_SP);
	interpreter_add_edge(scan, pop + 1, linked, REG_AX, HOTSPOT_REG_SENDER_SP);
	interpreter_add_edge(scan, linked, saved, REG_FP, HOTSPOT_REG_SENDER_SP);
	interpreter_add_edge(scan, saved, saved + METHOD_STORED, REG_FP, REG_FP);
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
	interpreter_add_edge(scan, left, pop + way->pop_size, REG_SP, way->sp);
	interpreter_add_edge(scan, pop + way->pop_size, jump + 1, way->ip, way->sp);
	scan->exits++;
}

void interpreter_scan_codelet(struct interpreter_scan *scan)
{
	scan->description->sender_sp = HOTSPOT_REG_SENDER_SP;
	scan_entry(scan);
	for (size_t i = 0; i < ARRAY_SIZE(ways_out); i++)
		scan_exit(scan, &ways_out[i]);
}
