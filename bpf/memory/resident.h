/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The pass that tells the collector each process's resident memory, at each bucket's end. It reads
 * only the kernel's own counters, so it never waits. */
#pragma once

#include "bpf/memory/use.h"
#include "bpf/sample.h"

struct resident_scratch {
	struct sample sample;
	struct resident_record record;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct resident_scratch);
} resident_scratch SEC(".maps");

SEC("iter/task")
int list_resident(struct bpf_iter__task *ctx)
{
	const struct control *control = get_control();
	struct task_struct *task = ctx->task;
	struct resident_scratch *scratch;
	struct resident_record *record;
	struct sighting_record *process;
	__u32 zero = 0;
	__u64 address;

	/* A process can outlive its first thread. Each of the others then reports for it. */
	if (!task || !control || !task->mm || task->flags & PF_KTHREAD ||
	    (task->pid != task->tgid && task->group_leader->mm))
		return 0;
	scratch = bpf_map_lookup_elem(&resident_scratch, &zero);
	if (!scratch || !in_scope(control, task, is_descendant(control, task)) ||
	    !begin_sample(control, &scratch->sample, task, true))
		return 0;
	process = &scratch->sample.process;
	record = &scratch->record;
	__builtin_memset(record, 0, sizeof(*record));
	/* Through memory, where the verifier stops seeing a pointer. */
	*(volatile __u64 *)&record->founder = (__u64)task;
	address = *(volatile __u64 *)&record->founder;
	find_founder(process, address);
	record->founder = process->founder;
	record->process = process->id;
	record->start_time = process->start_time;
	record->mm = (__u64)BPF_CORE_READ(task, mm);
	record->address_space = address_space_id(address, record->mm);
	record->program = inode_key(BPF_CORE_READ(task, mm, exe_file, f_inode));
	read_memory_use(task, &record->memory);
	bpf_seq_write(ctx->meta->seq, record, sizeof(*record));
	return 0;
}
