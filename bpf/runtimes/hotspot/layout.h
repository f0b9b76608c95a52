/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF and the collector tell each other about HotSpot. */
#pragma once

#include <linux/types.h>

#define HOTSPOT_MAX_HEAPS    4
#define HOTSPOT_MAX_EDGES    64
#define HOTSPOT_MAX_OFFSET   248 /* within what is fetched at once */
#define HOTSPOT_FREE_SEGMENT 0xff

/* A part of the code cache. Its map has a byte for each segment: 0 where a block starts, and
 * otherwise how many segments to go back. A block is a header and then a blob. */
struct hotspot_heap {
	__u64 start, size;
	__u64 map;
	__u64 segment_bits;
};

/* Offsets of members. */
struct hotspot_layout {
	__u32 block_used, block_size;
	__u32 blob_name, blob_size, blob_header_size, blob_frame_size, blob_frame_complete;
	__u32 blob_code;       /* where the instructions start: */
	__u32 code_is_address; /* an address up to JDK 22, and since then an offset */
	__u32 blob_fetch;      /* as much of a block as holds these */

	__u32 nmethod_size;		   /* a blob with a header of this size is an nmethod */
	__u32 nmethod_from, nmethod_fetch; /* the part of it that holds the next three */
	__u32 nmethod_id, nmethod_stubs, nmethod_original_pc;

	__u32 const_size, const_code_size, const_fetch; /* bytecodes follow a ConstMethod */
	__u32 method_const, const_pool, const_name, pool_class, class_name, symbol_hash;
};

/* Instructions of the interpreter's at which a frame is being built or taken down. */
struct hotspot_edge {
	__u32 start; /* from the interpreter's */
	__u16 size;
	/* The register that holds the return address. REG_SP and REG_FP say that it is on top of
	 * the stack, and in the frame. */
	__u8 ip;
	__u8 sp; /* the register that holds the caller's SP; REG_FP says that the frame does */
};

struct hotspot_description {
	struct hotspot_layout layout;
	__u64 code_start, code_size; /* all of the heaps */
	struct hotspot_heap heaps[HOTSPOT_MAX_HEAPS];
	__u64 interpreter_start, interpreter_size;
	__u64 call_stub_return; /* where Java returns to the VM that called it */
	__u64 sender_sp; /* the register in which an interpreted method gets its caller's SP */
	struct hotspot_edge edges[HOTSPOT_MAX_EDGES];
};

/* The top two bits of a frame's head. A head of 0 is a frame that could not be read. */
enum hotspot_kind {
	HOTSPOT_STUB,	     /* the address of its name */
	HOTSPOT_INTERPRETED, /* the address of a Method, and then a word with its mark */
	HOTSPOT_COMPILED,    /* a compile id (22 bits), and an offset in the code cache (32) */
	HOTSPOT_UNINLINED,   /* the same, in a prologue or an epilogue: nothing is inlined there */
};

#define HOTSPOT_KIND_SHIFT 54
#define HOTSPOT_VALUE_MASK ((1ULL << HOTSPOT_KIND_SHIFT) - 1)
#define HOTSPOT_ID_MASK	   (HOTSPOT_VALUE_MASK >> 32)

/* BPF sends each new frame, so that it is read while the process and the code are still there. */
struct hotspot_frame {
	__u64 head, mark;
};

static inline __u64 hotspot_head(enum hotspot_kind kind, __u64 value)
{
	return (__u64)kind << HOTSPOT_KIND_SHIFT | (value & HOTSPOT_VALUE_MASK);
}

/* The low bits of a mark are its place: one more than the index of the running bytecode, or 0. */
#define HOTSPOT_PLACE_MASK 0xffffULL

/* The rest tells a method from one that takes its address once its class is unloaded. `class_name`
 * is the address of a Symbol, which may be used again too, but `hash` is drawn at random for each.
 */
static inline __u64 hotspot_mark(__u64 class_name, __u16 hash, __u16 name_index)
{
	return ((class_name ^ (__u64)hash << 48 ^ (__u64)name_index << 32) *
		0x9e3779b97f4a7c15ULL) &
	       ~HOTSPOT_PLACE_MASK;
}

/* From the addresses of a bytecode and of a method's first. 0 if it is not that method's. */
static inline __u64 hotspot_place(__u64 bytecode, __u64 first, __u16 code_size)
{
	return bytecode - first < code_size ? bytecode - first + 1 : 0;
}
