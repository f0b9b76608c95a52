/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What BPF tells the collector of processes' memory, and of their deaths. */
#pragma once

#include "bpf/shared.h"

#define LIMITER_NAME_SIZE 96

enum resident_part { RESIDENT_ANONYMOUS, RESIDENT_FILES, RESIDENT_SHARED, RESIDENT_PARTS };

/* Sizes are in pages. */
struct memory_use {
	__u64 resident[RESIDENT_PARTS];
	__u64 limit;			 /* the lowest of its cgroup and those above; 0 for none */
	__u64 is_full;			 /* one of those has reached its limit */
	char limiter[LIMITER_NAME_SIZE]; /* that cgroup's name */
};

/* One for each process, from the pass over them. */
struct resident_record {
	__u64 process;
	__u64 address_space;
	__u64 mm; /* its place in the kernel, which a child of vfork() shares on every machine */
	__u64 founder; /* as in struct sighting_record */
	__u64 program; /* the key of its executable */
	__u64 start_time;
	struct memory_use memory;
};

/* An OOM kill comes in three records, of which the last two may come in either order. */
enum death_news {
	DEATH_BY_SIGNAL,  /* one that dumps core, and that nothing handles */
	DEATH_BY_EXIT,	  /* with a status other than 0: only its stack shows if that is a crash */
	DEATH_DOOMED,	  /* the kernel itself has sent it SIGKILL */
	DEATH_BY_OOM,	  /* and that was the OOM killer. Only `killer` is set. */
	DEATH_LAST_STACK, /* of a process that is doomed */
	DEATH_SIGNALLED,  /* it has been sent a signal that may end it, as `sender` says */
};

struct signal_sender {
	__u32 signal; /* 0 if none was sent */
	__u32 pid;    /* 0, with no name or user, if it is outside the daemon's PID namespace */
	__u32 uid;
	char name[TASK_NAME_SIZE];
};

struct death_record {
	__u32 type;
	__u32 news; /* enum death_news */
	__u32 payer;
	__u32 pid, tid;
	__u32 killer;	/* the kernel's id of the thread that sent SIGKILL */
	__u32 number;	/* of the signal, or the exit status */
	__u32 is_fault; /* the processor raised the signal, at `address` */
	__u32 is_call;	/* and the thread had called that address */
	struct signal_sender sender;
	__u64 address;
	__u64 time;
	struct memory_use memory;
	struct sample_key key;
};
