/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF reads of the kernel that differs between processors. Tasks and address spaces are
 * passed as their kernel addresses. */
#pragma once

#include <asm/unistd.h>
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/registers.h"

struct system_call {
	__s64 number; /* negative if there is none */
	__u64 arguments[3];
};

/* The call that a 64-bit task is in. An old call that not every machine has, such as poll(), is
 * given the number of its successor, ppoll(), whose first arguments are the same. */
static __always_inline struct system_call entry_system_call(const struct entry_registers *entry);

/* The number of the call that saved the registers at this kernel address, as above. */
static __always_inline __s64 entry_at_call_number(__u64 address);

/* The address of the thread's own data, which thread_is() compares with pthread_self(). At
 * THREAD_TLS_TABLE from there is the address of its table of libraries' thread-local blocks. */
static __always_inline __u64 task_thread_pointer(__u64 task);

/* A number of 48 bits that no other address space has had since boot. An exec makes a new one. */
static __always_inline __u64 address_space_id(__u64 task, __u64 mm);

static __always_inline __u64 address_space_vdso(__u64 mm);

/* The bits of a return address in which a function may have signed it. */
static __always_inline __u64 address_space_signature_bits(__u64 mm);

/* A store that no other CPU sees before this one's earlier stores. */
static __always_inline void store_after_the_rest(__u64 *place, __u64 value);

#include MACHINE(kernel.h)
