/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What passes between the BPF programs and the collector.
 *
 * BPF counts samples in a hash map, under a key made of 64-bit ids. What an id stands for (a stack
 * or a process) goes through a ring buffer before the id's first use. There are two such maps:
 * BPF fills the active one while the collector empties the other. */
#pragma once

#include <linux/types.h>

#include "bpf/shares.h"

#define KERNEL_STACK_WORDS 127 /* the default of kernel.perf_event_max_stack */
#define TASK_NAME_SIZE	   16

/* Why a thread was off the CPU, as far as its system call tells. */
enum wait_hint {
	HINT_ON_CPU,
	HINT_UNSAMPLED, /* on the CPU too, but seen by no tick: it has the next wait's stack */
	HINT_RUNQUEUE,
	HINT_DISK,
	HINT_LOCK,
	HINT_NETWORK,
	HINT_PIPE,
	HINT_SLEEP,
	HINT_CHILD,
	HINT_IDLE,
	HINT_LISTENER,
	HINT_STOPPED,
	HINT_UNKNOWN,
	HINT_FUTEX_MUTEX,     /* called as a mutex would call it */
	HINT_FUTEX_JOIN,      /* as a wait for a thread's end would */
	HINT_FUTEX_CONDITION, /* any other futex */
	HINT_CLIENT,	      /* for the next request, from a client or a parent */
	HINT_EVENTS,	      /* in epoll */
	HINT_CONNECTING,      /* of SAMPLE_REMOTE: the time to connect, with any handshake */
};

static inline int hint_is_tick(__u64 hint)
{
	return hint <= HINT_UNSAMPLED;
}

/* Which kind a sample counts towards. */
enum sample_kind {
	SAMPLE_THREAD, /* cpu or offcpu, as its hint says */
	SAMPLE_REMOTE,
	SAMPLE_AWAIT,
	SAMPLE_REQUESTS,
};

struct sample_key {
	__u64 process;
	__u64 user_stack, kernel_stack; /* 0 for none */
	__u64 labels;			/* the id of a struct own_labels; 0 for none */
	__u64 peer;			/* the id of a connection's other end; 0 for none */
	char thread[TASK_NAME_SIZE];
	__u32 hint; /* enum wait_hint */
	__u32 kind; /* enum sample_kind */
};

#define OWN_LABEL_WORDS 64

/* A name and a value in turn, each ended by a NUL. It is sent as a stack is. */
struct own_labels {
	union {
		char text[OWN_LABEL_WORDS * sizeof(__u64)];
		__u64 words[OWN_LABEL_WORDS];
	};
};

struct sample_count {
	__u64 samples, nanoseconds;
	__u64 threshold; /* the highest at which these waits were sampled; 0 for ticks */
	__u64 events;	 /* how many things happened, where they are counted */
	__u64 payer;
};

/* Each step is a bijection, so sequences that differ in one word never collide. */
static inline __attribute__((always_inline)) __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

static inline __attribute__((always_inline)) __u64 sample_key_hash(const struct sample_key *key)
{
	typedef __u64 __attribute__((may_alias)) word;
	__u64 hash = 0;

	for (unsigned int i = 0; i < sizeof(*key) / sizeof(word); i++)
		hash = mix(hash, ((const word *)key)[i]);
	return hash;
}

/* No shorter time for which a thread was busy is reported. */
#define SHORTEST_STRETCH 50000000

enum time_type {
	TIME_OF_SAMPLE,
	TIME_OF_THROTTLING, /* a sample too, of a wait for its cgroup's next CPU quota */
	TIME_OF_POLLING,    /* a sample too, of an event loop's wait for events */
	TIME_OF_RUN,	    /* a busy stretch from one sleep to the next */
	TIME_OF_TURN,	    /* an event loop's, from one wait for events to the next */
};

/* All that is in the ring of times. */
struct time_record {
	__u64 since, until; /* the same for a tick */
	union {
		struct {
			__u64 key; /* sample_key_hash() */
			__u64 weight;
		} sample;
		struct {
			__u64 length, count;
		} shorter; /* of a stretch: the sums of those since the last that was reported */
	};
	__u32 tid;
	__u16 set; /* the map that was active */
	__u16 type;
};

enum loss_cause {
	LOSS_NONE,
	LOSS_RING_FULL,
	LOSS_MAP_FULL,
	/* These arise in the collector. */
	LOSS_TOO_MANY_STACKS,
	LOSS_QUEUE_FULL,
	LOSS_CAUSE_COUNT,
};

/* Each sample that is taken is either in the map, or lost. */
struct tally {
	__u64 taken;
	__u64 lost[LOSS_CAUSE_COUNT];
	__u64 busy; /* nanoseconds spent taking them */
};

/* What goes with one of the two maps. */
struct set_totals {
	__u64 entries;
	struct tally ticks, waits;
	__u64 lacks_times; /* the ring of times was full for some of them */
	__u32 entries_of[PAYER_COUNT];
};

/* Where the stack of a thread that has waited is taken. */
enum wait_hook {
	HOOK_NONE, /* waits are not sampled */
	HOOK_SCHED_EXIT,
	HOOK_FENTRY,
	HOOK_SYS_EXIT,
	HOOK_COUNT,
};

