/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Keeps the time that a hypervisor steals out of CPU profiles.
 *
 * Ticks come by the wall clock, which runs on while the hypervisor has taken the CPU away. Most
 * kernels do not bill that time to the thread that was running, so with 7% of it stolen, ticks
 * would add up to about 7% more than the bill. Each CPU therefore keeps a surplus: how much more
 * time its ticks stand for than its threads were billed. Whenever that reaches a period, a tick is
 * skipped.
 *
 * Stolen time adds to the surplus. But a theft that lasts longer than a period also swallows ticks,
 * and so the time that no tick stands for is taken off again.
 *
 * This is only the arithmetic, so that a test can run it on a simulated CPU. */
#pragma once

#include <linux/types.h>

/* The kernel's total of stolen time can be behind by one of its own ticks, which are at most this
 * many nanoseconds apart. */
#define STEAL_LAG 10000000LL

/* A negative surplus is wanted only until that total catches up. Each tick forgets this part. */
#define STEAL_FADING 256

/* `total`, below, is always the kernel's total of the time stolen from this CPU. */
struct steal_account {
	__s64 surplus;
	__u64 covered_to;  /* the last tick, or else when the CPU left idle */
	__u64 ticked;	   /* whether there has been a tick since it left idle */
	__u64 stolen_then; /* the total, when the running thread got the CPU */
	__s64 counted;	   /* how much of the increase since then is in the surplus */
};

static inline void steal_count(struct steal_account *account, __s64 stolen_in_run)
{
	account->surplus += stolen_in_run - account->counted;
	account->counted = stolen_in_run;
}

/* The time between two ticks is stood for by exactly one period. That before the first tick, or
 * after the last, is stood for in full on average, but by no more than a period. */
static inline void steal_cover(struct steal_account *account, __u64 now, __s64 period,
			       int between_ticks)
{
	__s64 elapsed = now - account->covered_to;

	if (between_ticks || elapsed > period)
		account->surplus -= elapsed - period;
	account->covered_to = now;
}

static inline void steal_leave_idle(struct steal_account *account, __u64 now, __u64 total)
{
	*account = (struct steal_account){ .surplus = account->surplus,
					   .covered_to = now,
					   .stolen_then = total };
}

/* Call at each tick of a CPU that is not idle. Returns whether to skip the tick. */
static inline int steal_skips_tick(struct steal_account *account, __u64 now, __u64 total,
				   __s64 period)
{
	steal_count(account, total - account->stolen_then);
	steal_cover(account, now, period, account->ticked);
	account->ticked = 1;
	if (account->surplus < 0)
		account->surplus += (__u64)-account->surplus / STEAL_FADING;
	/* More than this cannot have come from theft, but from a machine that was paused. */
	if (account->surplus > 3 * period + STEAL_LAG)
		account->surplus = 3 * period + STEAL_LAG;
	if (account->surplus < period)
		return 0;
	account->surplus -= period;
	return 1;
}

/* Call as a thread leaves the CPU. `unbilled` is how much longer it ran than it was billed for.
 * Only so much of what was stolen counts: the rest was before it ran, while the CPU woke from idle.
 */
static inline void steal_end_run(struct steal_account *account, __u64 total, __s64 unbilled)
{
	__s64 stolen = total - account->stolen_then;

	if (unbilled < stolen)
		stolen = unbilled > 0 ? unbilled : 0;
	steal_count(account, stolen);
	account->stolen_then = total;
	account->counted = 0;
}

static inline void steal_enter_idle(struct steal_account *account, __u64 now, __s64 period)
{
	steal_cover(account, now, period, 0);
}
