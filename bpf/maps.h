/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The maps that the programs share. The collector sets the sizes that depend on the
 * machine or the options. */
#pragma once

#include "bpf/base/kernel.h"
#include "bpf/base/verifier.h"
#include "bpf/shared.h"

#define SECOND 1000000000ULL

#define SENT_STACK_SLOTS 8192

/* Picks one random point in each stretch of a thread's waiting time. */
struct carry {
	__u64 stretch;
	__u64 to_point, after_point;
	__s64 balance; /* time waited less time charged, since `stretch` last changed */
	__s64 arrears; /* the same from before then, which later charges make up */
};

/* Compares the ticks that a thread's short runs got with what they were billed; see runs.h. */
struct short_runs {
	__s32 head_start;  /* the last run's: how much more it was billed than it lasted */
	__u32 head_starts; /* their sum, less the whole periods that have been made up */
	__u32 lengths;	   /* the sum of the runs' lengths, less `expected` periods */
	__u32 expected;	   /* how many ticks those runs should have got */
	__s32 lacking;	   /* how many fewer they did get, after corrections */
	__s16 skew;	   /* 1 while ticks are known to miss the thread, -1 while they favour it */
	__s16 owed;	   /* ticks to make up, or if negative to skip */
};

/* For how long a thread has been busy; see stretches.h. */
struct busy_track {
	__u64 since; /* 0 until it has rested */
	__u64 short_length;
	__u32 short_count;
	__u8 event_loop, resting;
};

/* Only threads that are, or have been, in scope have one. */
struct thread_state {
	__u64 off_since;      /* the start of the wait that is still to be charged; 0 on the CPU */
	__u64 runnable_since; /* 0 while it is blocked */
	__u64 wait_began;     /* as off_since, but no sweep moves it */
	__u64 last_waking;
	__u16 sleep_state; /* the task's state as it left the CPU */
	__u8 level;	   /* its process's, when it last ran */
	__u8 descendant;   /* of a --pid */
	__u8 preempted;	   /* within the kernel, as it left the CPU */
	__u8 released;	   /* `release` ended this wait, and has its holder */
	__u8 timed_out;	   /* the last wait that may have been for a lock had no release */
	__u8 throttled;	   /* by its cgroup, as it became runnable */
	__u8 dying;	   /* the collector has its last stack */
	__u8 swept;	   /* a sweep has seen this wait */
	__u8 remembered;   /* and took these: */
	__u8 hint;
	__u64 user_stack, kernel_stack, labels, peer;

	__u64 delivered_at;	 /* when it last put data into a Unix socket */
	struct throttle process; /* in the group leader only */
	__u32 last_thread;	 /* so too: once the kernel has killed it, whose stack is wanted */
	struct carry blocked, queued;
	struct short_runs runs;
	struct release release; /* the last that woke it */
	struct busy_track busy;
};

/* A thread was blocked from `since`, then in a run queue from `woken`, up to `until`. */
struct wait {
	__u64 since, woken, until;
	__u64 began;	/* before `since`, if a sweep has charged the first part */
	__u32 ended;	/* the thread runs again */
	__u32 released; /* as in its thread_state */
	__u64 whole;	/* once it has ended: what all of the blocked part weighs, from `began` */
	/* What to charge for each part, in the totals and in captures. Often nothing. */
	__u64 blocked, queued, captured_blocked, captured_queued;
	__u32 sleep_state, in_iowait;
	__u16 throttled, polling; /* for enum time_type */
	__u64 threshold;	  /* at which it was sampled; 0 if it was sure to be charged */
	__u64 unsampled; /* time on the CPU that no tick saw, which takes this wait's stack */
};

/* For HOOK_SYS_EXIT, which cannot see a thread's memory at the moment that it runs again. */
struct deferral {
	__u32 owed;	  /* `wait` lacks only its user stack */
	__u32 in_syscall; /* the thread's next wait ends in a return from a system call */
	struct wait wait;
	__u64 kernel_stack;
	__u64 user_stack, walked_at, walked_epoch; /* for its other waits */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control);
} controls SEC(".maps");

/* The collector makes the two maps that this holds. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 2);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_HASH);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(struct sample_key));
			__uint(value_size, sizeof(struct sample_count));
		});
} count_sets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

/* Stacks sent in this bucket, by the low bits of their ids. A collision only causes a resend. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SENT_STACK_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} sent_stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u32); /* enum process_verdict */
} sent_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, __u32);
} scope_cgroups SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} scope_pids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32); /* enum capture_mark */
} captured_pids SEC(".maps");

#define TASK_STORAGE(name, value_type)                   \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, int);                        \
		__type(value, value_type);               \
	} name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

/* The scheduler's hooks never create storage: an allocation may wake kswapd, and so take the
 * run-queue lock that they run under. */
TASK_STORAGE(threads, struct thread_state);
TASK_STORAGE(deferrals, struct deferral);
/* On group leaders. A task lets go of its executable well before it stops using the CPU. */
TASK_STORAGE(executables, struct executable);

static __always_inline struct control *get_control(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&controls, &zero);
}

static __always_inline struct thread_state *find_thread(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, NULL, 0);
}

/* Waking the collector costs more than a sample, so records wait until there are many. */
static __always_inline __u64 lazy_wakeup(void *ring)
{
	__u64 waiting = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);

	return waiting > bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 8 ? BPF_RB_FORCE_WAKEUP :
									 BPF_RB_NO_WAKEUP;
}

static __always_inline void notify(__u32 record_type)
{
	bpf_ringbuf_output(&records, &record_type, sizeof(record_type), BPF_RB_FORCE_WAKEUP);
}
