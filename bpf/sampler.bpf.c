// SPDX-License-Identifier: MIT OR GPL-2.0
/* The kernel side, as one object. The collector loads only the programs that its options and its
 * choice of hook need. */
#include "bpf/memory/deaths.h"
#include "bpf/memory/resident.h"
#include "bpf/on_switch.h"
#include "bpf/on_sys_exit.h"
#include "bpf/on_tasks.h"
#include "bpf/on_tick.h"
#include "bpf/sockets/on_sockets.h"
#include "bpf/sweep.h"
#include "bpf/unwind/probe.h"

/* For `status`, and for the message when a program does not load. */
#define DOTTED(major, minor, patch) #major "." #minor "." #patch
#define VERSION(...)		    DOTTED(__VA_ARGS__)
const char compiler[] SEC(".rodata.compiler") = "clang " VERSION(__clang_major__, __clang_minor__,
								 __clang_patchlevel__);

char LICENSE[] SEC("license") = "Dual MIT/GPL";
