#include "runtimes/ruby/stack.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/interleave.h"
#include "runtimes/marks.h"
#include "runtimes/ruby/file.h"

/* Native functions whose names hold one of these only run Ruby's, or pass a call on. */
static const char *const glue[] = { "vm_exec",	     "vm_opt_",	      "vm_call",     "vm_send",
				    "vm_yield",	     "vm_invoke",     "invoke_",     "rb_yield",
				    "rb_call0",	     "rb_funcall",    "call_cfunc_", "jit_exec",
				    "rb_ensure",     "rb_ec_ensure",  "rb_protect",  "rb_vrescue",
				    "rb_rescue",     "rb_block_call", "rb_iterate",  "rb_proc_call",
				    "vm_push_frame", "vm_pop_frame",  NULL };

/* What the collector calls in the C library. */
static const char *const memory_calls[] = { "free",   "alloc",	 "mem", "mmap",
					    "munmap", "madvise", NULL };

/* From 3.3, a thread that has waited in one of these with no timeout goes on to wait for the GVL
 * without waking, so the two cannot be told apart. */
static const char *const sleepers[] = { "Queue#",      "Thread::Mutex#", "ConditionVariable#",
					"Monitor#",    "Thread#join",	 "Thread#value",
					"Thread.stop", "Ractor",	 NULL };

/* These also run a block once they have the lock, so their names alone do not show a wait for it.
 */
static const char *const lockers[] = { "synchronize (", "Monitor#enter (", "Monitor#mon_enter (",
				       NULL };

struct ruby_stack {
	bool is_collecting, is_asleep;
	size_t innermost; /* of Ruby's frames, or the count */
};

static struct ruby_stack survey(const struct stack_frame *frames, size_t count)
{
	struct ruby_stack stack = { .innermost = count };

	for (size_t i = 0; i < count && stack.innermost == count; i++) {
		uint64_t id = frames[i].value >> SCRIPT_LINE_BITS;

		if (frames[i].tag != WORD_RUNTIME)
			continue;
		stack.is_collecting |= id == RUBY_COLLECTING;
		stack.is_asleep |= id == RUBY_ASLEEP;
		if (frames[i].named.count)
			stack.innermost = i;
	}
	return stack;
}

/* Other threads may be in the kernel or in a library meanwhile, but not in Ruby's own code. */
static bool is_collector(const struct stack_frame *frames, size_t count,
			 const struct profile *profile)
{
	size_t own = 0;

	while (own < count && !frames[own].in_runtime_file)
		own++;
	return own < count &&
	       (!own || name_holds_any(stack_frame_name(&frames[own - 1], profile), memory_calls));
}

void ruby_tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		     struct profile *profile)
{
	const struct ruby_file *file = process->file->data;

	interleave_runs(frames, count, file->loop, RUBY_ENDS_RUN << SCRIPT_LINE_BITS);

	struct ruby_stack stack = survey(frames, count);

	if (stack.innermost == count)
		return;

	struct stack_frame *waiting = stack_condition_wait(frames, count, profile);
	const char *caller = stack_frame_name(&frames[stack.innermost], profile);
	const char *mark = stack.is_collecting && is_collector(frames, stack.innermost, profile) ?
				   FRAME_GC :
				   NULL;

	if (waiting && !stack.is_asleep &&
	    (file->release.version < 303 || !name_holds_any(caller, sleepers)))
		stack_frame_mark(waiting, FRAME_GVL, profile);
	else if (name_holds_any(caller, lockers) && (waiting || stack.is_asleep))
		mark = FRAME_LOCK;
	hide_interpreter(frames, count, glue, profile);
	if (mark && stack.innermost) {
		if (!frames[stack.innermost - 1].named.count)
			frames[stack.innermost - 1].named.naming = NAMING_NAMED;
		stack_frame_mark(&frames[stack.innermost - 1], mark, profile);
	}
}
