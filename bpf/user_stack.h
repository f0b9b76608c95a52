/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Walks a task's user stack in the kernel, by the tables that the collector loads.
 * Programs call unwind_user_stack() or unwind_sleeping_stack(), and read `walk->stack`. */
#pragma once

#include "bpf/runtimes/all.h"
#include "bpf/runtimes/go/copy.h"
#include "bpf/unwind/copy.h"
#include "bpf/unwind/resume.h"

#define WALK_MAX_STEPS (4 * USER_STACK_WORDS)
/* A sleeping task's steps are run again at each miss. */
#define WALK_MAX_SLOW_STEPS (4 * WALK_MAX_STEPS)

static __always_inline int walk_runtime_frame(struct unwind_walk *walk)
{
	__u64 key = walk->image;
	struct runtime_description *process = bpf_map_lookup_elem(&unwind_processes, &key);

	if (!process) {
		runtime_announce(walk);
		key = file_description_key(walk->mapping.file.id);
		process = bpf_map_lookup_elem(&unwind_processes, &key);
	}
	if (!process) {
		walk->at.undescribed = 1;
		return RUNTIME_PASS;
	}
	if (walk->mapping.file.runtime && walk->mapping.file.runtime != process->runtime)
		return RUNTIME_PASS;
	walk->failed = 0;
	return runtime_step(walk, process);
}

static __always_inline int walk_native_frame(struct unwind_walk *walk)
{
	__u64 address = registers_address(&walk->at.regs);

	if (address < walk->mapping.start || address >= walk->mapping.end)
		mapping_find(walk, address);
	if ((walk->mapping.kind == MAPPING_NO_CODE || mapping_awaits_table(&walk->mapping)) &&
	    !runtime_claims_mapping(walk)) {
		if (walk->mapping.kind != MAPPING_NO_CODE)
			return STACK_TABLE_LATE;
		return walk->dying ? step_out_of_nowhere(walk) : walk_gone_astray(walk);
	}
	if (walk->mapping.file.runtime || mapping_is_generated(&walk->mapping)) {
		int taken = walk_runtime_frame(walk);

		if (taken != RUNTIME_PASS)
			return taken;
	}

	int end = walk_plain_frame(walk);

	return end == STACK_RUNTIME && walk->rule.kind == RULE_GOROUTINE ? go_step(walk) : end;
}

static __always_inline int walk_past_cut(struct unwind_walk *walk)
{
	__u64 key = walk->image;
	struct runtime_description *process = bpf_map_lookup_elem(&unwind_processes, &key);

	walk->failed = 0;
	if (process && runtime_outlasts_cut(process))
		return runtime_step(walk, process);
	return process && walk->at.cut == STACK_COPIED ? resume_begin(walk) : (int)walk->at.cut;
}

/* Returns STACK_GOES_ON, or why the stack ends at this frame. */
UNWIND_FUNCTION int walk_frame(struct unwind_walk *walk)
{
	if (!walk)
		return STACK_NONE;
	if (walk->at.resume.phase == RESUME_SEEKING)
		return resume_seek(walk);
	if (walk->at.cut && !walk->at.resume.phase)
		return walk_past_cut(walk);
	resume_mark(walk);

	int end = walk_native_frame(walk);

	if (walk->at.resume.phase)
		return resume_check(walk, end);
	if (end != STACK_NO_RULE && end != STACK_UNREADABLE && end != STACK_BAD_ADDRESS &&
	    end != STACK_BAD_FILE && end != STACK_TABLE_BUDGET && end != STACK_STALLED)
		return end;
	walk->at.cut = end;
	return STACK_GOES_ON;
}

/* Ends a stack at its first frame. */
static __always_inline int walk_leaf_only(struct unwind_walk *walk, enum stack_end end)
{
	mapping_find(walk, registers_address(&walk->at.regs));
	/* A 32-bit process has another vDSO than the one that the collector knows. */
	if (walk->mapping.kind == MAPPING_FILE && !walk->mapping.is_vdso)
		walk_push_frame(walk);
	return end;
}

