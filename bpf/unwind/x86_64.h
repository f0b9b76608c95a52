/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* All that the walk knows of the processor: its registers, and how the ABI and the kernel lay them
 * out. daemon/unwind/x86_64.c is the other half, which reads machine code. */
#pragma once

#include <linux/types.h>

/* DWARF's numbers. A caller's frame knows only IP, SP, FP and BX, which is the one other register
 * that a frame's address is found from across a call (in ld.so's lazy binding). */
enum {
	REG_AX,
	REG_DX,
	REG_CX,
	REG_BX,
	REG_SI,
	REG_DI,
	REG_FP,
	REG_SP,
	REG_NUMBERED, /* r8 to r15 */
	REG_IP = 16,
	REG_COUNT,
};

#define REGS_ALL	  ((1U << REG_COUNT) - 1)
#define USER_PAGE	  4096ULL
#define USER_ADDRESS_END  (1ULL << 56)
#define STACK_RED_ZONE	  128
#define RETURN_SLOT	  (-8)	/* from a frame's address */
#define FRAME_LINK_SLOT	  (-16) /* where a frame with a frame pointer keeps its caller's */
#define SIGNAL_CONTEXT_AT 40	/* of uc_mcontext, from SP in the signal trampoline */

struct frame_registers {
	__u64 value[REG_COUNT];
	__u32 known; /* a bit for each */
	__u32 exact; /* IP is where the thread was stopped, and not a return address */
};

/* The kernel's struct pt_regs, which ptrace makes an ABI. */
struct entry_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 syscall, ip, cs, flags, sp, ss;
};

static inline int entry_is_64_bit(const struct entry_registers *entry)
{
	return (entry->cs & 0xffff) != 0x23; /* __USER32_CS */
}

/* A new thread that has yet to leave clone or clone3 has its parent's IP, over an empty stack. */
static inline int entry_is_new_thread(const struct entry_registers *entry)
{
	return entry->ax == 0 && ((entry->syscall == 56 && entry->si) || entry->syscall == 435);
}

static inline void registers_from_entry(struct frame_registers *regs,
					const struct entry_registers *entry)
{
	regs->value[REG_AX] = entry->ax;
	regs->value[REG_DX] = entry->dx;
	regs->value[REG_CX] = entry->cx;
	regs->value[REG_BX] = entry->bx;
	regs->value[REG_SI] = entry->si;
	regs->value[REG_DI] = entry->di;
	regs->value[REG_FP] = entry->bp;
	regs->value[REG_SP] = entry->sp;
	regs->value[8] = entry->r8;
	regs->value[9] = entry->r9;
	regs->value[10] = entry->r10;
	regs->value[11] = entry->r11;
	regs->value[12] = entry->r12;
	regs->value[13] = entry->r13;
	regs->value[14] = entry->r14;
	regs->value[15] = entry->r15;
	regs->value[REG_IP] = entry->ip;
	regs->known = REGS_ALL;
	/* rt_sigreturn is the last instruction of its trampoline, so IP is past the end of it. */
	regs->exact = entry->syscall != 15;
}

/* A register's slot in struct sigcontext: r8 to r15, di, si, bp, bx, dx, ax, cx, sp, ip. */
static inline __u32 signal_context_slot(__u32 reg)
{
	if (reg >= REG_NUMBERED)
		return reg == REG_IP ? reg : reg - REG_NUMBERED;
	return 0xfa89becdU >> 4 * reg & 0xf;
}

/* An address within the instruction that the frame is running. */
static inline __u64 registers_address(const struct frame_registers *regs)
{
	return regs->value[REG_IP] - (regs->exact ? 0 : 1);
}
