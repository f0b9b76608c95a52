#include "runtimes/go/loops.h"

#include "arch/instruction.h"
#include "base/vec.h"

struct code_search {
	struct go_loop_question question;
	struct cursor code;
	bool seen[2 * GO_LOOP_REACH];
	VEC(int64_t) starts;
};

/* Goes on until the path ends or meets an earlier one. Returns whether it comes to the call. */
static bool follow(struct code_search *search, int64_t at)
{
	const struct go_loop_question *question = &search->question;
	struct cursor code = search->code;

	while (at >= 0 && (size_t)at < MIN(cursor_left(&search->code), sizeof(search->seen)) &&
	       !search->seen[at]) {
		search->seen[at] = true;
		cursor_seek(&code, at);

		struct instruction instruction = instruction_read(&code);
		int64_t target = at + instruction.value;

		at = (int64_t)cursor_offset(&code);
		switch (instruction.effect) {
		case EFFECT_CALL:
			if (at == question->resume)
				return true;
			if (target == question->restarts[0] || target == question->restarts[1])
				return false;
			break;
		case EFFECT_BRANCH:
			vec_push(&search->starts, target);
			break;
		case EFFECT_JUMP:
			at = target;
			break;
		case EFFECT_JUMP_INDIRECT: /* a large switch, as in an event loop */
			return true;
		case EFFECT_RETURN:
		case EFFECT_TRAP:
			return false;
		default:
			break;
		}
	}
	return false;
}

int go_find_loop(struct cursor request, UNUSED int files[WORKER_FILES], struct buf *reply,
		 UNUSED struct error *err)
{
	AUTO_FREE struct code_search *search = xcalloc(1, sizeof(*search));
	bool loops = false;

	cursor_read(&request, &search->question, sizeof(search->question));
	search->code = cursor_slice(&request, cursor_left(&request));
	vec_push(&search->starts, search->question.resume);
	while (!loops && search->starts.count)
		loops = follow(search, vec_pop(&search->starts));
	vec_free(&search->starts);
	buf_add(reply, &loops, sizeof(loops));
	return 0;
}
