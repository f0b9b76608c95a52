/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Shares the room in the sockets' maps among users, as shares.h describes. */
#pragma once

#include "bpf/maps.h"
#include "bpf/shares.h"

#define MAX_ROUTES 8192

/* One for each map, counted in its entries. */
enum socket_budget { BUDGET_OPENED, BUDGET_ROUTES, BUDGET_USERS, BUDGET_COUNT };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, BUDGET_COUNT);
	__type(key, __u32);
	__type(value, struct shares);
} socket_budgets SEC(".maps");

static __always_inline bool has_room(__u32 budget, __u32 payer, __u64 limit)
{
	const struct shares *shares = bpf_map_lookup_elem(&socket_budgets, &budget);

	return shares &&
	       share_room(shares->held[bounded(payer, PAYER_COUNT - 1)], shares->total, limit);
}

/* Call it when an entry has been added, with 1, or deleted, with -1. */
static __always_inline void charge_entry(__u32 budget, __u32 payer, __s64 change)
{
	struct shares *shares = bpf_map_lookup_elem(&socket_budgets, &budget);

	if (!shares)
		return;
	__sync_fetch_and_add(&shares->held[bounded(payer, PAYER_COUNT - 1)], change);
	__sync_fetch_and_add(&shares->total, change);
}
