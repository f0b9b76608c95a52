/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The processor's registers, and how the ABI and the kernel lay them out. This compiles for BPF and
 * for the collector alike. A machine defines:
 *
 *   REG_IP, REG_SP, REG_FP   DWARF's numbers for them, all below REG_COUNT
 *   REG_LINK                 where a call leaves its return address; REG_IP if that is the stack
 *   REG_EXTRA                the one other register that a walk restores in each caller
 *   USER_PAGE                the smallest size of a page. The kernel's may be a multiple of it.
 *   USER_ADDRESS_BITS        of the addresses that a program gets, unless it asks for higher ones
 *   USER_ADDRESS_END         the limit of those too
 *   STACK_RED_ZONE           the bytes below SP that a leaf function may use
 *   CALL_PUSHES              the bytes that a call puts on the stack
 *   RETURN_SLOT              where a frame keeps its return address, from the end of its record
 *   FRAME_LINK_SLOT          likewise for its caller's FP, if it has a frame pointer
 *   SIGNAL_CONTEXT_AT        where a signal's saved registers are, from SP in its trampoline
 *   struct entry_registers   the kernel's struct pt_regs
 *
 * and the functions that are declared below. A frame's record is those two slots. Where a call
 * pushes its return address, the record ends at the caller's SP. With a link register, it may be
 * anywhere. */
#pragma once

#include <linux/types.h>

#include "arch/machine.h"

struct entry_registers;

/* Whether the task was running its own code, and not the kernel's. */
static inline int entry_is_from_user(const struct entry_registers *entry);
static inline int entry_is_64_bit(const struct entry_registers *entry);

/* A new thread that has yet to leave clone or clone3 has its parent's IP, over an empty stack. */
static inline int entry_is_new_thread(const struct entry_registers *entry);

/* Whether IP is within the code that the task was running, and not just past its end. */
static inline int entry_ip_is_exact(const struct entry_registers *entry);

/* One of the first three arguments of the kernel function that a kprobe has stopped at. */
static inline __u64 entry_argument(const struct entry_registers *entry, int index);

/* Fills in REG_COUNT values. */
static inline void entry_read(const struct entry_registers *entry, __u64 *values);

/* Which word of a signal's saved registers holds this one. */
static inline __u32 signal_context_slot(__u32 reg);

/* Whether `id`, which pthread_self() gave to some thread, is that of the one with this pointer. */
static inline int thread_is(__u64 thread_pointer, __u64 id);

#include MACHINE(registers.h)

#define HAS_LINK_REGISTER (CALL_PUSHES == 0)

#define REG_BIT(reg) (1ULL << (reg))
#define REGS_ALL     (REG_BIT(REG_COUNT) - 1)

struct frame_registers {
	__u64 value[REG_COUNT];
	__u64 known;	      /* a bit for each */
	__u64 signature_bits; /* of a return address that the processor has signed */
	__u32 exact;	      /* IP is where the thread was stopped, and not a return address */
	__u32 sp_is_least;    /* SP is the end of the callee's record, and may really be higher */
};

static inline void registers_from_entry(struct frame_registers *regs,
					const struct entry_registers *entry)
{
	entry_read(entry, regs->value);
	regs->known = REGS_ALL;
	regs->exact = entry_ip_is_exact(entry);
}

/* A return address, without any signature. */
static inline __u64 registers_plain(const struct frame_registers *regs, __u64 address)
{
	return HAS_LINK_REGISTER ? address & ~regs->signature_bits : address;
}

/* An address within the instruction that the frame is running. */
static inline __u64 registers_address(const struct frame_registers *regs)
{
	return regs->value[REG_IP] - (regs->exact ? 0 : 1);
}