/* Returns STACK_GOES_ON if there are frames to walk. `entry` is the task's struct pt_regs. */
UNWIND_FUNCTION int walk_begin(struct unwind_walk *walk, __u64 entry)
{
	struct unwind_control *control = walk_control();

	if (!walk || !control)
		return STACK_NONE;

	struct task_struct___unwind *task = (void *)walk->task;
	struct mm_struct___unwind *mm = BPF_CORE_READ(task, mm);

	walk->stack.count = 0;
	/* Within exec the registers are still the old program's, until about when end_code is set.
	 */
	if (!mm || BPF_CORE_READ(task, flags) & TASK_HAS_NO_USER_SIDE ||
	    !BPF_CORE_READ(mm, end_code) ||
	    bpf_probe_read_kernel(&walk->scratch.entry, sizeof(walk->scratch.entry), (void *)entry))
		return STACK_NONE;

	walk->mm = (__u64)mm;
	walk->image = address_space_id(walk->task, walk->mm);
	walk->now = bpf_ktime_get_ns();
	walk->serial = walk->now > walk->serial ? walk->now : walk->serial + 1;
	walk->version = mappings_version(walk) + control->evictions;
	walk->window_start = 1;
	walk->missed = walk->copy.id = 0;
	walk->mapping = (struct mapping){};
	walk->at = (struct walk_position){};
	registers_from_entry(&walk->at.regs, &walk->scratch.entry);
	walk->at.regs.signature_bits = address_space_signature_bits(walk->mm);

	if (control->copy_only)
		return entry_is_64_bit(&walk->scratch.entry) ? STACK_TABLE_LATE : STACK_32_BIT;
	if (!entry_is_64_bit(&walk->scratch.entry))
		return walk_leaf_only(walk, STACK_32_BIT);
	if (entry_is_new_thread(&walk->scratch.entry))
		return walk_leaf_only(walk, STACK_WHOLE);
	return STACK_GOES_ON;
}

struct walk_loop {
	struct unwind_walk *walk;
	struct task_struct *task;
};

static long walk_current_frame(__u32 step __attribute__((unused)), struct walk_loop *loop)
{
	struct unwind_walk *walk = loop->walk;

	walk->stack.end = walk_frame(walk);
	return walk->stack.end != STACK_GOES_ON;
}

static long walk_sleeping_frame(__u32 step __attribute__((unused)), struct walk_loop *loop)
{
	struct unwind_walk *walk = loop->walk;
	__u32 count = walk->stack.count;

	walk->before_step = walk->at;
	walk->stack.end = walk_frame(walk);
	if (!walk->missed)
		return walk->stack.end != STACK_GOES_ON;
	remote_fetch_missed(walk, loop->task);
	walk->at = walk->before_step;
	walk->stack.count = count;
	walk->stack.end = STACK_GOES_ON;
	return 0;
}

/* A page that cannot be read is left out: a large frame need not have touched it. */
static __always_inline long copy_next_page(struct walk_loop *loop, int sleeping)
{
	struct unwind_walk *walk = loop->walk;
	void *page = (void *)walk->copy.next;

	if (sleeping && !walk->sweep)
		return 1;
	if (walk->copy.next >= walk->copy.end)
		return sleeping ? 1 : bounded(!copy_take_extra(walk), 1);
	walk->page.address = walk->copy.next;
	walk->copy.next += USER_PAGE;
	if (sleeping ? bpf_copy_from_user_task(walk->page.words, USER_PAGE, page, loop->task, 0) :
		       bpf_probe_read_user(walk->page.words, USER_PAGE, page))
		return 0;
	return bounded(!copy_page(walk), 1);
}

static long copy_current_page(__u32 page __attribute__((unused)), struct walk_loop *loop)
{
	return copy_next_page(loop, 0);
}

static long copy_sleeping_page(__u32 page __attribute__((unused)), struct walk_loop *loop)
{
	return copy_next_page(loop, 1);
}

