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

bool name_holds_any(const char *name, const char *const *parts)
{
	for (; *parts; parts++) {
		if (strstr(name, *parts))
			return true;
	}
	return false;
}
