#include "runtimes/erlang/erlang.h"

#include "base/text.h"
#include "runtimes/allowance.h"
#include "runtimes/erlang/code.h"
#include "runtimes/erlang/file.h"
#include "runtimes/marks.h"
#include "runtimes/script_names.h"

#define START_UP    (30 * SECOND)
#define LOOKUP_COST (40 * MICROSECOND)
#define CHECK_LOADS 0 /* a message that is no frame's head */

struct erlang_vm {
	struct erlang_tables tables;
	struct id_share functions;
	struct allowance allowance;
	uint64_t secret;
	int64_t first_seen;
	uint64_t loads; /* erlang_read_loads(), as of the end of the last bucket */
};

/* What an address in a frame stands for. */
struct erlang_place {
	uint64_t function; /* its id; 0 for the JIT's own routines */
	__u64 line;
	uint64_t loads; /* the machine's, when it was read */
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

static uint64_t place_id(const struct runtime_process *process, uint64_t head)
{
	return hash_bytes(&head, sizeof(head), process->image);
}

static int describe(struct runtime_process *process, void *words, struct error *err)
{
	const struct erlang_file *file = process->file->data;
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
	memcpy(words, &file->description, sizeof(file->description));
	return 0;
}

static void forget_process(struct runtime_process *process)
{
	if (process->data)
		sharing_leave(&names.sharing);
	free(process->data);
}

static const struct erlang_place *find_place(const struct runtime_process *process, uint64_t head)
{
	const struct erlang_place *place =
		id_cache_use(&places, place_id(process, head), clock_monotonic());

	return place && (!place->function || script_names_find(&names, place->function)) ? place :
											   NULL;
}

/* A module may be loaded where a purged one was, with the same code and other names or lines. So
 * after any load, places are read again. One that has gone by then keeps what it had. */
static bool is_up_to_date(const struct runtime_process *process, uint64_t head)
{
	const struct erlang_vm *vm = process->data;
	const struct erlang_place *place = find_place(process, head);

	return vm && place && place->loads == vm->loads;
}

/* The code is read last, so that nothing is kept of a module that has taken the sampled one's
 * place.
 */
static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct erlang_vm *vm = process->data;
	uint64_t head = size == sizeof(head) ? *(const uint64_t *)data : 0;
	uint64_t address = head & ERLANG_ADDRESS_MASK, code;
	struct script_function function = {};
	uint32_t line = 0;

	if (!vm || !vm->tables.atoms)
		return;
	if (head == CHECK_LOADS) {
		vm->loads = erlang_read_loads(process, &vm->tables) ?: vm->loads;
		return;
	}
	if (is_up_to_date(process, head) || !allowance_left(&vm->allowance, clock_monotonic()))
		return;
	allowance_pay(&vm->allowance, LOOKUP_COST);

	enum erlang_lookup found = erlang_look_up(process, &vm->tables, address, &function, &line);

	if (found == ERLANG_UNREADABLE ||
	    !runtime_read(process, address & ~7ULL, &code, sizeof(code)) ||
	    erlang_head(address, code) != head)
		return;
	if (found == ERLANG_FOUND) {
		function.id = script_id(hash_bytes(&function, sizeof(function), vm->secret));
		script_names_add(&names, &vm->functions, &function, sizeof(function));
	}
	id_cache_make_room(&places);

	struct erlang_place *place = id_cache_put(&places, NULL, place_id(process, head),
						  sizeof(*place), clock_monotonic());

	*place = (struct erlang_place){ function.id, line, vm->loads };
}

static void prepare(struct runtime_process *process, const struct stack_frame *frames, size_t count)
{
	for (const struct stack_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->tag == WORD_RUNTIME && frame->value > ERLANG_SKIPPED &&
		    !is_up_to_date(process, frame->value))
			runtime_ask(process, &frame->value, sizeof(frame->value));
	}
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct erlang_place *place = find_place(process, frame->value);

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

static void end_bucket(struct runtime_process *process)
{
	runtime_ask(process, &(uint64_t){ CHECK_LOADS }, sizeof(uint64_t));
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
