#include "naming/namer.h"

#include "base/cursor.h"
#include "base/text.h"
#include "naming/task_cause.h"
#include "naming/wait_cause.h"

/* For a sample with no frame at all, whose time would otherwise sit on the root. */
#define FRAME_NO_STACK	"[no stack]"
#define FRAME_UNSAMPLED "[unsampled]"

bool namer_covers(struct name_sources *sources, const struct sample_key *key)
{
	bool user = !key->user_stack || catalog_stack(&sources->catalog, key->user_stack);
	bool kernel = !key->kernel_stack || catalog_stack(&sources->catalog, key->kernel_stack);
	bool labels = !key->labels || catalog_stack(&sources->catalog, key->labels);
	bool peer = !key->peer || catalog_stack(&sources->catalog, key->peer);
	HOLD(jobs_lock(sources->jobs));

	return process_table_use(sources->processes, key->process) && user && kernel && labels &&
	       peer;
}

void namer_begin_preparing(struct name_sources *sources)
{
	sources->round++;
}

void namer_prepare(struct name_sources *sources, const struct sample_key *key, int64_t time)
{
	struct raw_stack *stack =
		key->user_stack ? catalog_stack(&sources->catalog, key->user_stack) : NULL;
	HOLD(jobs_lock(sources->jobs));

	if (stack && stack->prepared_in != sources->round) {
		struct process_ids ids =
			process_table_lasting_ids(sources->processes, key->process);

		ids.payer = stack->is_common ? PAYER_ROOT : stack->payer;
		stack->prepared_in = sources->round;
		stack->program =
			resolver_prepare(&sources->resolver, stack->words, stack->count, ids, time);
	}
	process_table_prepare(sources->processes, key->process,
			      stack ? files_find(&sources->files, stack->program) : NULL);
}

static struct resolved_stack name_user_stack(struct namer *namer, const struct sample_key *key)
{
	uint64_t id = key->user_stack;
	struct resolved_stack resolved = { .node = PROFILE_ROOT, .end = STACK_NONE };
	const struct raw_stack *stack;
	struct map_entry *entry;
	bool added;

	if (!id)
		return resolved;
	entry = map_insert(&namer->user_index, id, &added);
	if (!added)
		return namer->user_stacks.items[entry->value];
	stack = catalog_stack(&namer->sources->catalog, id);
	{
		HOLD(jobs_lock(namer->sources->jobs));
		namer->sources->resolver.service =
			process_table_service(namer->sources->processes, key->process);
		resolver_add_stack(&namer->sources->resolver, stack->words, stack->count,
				   stack->end, namer->stacks, &resolved);
	}
	entry->value = namer->user_stacks.count;
	vec_push(&namer->user_stacks, resolved);
	return resolved;
}

/* How many of a wait's innermost frames are those of the switch and of the hook. */
static size_t hook_frames(struct kernel_symbols *kernel, const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		const char *name = kernel_symbols_find(kernel, stack->words[i]).name;

		if (text_equal(name, "__schedule") || text_equal(name, "schedule_tail"))
			return i + 1;
	}
	return 0;
}

/* The kernel omits the scheduler's frames from a sleeping task's stack. So that a wait has one
 * stack whoever took it, they go from all waits. */
static void add_kernel_frames(struct namer *namer, const struct raw_stack *stack, bool waiting)
{
	struct kernel_symbols *kernel = namer->sources->kernel;
	size_t skipped = waiting ? hook_frames(kernel, stack) : 0;

	for (size_t i = stack->count; i > skipped; i--) {
		uint64_t word = stack->words[i - 1];
		struct frame frame;

		if (waiting && kernel_symbols_is_scheduler(kernel, word))
			continue;
		frame = kernel_symbols_find(kernel, word);
		vec_push(&namer->kernel_frames, profile_frame(namer->stacks, &frame));
	}
	vec_push(&namer->kernel_frames, PROFILE_NONE);
}

