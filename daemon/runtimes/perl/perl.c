#include "runtimes/perl/perl.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/interleave.h"
#include "runtimes/marks.h"
#include "runtimes/perl/file.h"
#include "runtimes/script_names.h"
#include "runtimes/script_process.h"

#define XS_FILE "<xs>"

/* Native functions whose names hold one of these only run Perl's, or pass a call on. */
static const char *const glue[] = {
	"Perl_runops_",	      "Perl_pp_entersub", "Perl_call_", "docatch",
	"Perl_rpp_invoke_xs", "S_run_body",	  NULL
};

/* These ops start a second loop, to catch an exception, if native code called the sub. */
static const char *const catchers[] = { "Perl_pp_entertry", "Perl_pp_entereval", "Perl_pp_require",
					NULL };

/* Anonymous subs have only their lines to tell them apart. */
static uint32_t spell(const struct script_texts *function, struct buf *name)
{
	if (function->flags == PERL_TOP_LEVEL)
		buf_add_text(name, "<module>");
	else
		buf_printf(name, "%s%s%s", function->scope, *function->scope ? "::" : "",
			   function->name);
	return text_equal(function->name, "__ANON__") ? function->line : 0;
}

static struct script_names names = SCRIPT_NAMES(names, spell);

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct script_function function;

	if (size != sizeof(function))
		return;
	memcpy(&function, data, size);
	if (function.flags == PERL_XS)
		script_function_set(&function, SCRIPT_FILE, XS_FILE);
	process->data = process->data ?: xcalloc(1, sizeof(struct id_share));
	script_names_add(&names, process->data, &function, size);
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	uint64_t head = frame->value;

	frame->value &= ~((PERL_ENDS_RUN | PERL_IS_XS) << SCRIPT_LINE_BITS);
	if (frame->value >> SCRIPT_LINE_BITS == PERL_HIDDEN)
		frame->named = (struct named_offset){ .naming = NAMING_NAMED };
	else
		script_names_name(&names, process, frame, profile);
	frame->value = head;
}

static size_t native_caller(const struct stack_frame *frames, size_t count, size_t callee)
{
	size_t caller = callee + 1;

	while (caller < count && frames[caller].tag == WORD_RUNTIME)
		caller++;
	return MIN(caller, count);
}

/* Such a loop runs no frames of its own, so it must not be paired with a run. Its caller is
 * docatch(), to which the op may have jumped. */
static void drop_catching_loops(struct stack_frame *frames, size_t count, struct file_range loop,
				const struct profile *profile)
{
	for (size_t i = 0; i < count; i++) {
		size_t op = native_caller(frames, count, native_caller(frames, count, i));

		if (op < count && frame_is_loop(&frames[i], loop) &&
		    (frame_is_loop(&frames[op], loop) ||
		     name_holds_any(stack_frame_name(&frames[op], profile), catchers))) {
			frames[i].in_runtime_file = false;
			frames[i].named.count = 0;
		}
	}
}

/* BPF guesses at a sub in C from the op. It has been called if a frame follows the op's own. */
static void check_xs(struct stack_frame *frames, size_t count, struct file_range loop)
{
	size_t natives = 0;

	for (size_t i = 0; i < count && !frame_is_loop(&frames[i], loop); i++) {
		natives += frames[i].tag != WORD_RUNTIME;
		if (frames[i].tag == WORD_RUNTIME &&
		    frames[i].value >> SCRIPT_LINE_BITS & PERL_IS_XS && natives < 2)
			frames[i].named.count = 0;
	}
}

/* threads::shared waits either in one of its subs, such as cond_wait(), or for the `lock` operator
 * and the like, whose functions have no names in a stripped build. */
static void mark_lock(struct stack_frame *frames, size_t count, struct profile *profile)
{
	struct stack_frame *waiting = NULL;

	for (size_t i = 1; i < count; i++) {
		const struct stack_frame *frame = &frames[i];

		if (!frame->named.count)
			continue;
		if (frame->tag == WORD_RUNTIME) {
			if (waiting && !(frame->value >> SCRIPT_LINE_BITS & PERL_IS_XS))
				stack_frame_mark(waiting, FRAME_LOCK, profile);
			return;
		}
		if (text_equal(profile->frames.items[frame->named.frames[0]].module ?: "",
			       "shared.so") &&
		    text_after(stack_frame_name(&frames[i - 1], profile), "pthread_cond_wait"))
			waiting = &frames[i - 1];
	}
}

static void tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		       struct profile *profile)
{
	const struct perl_file *file = process->file->data;

	drop_catching_loops(frames, count, file->loop, profile);
	interleave_runs(frames, count, file->loop, PERL_ENDS_RUN << SCRIPT_LINE_BITS);
	check_xs(frames, count, file->loop);
	mark_lock(frames, count, profile);
	hide_interpreter(frames, count, glue, profile);
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	script_names_trim(&names);
}

const struct runtime perl_runtime = {
	.id = RUNTIME_PERL,
	.name = "perl",
	.loop = "Perl_runops_standard",
	.frames_beside_jit = true,
	.file_size = sizeof(struct perl_file),
	.recognise = perl_recognise,
	.describe_file = script_describe_file,
	.description_size = sizeof(struct perl_description),
	.sharing = &names.sharing,
	.describe = script_describe,
	.forget_process = script_forget_process,
	.receive = receive,
	.name_frame = name_frame,
	.tidy_stack = tidy_stack,
	.end_bucket = end_bucket,
};
