/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* arm64's part of arch/kernel.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	void *vdso;
} mm_context_t___machine;

struct mm_struct___machine {
	unsigned long task_size;
	mm_context_t___machine context;
};

struct thread_struct___machine {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___machine {
	struct task_struct___machine *group_leader;
	int tgid;
	__u64 start_boottime, self_exec_id;
	struct thread_struct___machine thread;
};

#pragma clang attribute pop

static __always_inline struct system_call entry_system_call(const struct entry_registers *entry)
{
	return (struct system_call){ entry->syscall,
				     { entry->first_argument, entry->x[1], entry->x[2] } };
}

static __always_inline __s64 entry_at_call_number(__u64 address)
{
	const struct entry_registers *entry = (void *)address;
	__s32 number = -1;

	bpf_probe_read_kernel(&number, sizeof(number), &entry->syscall);
	return number;
}

#define THREAD_TLS_TABLE 0

static __always_inline __u64 task_thread_pointer(__u64 task)
{
	return BPF_CORE_READ((struct task_struct___machine *)task, thread.uw.tp_value);
}

/* An address space's own id here is its ASID, which the kernel gives out again. So this is a hash
 * of what tells one run of a program from another. */
static __always_inline __u64 address_space_id(__u64 task, __u64 mm __attribute__((unused)))
{
	struct task_struct___machine *thread = (void *)task;
	__u64 hash = BPF_CORE_READ(thread, group_leader, start_boottime);

	hash = (hash ^ (__u64)BPF_CORE_READ(thread, tgid) << 40) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 29 ^ BPF_CORE_READ(thread, self_exec_id)) * 0x9e3779b97f4a7c15ULL;
	return hash >> 16 ?: 1;
}

static __always_inline __u64 address_space_vdso(__u64 mm)
{
	return (__u64)BPF_CORE_READ((struct mm_struct___machine *)mm, context.vdso);
}

/* Pointer authentication signs in the bits that no user address has: how many depends on how the
 * kernel was configured. */
static __always_inline __u64 address_space_signature_bits(__u64 mm)
{
	return -BPF_CORE_READ((struct mm_struct___machine *)mm, task_size);
}

/* Stores are not seen in order here, but an exchange is a full barrier. */
static __always_inline void store_after_the_rest(__u64 *place, __u64 value)
{
	__sync_lock_test_and_set(place, value);
}
