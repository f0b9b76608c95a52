#include "runtimes/python/greenlet.h"

#include "base/text.h"
#include "runtimes/marks.h"

static bool is_in_greenlet_module(const struct stack_frame *frame, const struct profile *profile)
{
	const char *module =
		frame->named.count ? profile->frames.items[frame->named.frames[0]].module : NULL;

	return module && text_after(module, "_greenlet.");
}

void greenlet_mark_root(struct stack_frame *frames, size_t count, struct profile *profile)
{
	for (struct stack_frame *frame = frames; frame < frames + count; frame++) {
		if (!is_in_greenlet_module(frame, profile))
			continue;
		frame->named.count = 0;
		frame->named.naming = NAMING_NAMED;
		stack_frame_mark(frame, FRAME_GREENLET, profile);
		frame->is_root = true;
		return;
	}
}