static uint32_t append_kernel_stack(struct namer *namer, uint32_t node, uint64_t id, bool waiting)
{
	bool added;
	struct map_entry *entry = map_insert(&namer->kernel_index, id + waiting, &added);

	if (added) {
		entry->value = namer->kernel_frames.count;
		add_kernel_frames(namer, catalog_stack(&namer->sources->catalog, id), waiting);
	}
	for (size_t i = entry->value; namer->kernel_frames.items[i] != PROFILE_NONE; i++)
		node = profile_child(namer->stacks, node, namer->kernel_frames.items[i]);
	return node;
}

static uint32_t find_leaf(struct namer *namer, uint32_t node, const struct sample_key *key)
{
	const struct frame no_stack = { .name = FRAME_NO_STACK };
	const struct frame unsampled = { .name = FRAME_UNSAMPLED, .kind = FRAME_KERNEL };
	const struct frame connect = { .name = FRAME_CONNECT, .kind = FRAME_KERNEL };

	if (key->kernel_stack)
		node = append_kernel_stack(namer, node, key->kernel_stack,
					   key->hint != HINT_ON_CPU);
	if (key->hint == HINT_UNSAMPLED)
		node = profile_child(namer->stacks, node, profile_frame(namer->stacks, &unsampled));
	if (key->hint == HINT_CONNECTING)
		node = profile_child(namer->stacks, node, profile_frame(namer->stacks, &connect));
	if (node == PROFILE_ROOT)
		node = profile_child(namer->stacks, node, profile_frame(namer->stacks, &no_stack));
	return node;
}

struct named_sample namer_name(struct namer *namer, const struct sample_key *key)
{
	struct named_sample named = { .user = name_user_stack(namer, key) };
	const uint64_t parts[] = { named.user.node, key->kernel_stack, key->hint };
	bool added;
	struct map_entry *entry =
		map_insert(&namer->leaves, hash_bytes(parts, sizeof(parts), 0), &added);

	if (added) {
		uint32_t leaf = find_leaf(namer, named.user.node, key);
		enum wait_cause cause = key->kind == SAMPLE_AWAIT ?
						task_cause(key->hint, namer->stacks, leaf) :
						find_wait_cause(key->hint, namer->stacks, leaf);

		entry->value = (uint64_t)cause << 32 | leaf;
	}
	named.node = (uint32_t)entry->value;
	named.wait = entry->value >> 32;
	return named;
}

bool namer_labels(const struct namer *namer, const struct sample_key *key, struct labels *labels)
{
	HOLD(jobs_lock(namer->sources->jobs));

	return process_table_labels(namer->sources->processes, key->process, key->thread, labels);
}

void namer_own_labels(const struct namer *namer, const struct sample_key *key,
		      struct labels *labels)
{
	const struct raw_stack *sent =
		key->labels ? catalog_stack(&namer->sources->catalog, key->labels) : NULL;
	struct cursor text = sent ? cursor_over(sent->words, sent->count * sizeof(sent->words[0])) :
				    (struct cursor){};

	while (cursor_left(&text)) {
		const char *name = cursor_string(&text);
		const char *value = cursor_string(&text);

		/* A program cannot change what its process is labelled with. */
		if (!text.failed && *value &&
		    !*labels_get(labels, label_name_of(name, strlen(name)).text))
			labels_set_own(labels, name, value);
	}
}

void namer_count(const struct namer *namer, const struct sample_key *key,
		 const struct resolved_stack *stack, uint64_t samples)
{
	struct name_sources *sources = namer->sources;
	HOLD(jobs_lock(sources->jobs));

	quality_count(&sources->quality, process_table_executable(sources->processes, key->process),
		      stack, samples);
}

void namer_free(struct namer *namer)
{
	resolver_forget_names(&namer->sources->resolver);
	map_free(&namer->user_index);
	map_free(&namer->kernel_index);
	map_free(&namer->leaves);
	vec_free(&namer->user_stacks);
	vec_free(&namer->kernel_frames);
}
