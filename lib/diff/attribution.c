#include "diff/attribution.h"

#include "base/text.h"
#include "languages/language.h"

/* What a node's callers say of it. */
enum context { IN_NATIVE, IN_INTERPRETER, IN_SCRIPT, IN_WHOLE };

static bool is_kernels(const struct frame *frame, const char *const starts[], size_t count)
{
	for (size_t i = 0; frame->kind == FRAME_KERNEL && i < count; i++)
		if (text_after(frame->name, starts[i]))
			return true;
	return false;
}

/* An interrupt is the machine's doing, and lands on whatever code is running. */
static bool enters_interrupt(const struct frame *frame)
{
	static const char *const starts[] = { "asm_sysvec_", "asm_common_interrupt", "el0t_64_irq",
					      "el1h_64_irq" };

	return is_kernels(frame, starts, ARRAY_SIZE(starts));
}

static bool enters_tracing(const struct frame *frame)
{
	static const char *const starts[] = { "__bpf_trace_", "bpf_trace_run", "bpf_trampoline_",
					      "__traceiter_", "bpf_iter_run_prog" };

	return is_kernels(frame, starts, ARRAY_SIZE(starts));
}

/* Sets *context to what holds beneath the frame. */
static enum attribution attribute(const struct frame *frame, bool interpreted, uint8_t *context)
{
	enum layer layer = frame_layer(frame);
	enum context above = *context;

	if (above == IN_WHOLE)
		return LEFT_OUT;
	if (enters_tracing(frame) || (interpreted && layer == LAYER_TASK)) {
		*context = IN_WHOLE;
		return layer == LAYER_TASK ? KEPT : AS_TRACING;
	}
	if (enters_interrupt(frame)) {
		*context = IN_WHOLE;
		return LEFT_OUT;
	}
	if (!interpreted)
		return KEPT;
	if (frame_is_interpreted(frame))
		*context = IN_SCRIPT;
	if (layer == LAYER_INTERPRETER && above == IN_NATIVE) {
		*context = IN_INTERPRETER;
		return AS_INTERPRETER;
	}
	/* What the interpreter asks of libc is its own business too. */
	return above != IN_NATIVE && (layer == LAYER_INTERPRETER || layer == LAYER_RUNTIME) ?
		       LEFT_OUT :
		       KEPT;
}

uint8_t *attribute_nodes(const struct profile *stacks, bool shows_interpreter)
{
	AUTO_FREE uint8_t *contexts = xcalloc(stacks->nodes.count, sizeof(*contexts));
	uint8_t *attributions = xcalloc(stacks->nodes.count, sizeof(*attributions));
	bool interpreted = !shows_interpreter && profile_is_interpreted(stacks);

	for (uint32_t i = 1; i < stacks->nodes.count; i++) {
		uint32_t parent = stacks->nodes.items[i].parent;

		contexts[i] = contexts[parent];
		attributions[i] =
			attribute(profile_node_frame(stacks, i), interpreted, &contexts[i]);
		/* An interrupt of the idle task has nothing to land on. */
		if (parent == PROFILE_ROOT && attributions[i] == LEFT_OUT) {
			attributions[i] = KEPT;
			contexts[i] = IN_NATIVE;
		}
	}
	return attributions;
}

bool frame_is_profilers(const struct frame *frame)
{
	return text_lists(FRAME_TRACING " [unsampled]", ' ', frame->name);
}

bool frame_is_never_a_finding(const struct frame *frame)
{
	return frame_is_profilers(frame) ||
	       text_lists(FRAME_INTERPRETER " " FRAME_TRUNCATED " " FRAME_COMPILE, ' ',
			  frame->name);
}
