#include "runtimes/marks.h"

const char *stack_frame_name(const struct stack_frame *frame, const struct profile *profile)
{
	return frame->named.count ? profile->frames.items[frame->named.frames[0]].name : "";
}

void stack_frame_mark(struct stack_frame *frame, const char *mark, struct profile *profile)
{
	struct named_offset *named = &frame->named;

	named->count = MIN(named->count + 1, SYMBOLS_MAX_FRAMES);
	memmove(named->frames + 1, named->frames, (named->count - 1) * sizeof(*named->frames));
	named->frames[0] = profile_frame_named(profile, mark, strlen(mark), FRAME_USER);
}

void stack_frame_hide(struct stack_frame *frame, const char *const *parts,
		      const struct profile *profile)
{
	struct named_offset *named = &frame->named;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < named->count; i++) {
		if (!name_holds_any(profile->frames.items[named->frames[i]].name, parts))
			named->frames[kept++] = named->frames[i];
	}
	named->count = kept;
}

struct stack_frame *stack_condition_wait(struct stack_frame *frames, size_t count,
					 const struct profile *profile)
{
	size_t own = 0;

	while (own < count && !frames[own].in_runtime_file && frames[own].tag == WORD_NATIVE)
		own++;
	if (!own || own == count)
		return NULL;

	const char *name = stack_frame_name(&frames[own - 1], profile);

	return strstr(name, "pthread_cond_") && strstr(name, "wait") ? &frames[own - 1] : NULL;
}

bool name_holds_any(const char *name, const char *const *parts)
{
	for (; *parts; parts++) {
		if (strstr(name, *parts))
			return true;
	}
	return false;
}
