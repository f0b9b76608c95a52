#include "runtimes/hotspot/interpreter.h"

#include "arch/arm64/encoding.h"

/* stp x29, x30, [sp, #80]; add x29, sp, #80; and soon stp xzr, SENDER_SP, [sp, #64] */
#define STORE_RECORD	0xa9057bfd
#define LINK		0x910143fd
#define STORE_SENDER_SP 0xa90403ff
#define LOAD_SENDER_SP	0xf85f83a0 /* ldur xN, [x29, #-8] */
#define RT2_MASK	(31U << 10)
#define MAX_GAP		16 /* instructions from one of these to the next */

static uint32_t code_at(const struct interpreter_scan *scan, size_t offset)
{
	uint32_t code = 0;

	if (offset >= scan->start && offset + A64_SIZE <= scan->end)
		memcpy(&code, scan->code + offset, sizeof(code));
	return code;
}

/* Where an instruction first is, in the few from `from` on, if `ignored` bits are left out; or 0.
 */
static size_t find(const struct interpreter_scan *scan, size_t from, uint32_t code,
		   uint32_t ignored)
{
	for (size_t at = from; at < from + (size_t)MAX_GAP * A64_SIZE; at += A64_SIZE) {
		if ((code_at(scan, at) & ~ignored) == code)
			return at;
	}
	return 0;
}

/* The return address stays in its register until the frame is linked. The caller's SP comes in x13,
 * or from JDK 20 in x19. */
static void scan_entry(struct interpreter_scan *scan, size_t linked)
{
	size_t store = find(scan, linked, STORE_SENDER_SP, RT2_MASK);
	uint8_t sender_sp = a64_rt2(code_at(scan, store));

	if (!store)
		return;
	scan->description->sender_sp = sender_sp;
	interpreter_add_edge(scan, scan->start, linked, REG_LINK, sender_sp);
	interpreter_add_edge(scan, linked, store + A64_SIZE, REG_FP, sender_sp);
	scan->entries++;
}

/* A method that returns loads its caller's SP, takes its frame down, and then sets SP. */
static void scan_exit(struct interpreter_scan *scan, size_t left, uint8_t sender_sp)
{
	size_t last = find(scan, left, A64_RET, 0);

	if (!last)
		return;
	interpreter_add_edge(scan, left, last + A64_SIZE, REG_LINK, sender_sp);
	scan->exits++;
}

void interpreter_scan_codelet(struct interpreter_scan *scan)
{
	int sender_sp = -1;

	for (size_t at = scan->start; at < scan->end; at += A64_SIZE) {
		uint32_t code = code_at(scan, at), previous = code_at(scan, at - A64_SIZE);

		if (code == LINK && previous == STORE_RECORD)
			scan_entry(scan, at + A64_SIZE);
		if ((code & ~31U) == LOAD_SENDER_SP)
			sender_sp = (int)a64_rd(code);
		if (code == A64_POP_RECORD && previous == A64_SP_FROM_FP && sender_sp >= 0)
			scan_exit(scan, at + A64_SIZE, sender_sp);
	}
}
