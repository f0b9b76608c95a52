#include "profile/capture.h"

#include "profile/namesakes.h"

struct capture *capture_new(void)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));

	capture->stacks = profile_new(UNIT_NANOSECONDS);
	return capture;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	vec_for_each(thread, &capture->threads) {
		free(thread->process);
		free(thread->name);
		vec_free(&thread->samples);
	}
	vec_free(&capture->threads);
	map_free(&capture->thread_index);
	labels_free(&capture->labels);
	profile_free(capture->stacks);
	free(capture);
}

size_t capture_thread(struct capture *capture, uint32_t pid, uint32_t tid, const char *process,
		      const char *name)
{
	uint64_t key = hash_string(name, hash_string(process, (uint64_t)pid << 32 | tid));
	bool added;
	struct map_entry *entry = map_insert(&capture->thread_index, key, &added);

	if (added) {
		entry->value = capture->threads.count;
		vec_push(&capture->threads, { .pid = pid,
					      .tid = tid,
					      .process = xstrdup(process),
					      .name = xstrdup(name) });
	}
	return entry->value;
}

void capture_add(struct capture *capture, size_t thread, struct capture_sample sample)
{
	vec_push(&capture->threads.items[thread].samples, sample);
}

static int by_time(const void *left, const void *right)
{
	const struct capture_sample *a = left;
	const struct capture_sample *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->duration, b->duration);
}

void capture_finish(struct capture *capture)
{
	vec_for_each(thread, &capture->threads) {
		vec_sort(&thread->samples, by_time);
		vec_for_each(sample, &thread->samples)
			capture->length = MAX(capture->length, sample->offset + sample->duration);
	}
}

void capture_settle(struct capture *capture, bool keep_lines)
{
	AUTO_FREE uint32_t *numbers = profile_settle(capture->stacks, keep_lines);

	if (!numbers)
		return;
	vec_for_each(thread, &capture->threads)
		vec_for_each(sample, &thread->samples)
			sample->node = numbers[sample->node];
}

const char *wait_cause_name(enum wait_cause cause)
{
	static const char *const names[WAIT_CAUSE_COUNT] = {
		"",	 "runqueue", "disk", "lock",  "network", "pipe",
		"sleep", "child",    "idle", "other", "result",
	};

	return names[cause];
}

const char *wait_cause_object(enum wait_cause cause)
{
	static const char *const objects[WAIT_CAUSE_COUNT] = {
		[WAIT_RUNQUEUE] = " for a CPU",	 [WAIT_DISK] = " for the disk",
		[WAIT_LOCK] = " for a lock",	 [WAIT_NETWORK] = " for the network",
		[WAIT_PIPE] = " for a pipe",	 [WAIT_SLEEP] = " for a timer",
		[WAIT_CHILD] = " for a child",	 [WAIT_IDLE] = " for work",
		[WAIT_RESULT] = " for a result",
	};

	return objects[cause] ?: "";
}

enum wait_cause wait_cause_named(const char *name)
{
	for (enum wait_cause cause = WAIT_NONE; cause < WAIT_CAUSE_COUNT; cause++)
		if (strcmp(wait_cause_name(cause), name) == 0)
			return cause;
	return WAIT_OTHER;
}
