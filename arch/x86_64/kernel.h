/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* x86-64's part of arch/kernel.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__u64 ctx_id;
	void *vdso;
} mm_context_t___machine;

struct mm_struct___machine {
	mm_context_t___machine context;
};

struct thread_struct___machine {
	unsigned long fsbase;
};

struct task_struct___machine {
	struct thread_struct___machine thread;
};

#pragma clang attribute pop

static __always_inline __s64 successor_of(__s64 call)
{
	switch (call) {
	case __NR_poll:
		return __NR_ppoll;
	case __NR_select:
		return __NR_pselect6;
	case __NR_epoll_wait:
		return __NR_epoll_pwait;
	case __NR_pause:
		return __NR_rt_sigsuspend;
	case __NR_vfork:
		return __NR_clone;
	default:
		return call;
	}
}

static __always_inline struct system_call entry_system_call(const struct entry_registers *entry)
{
	return (struct system_call){ successor_of(entry->syscall),
				     { entry->di, entry->si, entry->dx } };
}

static __always_inline __s64 entry_at_call_number(__u64 address)
{
	const struct entry_registers *entry = (void *)address;
	__s64 number = -1;

	bpf_probe_read_kernel(&number, sizeof(number), &entry->syscall);
	return successor_of(number);
}

#define THREAD_TLS_TABLE 8

static __always_inline __u64 task_thread_pointer(__u64 task)
{
	return BPF_CORE_READ((struct task_struct___machine *)task, thread.fsbase);
}

static __always_inline __u64 address_space_id(__u64 task __attribute__((unused)), __u64 mm)
{
	return BPF_CORE_READ((struct mm_struct___machine *)mm, context.ctx_id);
}

static __always_inline __u64 address_space_vdso(__u64 mm)
{
	return (__u64)BPF_CORE_READ((struct mm_struct___machine *)mm, context.vdso);
}

static __always_inline __u64 address_space_signature_bits(__u64 mm __attribute__((unused)))
{
	return 0;
}

static __always_inline void store_after_the_rest(__u64 *place, __u64 value)
{
	asm volatile("" ::: "memory");
	*place = value;
}
