#include "runtimes/erlang/erlang.h"

#include "base/text.h"
#include "runtimes/allowance.h"
#include "runtimes/erlang/code.h"
#include "runtimes/erlang/file.h"
#include "runtimes/marks.h"
#include "runtimes/script_names.h"

#define START_UP    (30 * SECOND)
#define LOOKUP_COST (40 * MICROSECOND)

struct erlang_vm {
	struct erlang_tables tables;
	struct id_share functions;
	struct allowance allowance;
	uint64_t secret;
	int64_t first_seen;
};

/* What an address in a frame stands for. */
struct erlang_place {
	uint64_t function; /* its id; 0 for the JIT's own routines */
	__u64 line;
};

/* As each language's own stack traces have it: lists:map/2, Enum.map/2. */
static uint32_t spell(const struct script_texts *function, struct buf *name)
{
	const char *in_elixir = text_after(function->scope, "Elixir.");

	buf_printf(name, "%s%c%s/%u", in_elixir ?: function->scope, in_elixir ? '.' : ':',
		   function->name, function->flags);
	return 0;
}

static struct id_cache places = { .budget = MIB(4) };
static struct script_names names = { spell, .cache.budget = MIB(4),
				     .sharing.caches = { &names.cache, &places } };

static uint64_t place_id(const struct runtime_process *process, struct erlang_frame frame)
{
	return hash_bytes(&frame, sizeof(frame), process->image);
}

static struct erlang_frame words_of(const struct stack_frame *frame)
{
	return (struct erlang_frame){ frame->value, frame->extra_count ? frame->extra[0] : 0 };
}

static int describe(struct runtime_process *process, void *words, struct error *err)
{
	const struct erlang_file *file = process->file->data;
	struct erlang_description *description = words;
	struct erlang_vm *vm = process->data;

	if (!vm) {
		vm = process->data = xcalloc(1, sizeof(*vm));
		vm->secret = sharing_join(&names.sharing);
		vm->first_seen = clock_monotonic();
	}
	if (!vm->tables.atoms && !erlang_find_tables(process, &vm->tables)) {
		AUTO_FREE char *version = xasprintf("Erlang/OTP %u", file->release);

		return clock_monotonic() - vm->first_seen < START_UP ?
			       -EAGAIN :
			       runtime_fail_check(err, version, "Erlang's");
	}
	runtime_find_homes(process);
	*description = file->description;
	description->lists = vm->tables.modules;
	return 0;
}

static void forget_process(struct runtime_process *process)
{
	if (process->data)
		sharing_leave(&names.sharing);
	free(process->data);
}

static const struct erlang_place *find_place(const struct runtime_process *process,
					     struct erlang_frame frame)
{
	const struct erlang_place *place =
		id_cache_use(&places, place_id(process, frame), clock_monotonic());

	return place && (!place->function || script_names_find(&names, place->function)) ? place :
											   NULL;
}

/* The code is read last, so that nothing is kept of a module that has taken the sampled one's
 * place.
 */
static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct erlang_vm *vm = process->data;
	const struct erlang_frame *frame = data;
	struct script_function function = {};
	uint32_t line = 0;

	if (!vm || !vm->tables.atoms || size != sizeof(*frame) || find_place(process, *frame) ||
	    !allowance_left(&vm->allowance, clock_monotonic()))
		return;
	allowance_pay(&vm->allowance, LOOKUP_COST);

	uint64_t address = frame->head & ERLANG_ADDRESS_MASK, code;
	enum erlang_lookup found = erlang_look_up(process, &vm->tables, address, &function, &line);

	if (found == ERLANG_UNREADABLE ||
	    !runtime_read(process, address & ~7ULL, &code, sizeof(code)) ||
	    erlang_head(address, code) != frame->head)
		return;
	if (found == ERLANG_FOUND) {
		function.id = script_id(hash_bytes(&function, sizeof(function), vm->secret));
		script_names_add(&names, &vm->functions, &function, sizeof(function));
	}
	id_cache_make_room(&places);

	struct erlang_place *place = id_cache_put(&places, NULL, place_id(process, *frame),
						  sizeof(*place), clock_monotonic());

	*place = (struct erlang_place){ function.id, line };
}

static void prepare(struct runtime_process *process, const struct stack_frame *frames, size_t count)
{
	for (const struct stack_frame *frame = frames; frame < frames + count; frame++) {
		struct erlang_frame words = words_of(frame);

		if (frame->tag == WORD_RUNTIME && frame->value > ERLANG_SKIPPED &&
		    !find_place(process, words))
			runtime_ask(process, &words, sizeof(words));
	}
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct erlang_place *place = find_place(process, words_of(frame));

	if (place && place->function) {
		struct stack_frame script = { .value = script_head(place->function, 0),
					      .extra = &place->line,
					      .extra_count = 1 };

		script_names_name(&names, process, &script, profile);
		frame->named = script.named;
	} else if (place || frame->value <= ERLANG_SKIPPED) {
		frame->named = (struct named_offset){ NAMING_NAMED };
		if (frame->value == ERLANG_SKIPPED)
			stack_frame_mark(frame, "[more frames]", profile);
	}
}

/* A stripped build's own functions have no names. Those that work for an Erlang function or for the
 * scheduler are left out, since that says more than their addresses would. */
static void tidy_stack(UNUSED struct runtime_process *process, struct stack_frame *frames,
		       size_t count, struct profile *profile)
{
	bool is_scheduler = count && frames[count - 1].tag == WORD_RUNTIME, has_function = false;
	size_t collector = count;

	for (size_t i = 0; i < count; i++) {
		const char *name = stack_frame_name(&frames[i], profile);

		has_function |= frames[i].tag == WORD_RUNTIME && frames[i].named.count;
		if (!frames[i].in_runtime_file)
			continue;
		if (frames[i].named.naming != NAMING_NAMED && is_scheduler)
			frames[i].named = (struct named_offset){ NAMING_NAMED };
		else if (strstr(name, "garbage_collect") || text_after(name, "erts_gc_after_bif"))
			collector = i;
	}
	if (collector < count)
		stack_frame_mark(&frames[collector], FRAME_GC, profile);
	if (is_scheduler && frames[count - 1].value == ERLANG_SCHEDULER && !has_function)
		stack_frame_mark(&frames[count - 1], "[scheduler]", profile);
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	script_names_trim(&names);
	id_cache_trim(&places, clock_monotonic());
}

const struct runtime erlang_runtime = {
	.id = RUNTIME_ERLANG,
	.name = "erlang",
	.file_size = sizeof(struct erlang_file),
	.recognise = erlang_recognise,
	.describe = describe,
	.forget_process = forget_process,
	.receive = receive,
	.prepare = prepare,
	.name_frame = name_frame,
	.tidy_stack = tidy_stack,
	.end_bucket = end_bucket,
};
