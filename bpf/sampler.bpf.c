// SPDX-License-Identifier: MIT OR GPL-2.0
/* The kernel side, as one object. The collector loads only the programs that its options and its
 * choice of hook need. */
#include "bpf/on_switch.h"
#include "bpf/on_sys_exit.h"
#include "bpf/on_tasks.h"
#include "bpf/on_tick.h"
#include "bpf/sweep.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
