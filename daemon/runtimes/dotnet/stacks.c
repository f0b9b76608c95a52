#include "runtimes/dotnet/stacks.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/dotnet/file.h"
#include "runtimes/dotnet/names.h"
#include "runtimes/marks.h"

/* Leaf first. */
struct dotnet_stack {
	struct runtime_process *process;
	struct stack_frame *frames;
	size_t count;
	struct profile *profile;
};

static const char *name_at(const struct dotnet_stack *stack, size_t i)
{
	return stack_frame_name(&stack->frames[i], stack->profile);
}

static bool is_method(const struct stack_frame *frame)
{
	return frame->tag == WORD_RUNTIME && frame->value >> DOTNET_KIND_SHIFT != DOTNET_COLLECTOR;
}

static bool is_in_module(const struct dotnet_stack *stack, size_t i, const char *prefix)
{
	const struct named_offset *named = &stack->frames[i].named;

	return stack->frames[i].tag == WORD_NATIVE && named->count &&
	       text_after(stack->profile->frames.items[named->frames[0]].module ?: "", prefix);
}

/* The runtime and what starts it are shipped without symbols. The leaf stays, since the time is its
 * own. */
static void hide_nameless(const struct dotnet_stack *stack)
{
	bool has_leaf = false, in_host = false;

	for (size_t i = 0; i < stack->count; i++) {
		struct stack_frame *frame = &stack->frames[i];
		bool is_own = in_host || frame->in_runtime_file ||
			      is_in_module(stack, i, "libclrjit.") ||
			      is_in_module(stack, i, "libhostfxr.") ||
			      is_in_module(stack, i, "libhostpolicy.");

		in_host = in_host || text_after(name_at(stack, i), "hostfxr_main");
		if (frame->tag == WORD_RUNTIME ?
			    !is_method(frame) :
			    is_own && has_leaf && frame->named.naming != NAMING_NAMED)
			frame->named = (struct named_offset){ .naming = NAMING_NAMED };
		has_leaf = has_leaf || frame->named.count;
	}
}

static void rename_frame(const struct dotnet_stack *stack, size_t i, const char *name)
{
	struct named_offset *named = &stack->frames[i].named;
	struct frame frame = { .name = name,
			       .module = stack->profile->frames.items[named->frames[0]].module };

	*named =
		(struct named_offset){ NAMING_NAMED, 1, { profile_frame(stack->profile, &frame) } };
}

/* An async method starts as a stub of the same name, which has a builder run the body. */
static void hide_kickoff(const struct dotnet_stack *stack, size_t body)
{
	size_t stub = body + 1;

	while (stub < stack->count &&
	       text_after(name_at(stack, stub), "System.Runtime.CompilerServices.") &&
	       text_ends_with(name_at(stack, stub), ".Start"))
		stub++;
	if (stub == stack->count || !text_equal(name_at(stack, stub), name_at(stack, body)) ||
	    !dotnet_names_traits(stack->process, &stack->frames[body]).is_resumable ||
	    dotnet_names_traits(stack->process, &stack->frames[stub]).is_resumable)
		return;
	while (stub > body)
		stack->frames[stub--].named.count = 0;
}

/* A method calls its own finally block, which has the line that is running. */
static void hide_handler_caller(const struct dotnet_stack *stack, size_t i, const char *name)
{
	if (i + 1 < stack->count && text_equal(name_at(stack, i + 1), name) &&
	    dotnet_names_traits(stack->process, &stack->frames[i]).is_handler)
		stack->frames[i + 1].named.count = 0;
}

/* What the native frames below the innermost method, which is at `end`, are doing. Returns NULL if
 * they need no mark. Otherwise `*top` is the outermost one that the mark is for. */
static const char *find_mark(const struct dotnet_stack *stack, size_t end, size_t *top)
{
	const struct dotnet_file *file = stack->process->file->data;
	bool collects = end < stack->count && stack->frames[end].value & DOTNET_COLLECTING;
	bool is_managed = false; /* by frames that were stepped before BPF knew the process */
	size_t compiler = end, runtime = end;

	for (size_t i = 0; i < end; i++) {
		const struct stack_frame *frame = &stack->frames[i];
		const char *wait =
			frame->in_runtime_file ? dotnet_wait_at(file, frame->value) : NULL;

		if (wait && frame->named.count) {
			rename_frame(stack, i, wait);
			return NULL;
		}
		is_managed |= frame->tag == WORD_JIT;
		collects |= frame->tag == WORD_RUNTIME;
		runtime = frame->in_runtime_file ? i : runtime;
		compiler = is_in_module(stack, i, "libclrjit.") ? i : compiler;
	}
	*top = compiler < end && !collects ? compiler : runtime;
	if (*top == end)
		return NULL;
	if (collects || compiler < end)
		return collects ? FRAME_GC : FRAME_COMPILE;
	if (end < stack->count)
		return FRAME_CLR;
	/* Only the main thread enters the runtime by a function that is exported. */
	return is_managed || text_after(name_at(stack, runtime), "coreclr_") ? NULL :
									       FRAME_CLR_THREAD;
}

void dotnet_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		       struct profile *profile)
{
	const struct dotnet_stack stack = { process, frames, count, profile };
	size_t innermost = 0, top = 0;

	if (!process->data)
		return;
	while (innermost < count && !is_method(&frames[innermost]))
		innermost++;

	const char *mark = find_mark(&stack, innermost, &top);

	hide_nameless(&stack);
	if (mark)
		stack_frame_mark(&frames[top], mark, profile);
	for (size_t i = count; i-- > innermost;) {
		if (!is_method(&frames[i]) || !frames[i].named.count)
			continue;
		hide_kickoff(&stack, i);
		hide_handler_caller(&stack, i, name_at(&stack, i));
	}
}
