/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The few A64 instructions that build frames and make calls, for BPF and the collector alike. Each
 * instruction is one 32-bit word. The names are those of Arm's Architecture Reference Manual. */
#pragma once

#include "arch/registers.h"

#define A64_SIZE 4

#define A64_PUSH_RECORD 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */
#define A64_POP_RECORD	0xa8c17bfdU /* ldp x29, x30, [sp], #16 */
#define A64_SET_FP	0x910003fdU /* mov x29, sp */
#define A64_SP_FROM_FP	0x910003bfU /* mov sp, x29 */
#define A64_RET		0xd65f03c0U
#define A64_NOP		0xd503201fU
#define A64_AUTIASP	0xd50323bfU

#define A64_BR(reg)  (0xd61f0000U | (reg) << 5)
#define A64_BLR(reg) (0xd63f0000U | (reg) << 5)

/* The register that is written, or that a load or a store moves. */
static inline __u32 a64_rd(__u32 code)
{
	return code & 31;
}

/* The first source, or the base of an address. */
static inline __u32 a64_rn(__u32 code)
{
	return code >> 5 & 31;
}

/* The second register of a pair. */
static inline __u32 a64_rt2(__u32 code)
{
	return code >> 10 & 31;
}

static inline __s32 a64_signed(__u32 code, int first_bit, int bits)
{
	return (__s32)(code << (32 - first_bit - bits)) >> (32 - bits);
}

static inline int a64_is_b(__u32 code)
{
	return code >> 26 == 0x05;
}

static inline int a64_is_bl(__u32 code)
{
	return code >> 26 == 0x25;
}

static inline int a64_is_blr(__u32 code)
{
	return (code & ~(31U << 5)) == A64_BLR(0);
}

static inline int a64_is_call(__u32 code)
{
	return a64_is_bl(code) || a64_is_blr(code);
}

/* b.cond, cbz, cbnz, tbz or tbnz. */
static inline int a64_is_branch(__u32 code)
{
	return code >> 24 == 0x54 || (code & 0x7c000000) == 0x34000000;
}

/* From a b, a bl or one of those to its target. */
static inline __s32 a64_distance(__u32 code)
{
	if ((code & 0x7c000000) == 0x14000000)
		return A64_SIZE * a64_signed(code, 0, 26);
	return A64_SIZE * a64_signed(code, 5, (code & 0x7e000000) == 0x36000000 ? 14 : 19);
}

/* A 64-bit add or sub of a constant. With SP on either side, mov is one too. */
static inline int a64_is_add(__u32 code)
{
	return (code & 0xbf800000) == 0x91000000;
}

static inline __s32 a64_addend(__u32 code)
{
	__s32 size = (__s32)(code >> 10 & 0xfff) << (code >> 22 & 1 ? 12 : 0);

	return code >> 30 & 1 ? -size : size;
}

static inline int a64_is_adrp(__u32 code)
{
	return (code & 0x9f000000) == 0x90000000;
}

/* The constant of an adr, in bytes, or of an adrp, in pages. */
static inline __s64 a64_adr_distance(__u32 code)
{
	return (__s64)a64_signed(code, 5, 19) * 4 + (code >> 29 & 3);
}

static inline __u64 a64_adrp_page(__u32 code, __u64 address)
{
	return (address & ~0xfffULL) + a64_adr_distance(code) * 0x1000;
}

/* ldr xT, [xN, #offset] */
static inline int a64_is_ldr(__u32 code)
{
	return code >> 22 == 0x3e5;
}

static inline __u32 a64_ldr_offset(__u32 code)
{
	return 8 * (code >> 10 & 0xfff);
}
