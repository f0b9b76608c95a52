/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* x86-64's part of arch/registers.h. */
#pragma once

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
	/* ld.so's lazy binding finds its frame from this register, across a call. */
	REG_EXTRA = REG_BX,
	REG_LINK = REG_IP,
};

#define USER_PAGE	  4096ULL
#define USER_ADDRESS_BITS 47
#define USER_ADDRESS_END  (1ULL << 56)
#define STACK_RED_ZONE	  128
#define CALL_PUSHES	  8
#define RETURN_SLOT	  (-8)
#define FRAME_LINK_SLOT	  (-16)
#define SIGNAL_CONTEXT_AT 40 /* uc_mcontext */

/* ptrace makes this layout an ABI, and a perf event's context starts with it. */
struct entry_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 syscall, ip, cs, flags, sp, ss;
};

static inline int entry_is_from_user(const struct entry_registers *entry)
{
	return entry->cs & 3;
}

static inline int entry_is_64_bit(const struct entry_registers *entry)
{
	return (entry->cs & 0xffff) != 0x23; /* __USER32_CS */
}

static inline int entry_is_new_thread(const struct entry_registers *entry)
{
	const __u64 clone = 56, clone3 = 435;

	return entry->ax == 0 &&
	       ((entry->syscall == clone && entry->si) || entry->syscall == clone3);
}

/* rt_sigreturn is the last instruction of its trampoline, so IP is then past the end of it. */
static inline int entry_ip_is_exact(const struct entry_registers *entry)
{
	const __u64 rt_sigreturn = 15;

	return entry->syscall != rt_sigreturn;
}

static inline __u64 entry_argument(const struct entry_registers *entry, int index)
{
	return index == 0 ? entry->di : index == 1 ? entry->si : entry->dx;
}

static inline void entry_read(const struct entry_registers *entry, __u64 *values)
{
	values[REG_AX] = entry->ax;
	values[REG_DX] = entry->dx;
	values[REG_CX] = entry->cx;
	values[REG_BX] = entry->bx;
	values[REG_SI] = entry->si;
	values[REG_DI] = entry->di;
	values[REG_FP] = entry->bp;
	values[REG_SP] = entry->sp;
	values[8] = entry->r8;
	values[9] = entry->r9;
	values[10] = entry->r10;
	values[11] = entry->r11;
	values[12] = entry->r12;
	values[13] = entry->r13;
	values[14] = entry->r14;
	values[15] = entry->r15;
	values[REG_IP] = entry->ip;
}

/* struct sigcontext holds r8 to r15, and then di, si, bp, bx, dx, ax, cx, sp and ip. */
static inline __u32 signal_context_slot(__u32 reg)
{
	/* The slots of REG_AX to REG_SP, a hexadecimal digit for each, from the right. */
	const __u32 first_eight = 0xfa89becd;

	if (reg >= REG_NUMBERED)
		return reg == REG_IP ? reg : reg - REG_NUMBERED;
	return first_eight >> 4 * reg & 0xf;
}

static inline int thread_is(__u64 thread_pointer, __u64 id)
{
	return thread_pointer == id;
}
