#include "languages/waits.h"

#include "base/text.h"
#include "languages/language.h"

/* A lock or a queue may be compiled into the program, and so look like its own code. */
#define CALL_FRAMES 12

#define MAIN_THREADS_START "__libc_start_main"

#define for_each_node(node, stacks, leaf)                    \
	for (uint32_t node = (leaf); (node) != PROFILE_ROOT; \
	     (node) = (stacks)->nodes.items[node].parent)

#define for_each_language(language) \
	for (const struct language *const *(language) = all_languages; *(language); (language)++)

/* The frames from a leaf up to `end`, which is not one of them. */
struct stack_part {
	const struct profile *stacks;
	uint32_t leaf, end;
};

static struct stack_part user_frames(const struct profile *stacks, uint32_t leaf)
{
	while (leaf != PROFILE_ROOT && profile_node_frame(stacks, leaf)->kind == FRAME_KERNEL)
		leaf = stacks->nodes.items[leaf].parent;
	return (struct stack_part){ stacks, leaf, PROFILE_ROOT };
}

/* The innermost frame whose name contains `text`; PROFILE_ROOT if there is none. */
static uint32_t find_name(struct stack_part part, const char *text)
{
	for (uint32_t node = part.leaf; node != part.end;
	     node = part.stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(part.stacks, node);

		if (!frame->is_in_no_rule && strstr(frame->name, text))
			return node;
	}
	return PROFILE_ROOT;
}

static uint32_t find_any_name(struct stack_part part, const char *const *texts)
{
	uint32_t node = PROFILE_ROOT;

	for (; texts && *texts && node == PROFILE_ROOT; texts++)
		node = find_name(part, *texts);
	return node;
}

static bool is_own(const struct profile *stacks, uint32_t node)
{
	return frame_layer(profile_node_frame(stacks, node)) == LAYER_OWN;
}

static bool has_own_code(struct stack_part part)
{
	for (uint32_t node = part.leaf; node != part.end;
	     node = part.stacks->nodes.items[node].parent)
		if (is_own(part.stacks, node))
			return true;
	return false;
}

/* The call that blocks: all that is below the program's own code, or the innermost few frames. */
static struct stack_part blocking_call(struct stack_part stack)
{
	bool reached_own = false;
	size_t count = 0;

	for_each_node(node, stack.stacks, stack.leaf)
	{
		reached_own = reached_own || is_own(stack.stacks, node);
		if (reached_own && count >= CALL_FRAMES)
			return (struct stack_part){ stack.stacks, stack.leaf, node };
		count++;
	}
	return stack;
}

static enum wait_cause match(const struct wait_rule *rule, struct stack_part call)
{
	for (; rule && rule->part; rule++)
		if (find_name(call, rule->part) != PROFILE_ROOT)
			return rule->cause;
	return WAIT_NONE;
}

static bool is_in_request(struct stack_part stack)
{
	for_each_language(
		language) if (find_any_name(stack, (*language)->waits->request_handlers) !=
			      PROFILE_ROOT) return true;
	return false;
}

/* A pool's thread waits for its next task under the same function that runs it. */
static bool is_in_task(struct stack_part stack)
{
	for_each_language(language)
	{
		struct stack_part task = stack;

		task.end = find_any_name(stack, (*language)->waits->task_runners);
		if (task.end != PROFILE_ROOT && has_own_code(task))
			return true;
	}
	return false;
}

static bool takes_from_queue(struct stack_part call)
{
	for_each_language(language) if (find_any_name(call, (*language)->waits->queue_takes) !=
					PROFILE_ROOT) return true;
	return false;
}

/* A pool's task may be a loop that consumes a queue, but a request is never one. */
static enum wait_cause unless_at_work(enum wait_cause cause, struct stack_part stack,
				      struct stack_part call)
{
	if (cause == WAIT_IDLE &&
	    (is_in_request(stack) || (is_in_task(stack) && !takes_from_queue(call))))
		return WAIT_RESULT;
	return cause;
}

enum wait_cause polling_cause(const struct profile *stacks, uint32_t leaf)
{
	struct stack_part stack = user_frames(stacks, leaf), call = blocking_call(stack);

	for_each_language(language)
	{
		enum wait_cause cause = match((*language)->waits->in_poll, call);

		if (cause)
			return unless_at_work(cause, stack, call);
	}
	return WAIT_IDLE;
}

enum wait_cause parked_cause(const struct profile *stacks, uint32_t leaf, enum wait_cause otherwise)
{
	struct stack_part stack = user_frames(stacks, leaf), call = blocking_call(stack);
	enum wait_cause cause = WAIT_NONE;

	for (const struct language *const *language = all_languages; *language && !cause;
	     language++)
		cause = match((*language)->waits->in_futex, call);
	return unless_at_work(cause ?: otherwise, stack, call);
}

