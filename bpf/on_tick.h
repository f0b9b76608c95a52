/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The program that samples a CPU. */
#pragma once

#include "bpf/runs.h"
#include "bpf/sample.h"

/* The cookie is 0 for the always-on events, and otherwise names a capture. */
SEC("perf_event")
int on_tick(struct entry_registers *interrupted)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch = get_scratch(CONTEXT_TICK);
	const struct control *control = get_control();
	__u32 cookie = bpf_get_attach_cookie(interrupted);
	struct sample *sample;

	if (!scratch || !control || (!cookie && skips_tick(control, task)) ||
	    !in_scope(control, task, is_descendant(control, task)))
		return 0;
	sample = &scratch->sample;
	if ((cookie && !is_captured(control, task)) || !begin_sample(control, sample, task, false))
		return 0;
	if (!entry_is_from_user(interrupted)) {
		long size = bpf_get_stack(interrupted, sample->kernel_words,
					  sizeof(sample->kernel_words), 0);

		keep_kernel_stack(sample, size, false);
	}
	take_user_stack(scratch, task, USER_STACK_WORDS);
	if (cookie)
		send_event(sample, HINT_ON_CPU, bpf_ktime_get_ns(), 0, cookie);
	else
		count_sample(sample, HINT_ON_CPU, control->period);
	return 0;
}
