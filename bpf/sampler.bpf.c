// SPDX-License-Identifier: MIT OR GPL-2.0
/* The kernel side: every program that the collector attaches. */
#include "bpf/kernel.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
