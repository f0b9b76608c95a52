/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* arm64's part of arch/registers.h. */
#pragma once

enum {
	/* Go keeps the running goroutine here, and C that it calls may save and reuse it. */
	REG_EXTRA = 28,
	REG_FP,
	REG_LINK,
	REG_SP,
	REG_IP,
	REG_COUNT,
};

#define USER_PAGE	  4096ULL
#define USER_ADDRESS_BITS 48
#define USER_ADDRESS_END  (1ULL << 52)
#define STACK_RED_ZONE	  16 /* the ABI has none, but Go saves its frame pointer just below SP */
#define CALL_PUSHES	  0
#define RETURN_SLOT	  (-8)
#define FRAME_LINK_SLOT	  (-16)
#define SIGNAL_CONTEXT_AT 312 /* a siginfo, a ucontext up to its uc_mcontext, a fault's address */

/* ptrace makes the part up to `state` an ABI, and that part is a perf event's context. */
struct entry_registers {
	__u64 x[REG_SP], sp, ip, state;
	__u64 first_argument;
	__s32 syscall;
	__u32 unused;
};

static inline int entry_is_from_user(const struct entry_registers *entry)
{
	return !(entry->state & 0xf); /* PSR_MODE_EL0t, or AArch32's user mode */
}

static inline int entry_is_64_bit(const struct entry_registers *entry)
{
	return !(entry->state & 0x10); /* PSR_MODE32_BIT */
}

static inline int entry_is_new_thread(const struct entry_registers *entry)
{
	const __s32 clone = 220, clone3 = 435;

	return entry->x[0] == 0 &&
	       ((entry->syscall == clone && entry->x[1]) || entry->syscall == clone3);
}

/* rt_sigreturn is the last instruction of its trampoline, so IP is then past the end of it. */
static inline int entry_ip_is_exact(const struct entry_registers *entry)
{
	const __s32 rt_sigreturn = 139;

	return entry->syscall != rt_sigreturn;
}

static inline __u64 entry_argument(const struct entry_registers *entry, int index)
{
	return entry->x[index];
}

static inline void entry_read(const struct entry_registers *entry, __u64 *values)
{
	__builtin_memcpy(values, entry, REG_COUNT * sizeof(*values));
}

static inline __u32 signal_context_slot(__u32 reg)
{
	return reg;
}

/* glibc and musl keep a thread's descriptor, of a size that each release chooses, just below the
 * thread pointer. The kernel learns a first thread's pointer only when that first leaves the CPU,
 * and until then there is no other thread to take it for. */
static inline int thread_is(__u64 thread_pointer, __u64 id)
{
	return !thread_pointer || thread_pointer - id < USER_PAGE;
}