/* Event loops are often run as a pool's tasks, so only a request counts as work here. */
enum wait_cause event_cause(const struct profile *stacks, uint32_t leaf)
{
	struct stack_part stack = user_frames(stacks, leaf), call = blocking_call(stack);

	for_each_language(language)
	{
		enum wait_cause cause = match((*language)->waits->in_epoll, call);

		if (cause)
			return cause;
	}
	return is_in_request(stack) ? WAIT_RESULT : WAIT_IDLE;
}

enum wait_cause socket_cause(const struct profile *stacks, uint32_t leaf)
{
	struct stack_part call = blocking_call(user_frames(stacks, leaf));
	enum wait_cause cause = WAIT_NONE;

	for (const struct language *const *language = all_languages; *language && !cause;
	     language++)
		cause = match((*language)->waits->in_socket, call);
	return cause ?: WAIT_NETWORK;
}

bool is_serving(const struct profile *stacks, uint32_t leaf)
{
	return is_in_request(user_frames(stacks, leaf));
}

bool is_at_work(const struct profile *stacks, uint32_t leaf)
{
	struct stack_part stack = user_frames(stacks, leaf);

	return is_in_request(stack) || is_in_task(stack);
}

/* In doubt the answer is no, so that a wait is shown. A program that was installed as a package has
 * no code that looks its own, but it does have a main thread. And a stack that is cut, or whose
 * interpreter's frames were not read, may have own code that cannot be seen. */
bool is_housekeeping(const struct profile *stacks, uint32_t leaf)
{
	struct stack_part stack = user_frames(stacks, leaf);
	bool in_interpreter = false, has_script = false;

	if (stack.leaf == PROFILE_ROOT || find_name(stack, MAIN_THREADS_START) != PROFILE_ROOT ||
	    is_in_request(stack))
		return false;
	for_each_language(language) if (find_any_name(stack, (*language)->waits->task_runners) !=
					PROFILE_ROOT) return false;
	for_each_node(node, stacks, stack.leaf)
	{
		const struct frame *frame = profile_node_frame(stacks, node);
		enum layer layer = frame_layer(frame);

		if (layer == LAYER_OWN || layer == LAYER_MARK)
			return false;
		in_interpreter |= layer == LAYER_INTERPRETER;
		has_script |= frame_is_interpreted(frame);
	}
	return has_script || !in_interpreter;
}

static bool is_of_listener(const struct frame *frame)
{
	for_each_language(language)
	{
		for (const char *const *text = (*language)->waits->listeners; text && *text; text++)
			if (strstr(frame->name, *text) || text_equal(frame->module ?: "", *text))
				return true;
	}
	return false;
}

bool is_runtime_listener(const struct profile *stacks, uint32_t leaf)
{
	bool found = false;

	for_each_node(node, stacks, user_frames(stacks, leaf).leaf)
	{
		const struct frame *frame = profile_node_frame(stacks, node);

		if (frame->kind == FRAME_JIT)
			return false;
		found = found || (!frame->is_in_no_rule && is_of_listener(frame));
	}
	return found;
}

static bool is_in_a_rule(const struct profile *stacks, uint32_t node)
{
	struct stack_part one = { stacks, node, stacks->nodes.items[node].parent };

	for_each_language(language)
	{
		const struct wait_rules *rules = (*language)->waits;

		if (match(rules->in_futex, one) || match(rules->in_epoll, one) ||
		    match(rules->in_socket, one) || match(rules->in_poll, one) ||
		    find_any_name(one, rules->task_runners) != PROFILE_ROOT)
			return true;
	}
	return is_in_request(one) || takes_from_queue(one) ||
	       find_name(one, MAIN_THREADS_START) != PROFILE_ROOT ||
	       is_of_listener(profile_node_frame(stacks, node));
}

void waits_study_stack(struct profile *stacks, uint32_t leaf)
{
	for_each_node(node, stacks, user_frames(stacks, leaf).leaf)
	{
		struct frame *frame = &stacks->frames.items[stacks->nodes.items[node].frame];

		if (frame->layer)
			continue;
		frame->layer = frame_layer(frame);
		frame->is_in_no_rule = !is_in_a_rule(stacks, node);
	}
}

uint32_t waiting_function(const struct profile *stacks, uint32_t leaf)
{
	uint32_t best = leaf;
	int highest = -1;

	for_each_node(node, stacks, leaf)
	{
		const struct frame *frame = profile_node_frame(stacks, node);
		/* Native code that a script calls is a package's, however it looks. */
		int rank = frame_layer(frame) + (frame_is_interpreted(frame) ? LAYER_OWN : 0);

		if (rank > highest) {
			highest = rank;
			best = node;
		}
	}
	return best;
}