/* A rate limit that answers excess by raising a level, and calm by lowering it. */
struct throttle {
	__u64 paid_until;
	__u64 level;
};

/* Up to this level, the machine's throttle halves each process's quota. Past it, it doubles every
 * process's threshold. */
#define QUOTA_LEVELS 8

/* A sweep that is stuck reading a process's memory keeps its slot, and later ones take another. */
#define SWEEP_SLOTS 8

struct sweep_reader {
	__u64 mm; /* that it is reading; 0 if the slot is free */
	__u32 uid;
};

/* The one value of a map that both sides have in their memory. Times are on the monotonic clock. */
struct control {
	/* Set before anything is attached. */
	__u64 period;	  /* between ticks, and the lowest threshold for waits */
	__u64 wait_cost;  /* a second, divided by the budget of waits' stacks */
	__u64 crowded;	  /* half of a map's entries: the collector is then asked to empty it */
	__u64 max_opened; /* the size of the map of connections that processes opened */
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 hook; /* enum wait_hook */
	__u32 by_cgroup, by_pid;

	/* The collector changes these as it runs. */
	__u32 listing;	/* the sweep only tells of each process, before anything is sampled */
	__u32 starting; /* the first sweep is not over */
	__u32 active_set;
	__u64 epoch; /* counts buckets */
	__u64 sweep_until;
	__u64 capture_period;	 /* the shortest of the running captures'; 0 if none runs */
	__u64 capture_wait_cost; /* as wait_cost */

	/* BPF changes these, so they are kept off the cache lines that every switch reads. */
	struct throttle machine __attribute__((aligned(64)));
	__u64 highest_level;
	struct set_totals sets[2] __attribute__((aligned(64)));
	__u64 untracked_threads; /* for which the kernel had no memory */
	__u64 capture_paid_until, capture_lost;
	__u64 stalls_paid_until;
	__u64 deaths_lost; /* for want of room in the ring */
	struct sweep_reader sweep_readers[SWEEP_SLOTS];
	struct {
		struct throttle stacks;
		__s64 routes;
		__u64 unfollowed; /* times that there was no room to follow a connection */
	} sockets;
	__u32 sweep_pid; /* whose memory the newest sweep read last */
};

/* The value in the map of processes that the collector has been told of. */
enum process_verdict { PROCESS_WANTED, PROCESS_EXCLUDED };

/* The value in the map of captured pids. */
enum capture_mark { CAPTURE_ORDERED, CAPTURE_IN_SCOPE };

/* Each record in the ring starts with one of these. */
enum ring_record {
	RING_STACK,
	RING_PROCESS,
	RING_EVENT,
	RING_LOCK_WAIT,
	RING_DEATH,
	RING_CROWDED,	  /* no more to it: empty the active map soon */
	RING_NEW_THREADS, /* no more to it: a running process has entered the scope */
};

struct stack_record {
	__u32 type;
	__u16 count;
	__u16 end; /* enum stack_end, for a user stack */
	__u64 id;
	__u64 payer;
	/* `count` words follow, leaf first. */
};

#define PATH_PART_SIZE 128

/* A path's parts, last first, each ended by a NUL. */
struct path_parts {
	__u32 size;
	__u32 whole;
	char text[3 * PATH_PART_SIZE];
};

struct executable {
	__u64 exec_id;
	__u64 key, inode; /* 0 if there is none */
	struct path_parts path;
};

/* One program, in one process, in one cgroup, under one name and user. */
struct sighting_record {
	__u32 type;
	__u32 pid;
	__u32 uid, gid; /* with which it opens files */
	__u32 user;	/* as task_user() says */
	/* The process that began to run the program, and has forked this one or is it. */
	__u32 founders_user;
	__u64 founder;
	__u64 id;
	__u64 start_time;
	__u64 cgroup_id;
	__u32 kernel_thread, listed;
	char comm[TASK_NAME_SIZE];
	struct executable executable;
	struct path_parts cgroup;
};

/* One thread, the holder, wakes another from what may be a wait for a lock. Each time is that of a
 * release, on the monotonic clock, or 0 if there was none. */
struct release {
	__u64 time;
	__u64 lock_released; /* the last time before that this lock was released */
	__u64 holder_woken;  /* the last time that the holder was itself woken by a release */
	__u64 waiter_woken;  /* the same for the waiter, before this one */
	__u64 holder_tid;
	struct sample_key holder; /* with no process, if it is not profiled */
};

/* A sampled wait that may have been for a lock. Its thread ids are the kernel's own. */
struct lock_wait_record {
	__u32 type;
	__u32 tid;
	__u64 payer;
	__u64 lock; /* stands for the futex, the file or the semaphore */
	__u64 began, woken;
	__u64 weight, threshold;
	struct sample_key waiter;
	struct release release; /* with no time, if a timer or a signal ended the wait */
};

/* One sample of a capture. */
struct event_record {
	__u32 type;
	__u32 pid, tid;
	__u32 cookie; /* of the capture whose tick it is; 0 for a wait, which serves them all */
	__u64 time, duration;
	struct sample_key key;
};
