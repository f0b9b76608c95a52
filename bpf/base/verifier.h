/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How to write code that the kernel's verifier accepts, whichever clang compiles it.
 *
 * The verifier must prove for itself that each index is within its array, and that each loop ends.
 * It sees only the instructions. But a compiler drops a check that it can prove needless, checks
 * one copy of a number and indexes with another, and turns `i < 4 && i < n` into `i != n`. Each
 * release of clang does more of this, so code that happens to load today may not with the next.
 *
 * The remedy is to let the compiler know no more than the verifier does:
 *
 * - Pass a number through bounded() at the place where it is used as an index, as a size, or as
 *   the result of a bpf_loop() callback.
 * - In a loop that stops at a variable count, pass the counter through it too:
 *
 *       for (__u64 i = 0; i < MAX && i < count; i = bounded(i + 1, MAX))
 *
 * - Mark a function GLOBAL, not merely noinline, to have it verified on its own.
 *
 * `make test-compilers` loads the programs as built by each clang, on each kernel. */
#pragma once

#ifdef __bpf__

/* The verifier checks such a function once, and not once for each path that leads to it. It then
 * assumes nothing about the arguments or the result: a pointer may be NULL, and a number may be
 * anything. Being weak makes the compiler assume nothing either. */
#define GLOBAL __attribute__((noinline, weak))

/* The lesser of `value` and `limit`, which is a constant. The comparison is in assembly, so the
 * compiler can neither remove it nor learn from it. */
#define bounded(value, limit)                                                \
	({                                                                   \
		unsigned long long bounded_ = (value);                       \
                                                                             \
		if (__builtin_constant_p(bounded_))                          \
			bounded_ = bounded_ <= (limit) ? bounded_ : (limit); \
		else                                                         \
			__asm__ volatile("if %0 <= %1 goto +1; %0 = %1"      \
					 : "+r"(bounded_)                    \
					 : "i"(limit));                      \
		bounded_;                                                    \
	})

#else /* The unwinder's steps are compiled into the collector too. */

static inline unsigned long long bounded(unsigned long long value, unsigned long long limit)
{
	return value < limit ? value : limit;
}

#endif
