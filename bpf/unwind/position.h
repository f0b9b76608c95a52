/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where a walk has got to, in BPF or on the host. */
#pragma once

#include "bpf/base/verifier.h"
#include "bpf/unwind/records.h"
#include "bpf/unwind/stack.h"

#define STACK_GOES_ON STACK_END_COUNT

#define RUNTIME_STATE_WORDS 20

/* How far bpf/unwind/resume.h has got. */
enum resume_phase { RESUME_NONE, RESUME_SEEKING, RESUME_TRYING, RESUME_JOINED, RESUME_DONE };

struct walk_position {
	/* Why the native stack has ended, while a runtime adds what it still can; else 0. */
	__u64 cut;
	struct {
		__u32 phase;
		__u32 base; /* the count of words before its frames */
		__u64 slot; /* of the stack, to look at next */
	} resume;
	struct frame_registers regs;
	__u32 guessed; /* the last step was by frame pointer, or by an inferred rule */
	__u16 process_pushed;
	__u16 stamp;	      /* for WORD_PROCESS, or 0 */
	__u32 called_nowhere; /* see step_out_of_nowhere() */
	__u32 undescribed;    /* a later walk will know more of the runtime that was met */
	__u64 runtime_state[RUNTIME_STATE_WORDS]; /* zero at the leaf, and the runtime's to use */
};

/* Moves to a caller, of which only these registers are known. `ip` is a return address. */
static inline void position_move(struct walk_position *at, __u64 ip, __u64 sp, __u64 fp)
{
	at->regs.value[REG_IP] = registers_plain(&at->regs, ip);
	at->regs.value[REG_SP] = sp;
	at->regs.value[REG_FP] = fp;
	at->regs.known = REG_BIT(REG_IP) | REG_BIT(REG_SP) | REG_BIT(REG_FP);
	at->regs.exact = at->regs.sp_is_least = 0;
}

static inline __u32 walk_take_failure(__u32 *failed)
{
	__u32 was = *failed;

	*failed = 0;
	return was;
}

static inline int mapping_is_generated(const struct mapping *mapping)
{
	return mapping->kind == MAPPING_ANONYMOUS || mapping->file.state == FILE_NOT_ELF;
}

static inline int mapping_awaits_table(const struct mapping *mapping)
{
	return mapping->kind == MAPPING_FILE &&
	       (mapping->file.state == FILE_REPORTED || mapping->file.state == FILE_WANTED);
}
