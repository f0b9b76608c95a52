/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How users share a budget, in BPF and in the collector.
 *
 * A user may hold up to three times as much as is still free. One who is alone can so take three
 * quarters, and however many flood a budget, there is always room for one who holds little. Network
 * switches share their buffers among ports in the same way. */
#pragma once

#include <linux/types.h>

/* Whatever is taken from a budget is charged to a payer: a small number that stands for a user. */
#define PAYER_COUNT  1024
#define PAYER_ROOT   0
#define PAYER_DAEMON (PAYER_COUNT - 1) /* for the collector's own jobs */

#define SHARE_OF_FREE 3

static inline __u32 payer_of(__u32 uid)
{
	return uid ? 1 + uid % (PAYER_DAEMON - 1) : PAYER_ROOT;
}

/* How much more a user may take, who holds `own` of the `total` that is in use. */
static inline __u64 share_room(__u64 own, __u64 total, __u64 limit)
{
	__u64 allowed = total < limit ? SHARE_OF_FREE * (limit - total) : 0;

	return allowed > own ? (allowed - own) / (SHARE_OF_FREE + 1) : 0;
}

/* What each user holds of one budget. It starts as all zeroes. */
struct shares {
	__u64 total;
	__u64 held[PAYER_COUNT];
};

#ifndef __bpf__

static inline __u64 shares_room(const struct shares *shares, __u32 payer, __u64 limit)
{
	return share_room(shares->held[payer], shares->total, limit);
}

/* A negative amount gives some back. */
static inline void shares_charge(struct shares *shares, __u32 payer, __s64 amount)
{
	shares->held[payer] += amount;
	shares->total += amount;
}

/* Charges the amount if the payer has room for it, and returns whether it had. */
static inline int shares_take(struct shares *shares, __u32 payer, __u64 amount, __u64 limit)
{
	if (amount > shares_room(shares, payer, limit))
		return 0;
	shares_charge(shares, payer, (__s64)amount);
	return 1;
}

/* For a budget whose holders can be evicted: whether `other` must give way to a payer who wants
 * `amount` more, even with what it is using. Root never must. */
static inline int shares_must_yield(const struct shares *shares, __u32 other, __u32 payer,
				    __u64 amount)
{
	return other != PAYER_ROOT && shares->held[other] > shares->held[payer] + amount;
}

#endif
