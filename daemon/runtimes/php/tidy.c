#include "runtimes/php/tidy.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/interleave.h"
#include "runtimes/marks.h"
#include "runtimes/php/file.h"

/* Frames whose names hold one of these only run an instruction, or pass a call on. */
static const char *const glue[] = {
	"execute_ex",
	"zend_execute",
	"zend_call_function",
	"zend_call_known_",
	"_HANDLER",
	"_helper_SPEC",
	"zend_call_method",
	"_call_user_function_impl",
	"zend_fiber_",
	"zend_jit_trace_execute",
	"zend_generator_resume",
	NULL,
};

static const char *const compilers[] = { "compile_file",	 "compile_string",
					 "zend_optimize_script", "zend_jit_compile_",
					 "zend_jit_op_array",	 NULL };

static const char *const request_parts[] = { "php_request_startup", "php_execute_script",
					     "php_request_shutdown", NULL };

static bool is_mark(const struct stack_frame *frame, enum php_mark mark)
{
	return frame->tag == WORD_RUNTIME && frame->value == mark;
}

/* `frames` starts with PHP's. Once they are named, their values serve only to tell its marks. */
static void place_runs(const struct php_description *php, struct stack_frame *frames, size_t count)
{
	for (struct stack_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->tag == WORD_RUNTIME && frame->value > PHP_LOOP_ENDS)
			frame->value = PHP_UNREADABLE;
		else if (frame->in_runtime_file && range_holds(&php->loop[1], frame->value))
			frame->value = php->loop[0].start;
	}
	interleave_runs(frames, count, php->loop[0], PHP_LOOP_ENDS);
}

/* An extension's file is named after it, as pdo.so is. */
static bool is_part_of_php(const struct stack_frame *frame, const struct profile *profile)
{
	const char *module =
		frame->named.count ? profile->frames.items[frame->named.frames[0]].module : NULL;

	return frame->in_runtime_file ||
	       (frame->tag == WORD_NATIVE && module && text_ends_with(module, ".so") &&
		!text_after(module, "lib"));
}

static void hide(struct stack_frame *frame)
{
	frame->named = (struct named_offset){ NAMING_NAMED };
}

/* A fiber has a stack of its own, and the code that last resumed it is no caller of it. */
static void end_at_fiber(struct stack_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!is_mark(&frames[i], PHP_FIBER))
			continue;
		frames[i].is_root = true;
		for (size_t j = i; j-- > 0 && frames[j].tag != WORD_RUNTIME;)
			hide(&frames[j]);
		return;
	}
}

/* A FastCGI worker waits for its next request in accept(), or in poll() or read() if the web server
 * keeps the connection, or in recv() for it to close that. With no symbols, that is a call which no
 * function with a name leads to. */
static void mark_next_request(struct stack_frame *frames, size_t count, struct profile *profile)
{
	size_t own = 0;

	while (own < count && !frames[own].in_runtime_file)
		own++;
	if (!own || own == count ||
	    !name_holds_any(stack_frame_name(&frames[own - 1], profile),
			    (const char *const[]){ "accept", "poll", "read", "recv", NULL }))
		return;
	for (size_t i = own; i < count && frames[i].in_runtime_file; i++) {
		const char *name = stack_frame_name(&frames[i], profile);

		if (frames[i].named.naming == NAMING_NAMED && !text_after(name, "fcgi_") &&
		    !text_lists("main safe_read", ' ', name))
			return;
	}
	/* FPM's master is in epoll_wait(). */
	if (!strstr(stack_frame_name(&frames[own - 1], profile), "epoll"))
		stack_frame_mark(&frames[own - 1], FRAME_NEXT_REQUEST, profile);
}

/* Where PHP's own functions have no names, the function of the script or the built-in one that they
 * work for says more than their addresses would. Outside any script, the leaf stays. */
void php_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		    struct profile *profile)
{
	const struct php_file *file = process->file->data;
	size_t first = 0, compiler = count, request = count;

	while (first < count &&
	       (frames[first].tag != WORD_RUNTIME || is_mark(&frames[first], PHP_REGEXP)))
		first++;
	place_runs(&file->description, frames + first, count - first);
	if (file->serves && first == count)
		mark_next_request(frames, count, profile);
	for (size_t i = 0; i < count; i++) {
		const char *name = stack_frame_name(&frames[i], profile);

		if (!is_part_of_php(&frames[i], profile) || (!i && first == count))
			continue;
		if (frames[i].named.naming != NAMING_NAMED || name_holds_any(name, glue))
			hide(&frames[i]);
		else if (name_holds_any(name, compilers) && i < first)
			compiler = i;
		else if (text_equal(name, "zend_gc_collect_cycles"))
			stack_frame_mark(&frames[i], FRAME_GC, profile);
		else if (file->serves && name_holds_any(name, request_parts))
			request = i;
	}
	if (request < count)
		stack_frame_mark(&frames[request], FRAME_REQUEST, profile);
	if (compiler < count)
		stack_frame_mark(&frames[compiler], FRAME_COMPILE, profile);
	end_at_fiber(frames, count);
}
