#include "formats/writer.h"

#include "base/text.h"
#include "base/units.h"

int writer_check(const struct write_options *options, const struct buf *out, size_t *checked,
		 struct error *err)
{
	if (out->size - *checked < KIB(64))
		return 0;
	*checked = out->size;
	if (out->size > FORMAT_MAX_OUTPUT)
		return error_set(err, -E2BIG, "the output would be larger than the limit of %s",
				 format_size(FORMAT_MAX_OUTPUT).text);
	return budget_check(options->budget, out->size, err);
}

const char *frame_kind_mark(enum frame_kind kind)
{
	static const char *const marks[FRAME_KIND_COUNT] = {
		[FRAME_KERNEL] = "_[k]",
		[FRAME_INLINED] = "_[i]",
		[FRAME_JIT] = "_[j]",
	};

	return marks[kind] ?: "";
}

const struct capture *capture_to_write(const struct document *document)
{
	if (!document->capture || !document->capture->threads.count)
		return NULL;
	return unit_nanoseconds(document->profile->unit) ? document->capture : NULL;
}

int64_t lane_place(int64_t end, const struct capture_sample *sample)
{
	int64_t jitter = MIN(sample->duration / 2, 10 * MILLISECOND);

	/* The cap leaves room to add a duration, however many a file has piled up. */
	return sample->offset - end < jitter ? MIN(end, INT64_MAX / 2) : sample->offset;
}

char *lane_name(const struct capture_thread *thread)
{
	struct buf name = {};

	if (thread->pid && thread->pid != thread->tid)
		buf_printf(&name, "%s %u: ", thread->process, thread->pid);
	buf_add_text(&name, *thread->name ? thread->name : thread->process);
	if (!*thread->name && !*thread->process)
		buf_add_text(&name, "thread");
	if (thread->tid)
		buf_printf(&name, " %u", thread->tid);
	return buf_take(&name);
}

struct profile *capture_to_profile(const struct capture *capture, const struct kind *kind)
{
	struct profile *profile = profile_new(UNIT_NANOSECONDS);
	AUTO(profile_copier)
	struct profile_copier copier = { .into = profile, .from = capture->stacks };

	vec_for_each(thread, &capture->threads)
		vec_for_each(sample, &thread->samples)
			if (kind_includes(kind, capture_sample_kind(sample)))
				profile_add(profile, profile_copy_stack(&copier, sample->node),
					    (double)sample->duration, 1);
	return profile;
}