/* The frame whose table is late comes first, so that it is there even if the copy is lost. */
static __always_inline void walk_send_copy(struct walk_loop *loop, int sleeping)
{
	struct unwind_walk *walk = loop->walk;

	if (walk->mapping.kind == MAPPING_FILE)
		walk_push_frame(walk);
	if (walk->stack.count >= walk->max_words || !copy_begin(walk))
		return;
	if (!sleeping && walk->dying)
		go_extend_copy(walk);
	if (sleeping)
		bpf_loop(COPY_MAX_PAGES, copy_sleeping_page, loop, 0);
	else
		bpf_loop(3 * COPY_MAX_PAGES, copy_current_page, loop, 0);
	if (copy_finish(walk) && walk_push(walk, word_make(WORD_COPY, walk->copy.id)))
		walk->stack.end = STACK_COPIED;
}

static __always_inline void walk_frames(struct walk_loop *loop, int sleeping)
{
	if (sleeping)
		bpf_loop(WALK_MAX_SLOW_STEPS, walk_sleeping_frame, loop, 0);
	else
		bpf_loop(WALK_MAX_STEPS, walk_current_frame, loop, 0);
}

/* A copy holds only the native stack, so the frames that only BPF can read follow it. */
static __always_inline void walk_past_copy(struct walk_loop *loop, int sleeping)
{
	struct unwind_walk *walk = loop->walk;

	walk->at.cut = walk->stack.end;
	walk_frames(loop, sleeping);
	resume_finish(walk);
	walk->stack.end = walk->at.cut;
}

/* Charges the user for what the walk has sent, and sets how much more it may send. */
UNWIND_FUNCTION int walk_account(struct unwind_walk *walk)
{
	struct payer *payer = walk ? find_payer(walk->payer) : NULL;

	if (!payer)
		return 0;
	if (walk->sent)
		ring_charge(&unwind_records, &payer->unwind_records, walk->sent, 0);
	walk->sent = 0;
	walk->may_send = ring_room(&unwind_records, &payer->unwind_records);
	return 0;
}

static __always_inline void walk_stack(struct unwind_walk *walk, struct task_struct *task,
				       __u32 pid, __u32 tid, __u32 max_words, int sleeping)
{
	struct walk_loop loop = { walk, task };

	/* Through memory, where the verifier stops seeing pointers in them. */
	*(volatile __u64 *)&walk->task = (__u64)task;
	*(volatile __u64 *)&walk->mm = bpf_task_pt_regs(task);
	walk->pid = pid;
	walk->tid = tid;
	walk->max_words = max_words < USER_STACK_WORDS ? max_words : USER_STACK_WORDS;
	walk->sleeping = sleeping;
	walk_account(walk);
	walk->stack.end = walk_begin(walk, *(volatile __u64 *)&walk->mm);
	if (walk->stack.end == STACK_GOES_ON)
		walk_frames(&loop, sleeping);
	if (walk->stack.end == STACK_GOES_ON) {
		walk->stack.end = STACK_TOO_DEEP;
	} else if (walk->stack.end == STACK_TABLE_LATE) {
		walk_send_copy(&loop, sleeping);
		walk_past_copy(&loop, sleeping);
	}
	if (walk->sent)
		walk_account(walk);
}

/* `task` is the current one. `pid` and `tid` are its ids in the collector's namespace. Set
 * `walk->payer` first, here and below. */
static __always_inline void unwind_user_stack(struct unwind_walk *walk, struct task_struct *task,
					      __u32 pid, __u32 tid, __u32 max_words)
{
	walk_stack(walk, task, pid, tid, max_words, 0);
}

/* For any task that is not running, from a sleepable program. Set `walk->sweep` first. */
static __always_inline void unwind_sleeping_stack(struct unwind_walk *walk,
						  struct task_struct *task, __u32 pid, __u32 tid,
						  __u32 max_words)
{
	walk_stack(walk, task, pid, tid, max_words, 1);
	if (!walk->sweep && walk->stack.end != STACK_WHOLE && walk->stack.end != STACK_NONE)
		walk->stack.end = STACK_STALLED;
}
