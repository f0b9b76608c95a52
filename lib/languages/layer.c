#include "languages/layer.h"

#include <fnmatch.h>

#include "languages/language.h"

static const char *const scheduler_functions[] = {
	"schedule*",	       "__schedule*",	 "io_schedule*", "preempt_schedule*",
	"finish_task_switch*", "context_switch", NULL,
};

static bool is_listed(const char *const *patterns, const char *name)
{
	for (; name && patterns && *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

/* A name in brackets, such as [GC] or [truncated], is no function of the program's. */
static bool is_system(const struct frame *frame, const char *name)
{
	for (const struct language *const *language = all_languages; *language; language++) {
		if ((frame->kind != FRAME_JIT &&
		     is_listed((*language)->system_modules, frame->module)) ||
		    is_listed((*language)->system_functions, name))
			return true;
	}
	return *name == '[';
}

enum layer frame_layer(const struct frame *frame)
{
	const char *name = frame_plain_name(frame);

	if (frame->kind == FRAME_LABEL)
		return LAYER_LABEL;
	if (is_listed(scheduler_functions, name) && (frame->kind == FRAME_KERNEL || !frame->module))
		return LAYER_SCHEDULER;
	if (frame->kind == FRAME_KERNEL)
		return LAYER_KERNEL;
	return is_system(frame, name) ? LAYER_SYSTEM : LAYER_OWN;
}

const char *layer_name(enum layer layer)
{
	return layer == LAYER_SCHEDULER ? "scheduler" : layer == LAYER_SYSTEM ? "system" : NULL;
}
