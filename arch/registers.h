/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The processor's registers, and how the ABI and the kernel lay them out. This compiles for BPF and
 * for the collector alike. A machine defines:
 *
 *   REG_IP, REG_SP, REG_FP   DWARF's numbers for them, all below REG_COUNT
 *   REG_EXTRA                the one other register that a walk restores in each caller
 *   USER_PAGE                the size of a page, and USER_ADDRESS_END, the limit of user addresses
 *   STACK_RED_ZONE           the bytes below SP that a leaf function may use
 *   RETURN_SLOT              where a frame keeps its return address, from its caller's SP
 *   FRAME_LINK_SLOT          likewise for its caller's FP, if it has a frame pointer
 *   SIGNAL_CONTEXT_AT        where a signal's saved registers are, from SP in its trampoline
 *   struct entry_registers   the kernel's struct pt_regs
 *
 * and the functions that are declared below. */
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

/* Fills in REG_COUNT values. */
static inline void entry_read(const struct entry_registers *entry, __u64 *values);

/* Which word of a signal's saved registers holds this one. */
static inline __u32 signal_context_slot(__u32 reg);

#include MACHINE(registers.h)

#define REGS_ALL ((1U << REG_COUNT) - 1)

struct frame_registers {
	__u64 value[REG_COUNT];
	__u32 known; /* a bit for each */
	__u32 exact; /* IP is where the thread was stopped, and not a return address */
};

static inline void registers_from_entry(struct frame_registers *regs,
					const struct entry_registers *entry)
{
	entry_read(entry, regs->value);
	regs->known = REGS_ALL;
	regs->exact = entry_ip_is_exact(entry);
}

/* An address within the instruction that the frame is running. */
static inline __u64 registers_address(const struct frame_registers *regs)
{
	return regs->value[REG_IP] - (regs->exact ? 0 : 1);
}
