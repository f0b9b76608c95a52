/* A short recording that keeps each sample's time and thread: what a flame chart is drawn from. */
#pragma once

#include "profile/labels.h"
#include "profile/profile.h"

#define CAPTURE_MAX_SECONDS   60
#define CAPTURE_MAX_FREQUENCY 999
#define CAPTURE_MAX_PIDS      64

/* What a thread was doing; all but the first are the values of the `wait` label.
 * These numbers are stored: add to the end only. */
enum wait_cause {
	WAIT_NONE, /* on the CPU */
	WAIT_RUNQUEUE,
	WAIT_DISK,
	WAIT_LOCK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_SLEEP,
	WAIT_CHILD,
	WAIT_IDLE,
	WAIT_OTHER,
	WAIT_RESULT,
	WAIT_CAUSE_COUNT,
};

struct capture_sample {
	/* In nanoseconds; `offset` counts from the capture's start. */
	int64_t offset, duration;
	uint32_t node; /* in the capture's `stacks` */
	enum wait_cause wait;
};

static inline const struct kind *capture_sample_kind(const struct capture_sample *sample)
{
	return sample->wait == WAIT_NONE ? KIND_CPU : KIND_OFFCPU;
}

struct capture_thread {
	uint32_t pid, tid; /* 0 where a file does not say */
	char *process, *name;
	VEC(struct capture_sample) samples; /* in time order, after capture_finish() */
};

struct capture {
	int64_t start; /* 0 where a file does not say */
	int64_t length;
	uint32_t frequency; /* 0 where a file does not say */
	uint64_t lost;
	struct labels labels;
	/* Only the tree is used: weights are in the samples. */
	struct profile *stacks;
	VEC(struct capture_thread) threads;

	struct map thread_index;
};

/* What to record. */
struct capture_order {
	int64_t id;
	int64_t length;
	uint32_t frequency;
	uint32_t pid_count;
	uint32_t pids[CAPTURE_MAX_PIDS];
};

ALLOCATES struct capture *capture_new(void);
void capture_free(struct capture *capture);
DEFINE_AUTO(capture, capture_free);

/* Finds or adds a thread, by all four values, and returns its index. */
size_t capture_thread(struct capture *capture, uint32_t pid, uint32_t tid, const char *process,
		      const char *name);

void capture_add(struct capture *capture, size_t thread, struct capture_sample sample);

/* Puts each thread's samples in time order, and lengthens the capture to hold them all. */
void capture_finish(struct capture *capture);

/* Makes its stacks ready to show, with profile_settle(). */
void capture_settle(struct capture *capture, bool keep_lines);

/* The `wait` label's value; "" for WAIT_NONE. */
const char *wait_cause_name(enum wait_cause cause);

/* What follows "waiting" in a sentence: " for a lock", or "" if that is not known. */
const char *wait_cause_object(enum wait_cause cause);

/* The reverse of wait_cause_name(). A name that is not known gives WAIT_OTHER. */
enum wait_cause wait_cause_named(const char *name);
