#include "runtimes/interleave.h"

#include "runtimes/marks.h"

struct interleaving {
	const struct stack_frame *frames;
	size_t count;
	uint64_t ends_run;
	size_t next, runs_left;
	struct stack_frame *out;
};

/* The last run also takes any frames that are beyond its end. */
static void add_runs(struct interleaving *mix, size_t runs)
{
	for (; runs && mix->next < mix->count; mix->next++) {
		const struct stack_frame *frame = &mix->frames[mix->next];

		if (frame->tag != WORD_RUNTIME)
			continue;
		*mix->out++ = *frame;
		if (frame->value & mix->ends_run && mix->runs_left > 1) {
			mix->runs_left--;
			runs--;
		}
	}
}

/* At the leaf, a run may have been pushed whose loop has yet to start, or popped by a loop that has
 * yet to return. So a whole stack is paired off from its root. */
void interleave_runs(struct stack_frame *frames, size_t count, struct file_range loop,
		     uint64_t ends_run)
{
	if (!count)
		return;

	AUTO_FREE struct stack_frame *before =
		memcpy(xcalloc(count, sizeof(*frames)), frames, count * sizeof(*frames));
	struct interleaving mix = { before, count, ends_run, .out = frames };
	bool is_whole = frames[count - 1].is_root;
	size_t loops = 0;

	for (size_t i = 0; i < count; i++) {
		loops += frame_is_loop(&frames[i], loop);
		mix.runs_left += frames[i].tag == WORD_RUNTIME && frames[i].value & ends_run;
	}
	mix.runs_left = MAX(mix.runs_left, 1);
	for (size_t i = 0; i < count; i++) {
		if (before[i].tag == WORD_RUNTIME)
			continue;
		if (is_whole && mix.runs_left > loops &&
		    (before[i].in_runtime_file || before[i].is_root))
			add_runs(&mix, mix.runs_left - loops);
		if (frame_is_loop(&before[i], loop) && (loops-- <= mix.runs_left || !is_whole))
			add_runs(&mix, 1);
		*mix.out++ = before[i];
	}
	add_runs(&mix, SIZE_MAX);
}

void hide_interpreter(struct stack_frame *frames, size_t count, const char *const *glue,
		      const struct profile *profile)
{
	for (struct stack_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->named.naming == NAMING_NAMED && frame->in_runtime_file)
			stack_frame_hide(frame, glue, profile);
		else if (frame->named.naming != NAMING_NAMED &&
			 (frame->in_runtime_file || frame->tag == WORD_JIT))
			frame->named.count = 0;
	}
}
