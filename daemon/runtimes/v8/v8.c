#include "runtimes/v8/v8.h"

#include "base/text.h"
#include "runtimes/marks.h"
#include "runtimes/sharing.h"
#include "runtimes/v8/names.h"

/* Buckets with JavaScript frames and no name that checks out, before a layout is given up. */
#define MAX_DOUBTFUL_BUCKETS 2

struct v8_process {
	struct v8_shares shares;
	bool has_doubts; /* in this bucket */
	unsigned int doubtful_buckets;
};

/* All processes have one budget. */
static struct {
	struct v8_names names;
	struct sharing sharing;
} shared = { .names = V8_NAMES_EMPTY,
	     .sharing.caches = { &shared.names.functions, &shared.names.sites } };

/* Builtins whose names hold one of these are a tier's way of running a function or making a call.
 */
static const char *const glue[] = {
	"Handler",	     "Builtins_Interpreter",
	"Builtins_Baseline", "Builtins_Maglev",
	"Builtins_CEntry",   "Builtins_JS",
	"Builtins_Call",     "Builtins_Construct",
	"Builtins_Adaptor",  NULL,
};

/* Where V8's own frames start to collect garbage, or to compile, in any of its threads. */
static const char *const collecting[] = {
	"Heap::CollectGarbage",
	"Heap::CollectAll",
	"Scavenge",
	"MarkCompact",
	"MarkSweep",
	"Marking",
	"Sweeper",
	"Evacuat",
	"PointersUpdatingJob",
	"ParallelClearingJob",
	NULL,
};

static const char *const compiling[] = {
	"internal::Compiler::",
	"internal::compiler::",
	"internal::maglev::",
	"internal::baseline::",
	"CompilationJob",
	"CompileTask",
	"CompileJob",
	"RegExp::Compile",
	"RegExpImpl::Compile",
	"ExecuteCompilationUnits",
	NULL,
};

static bool describe_file(struct runtime_file *file, uint64_t secret, void *words)
{
	struct v8_file *v8 = file->data;

	v8->description.secret = secret;
	memcpy(words, &v8->description, sizeof(v8->description));
	return v8->trusted;
}

/* V8 may map its builtins a second time, near its generated code, so nothing here is an address. */
static int describe(struct runtime_process *process, void *words, struct error *err)
{
	const struct v8_file *v8 = process->file->data;

	process->rejected = process->rejected && !v8->trusted;
	if (process->rejected)
		return runtime_fail_check(err, v8->title, "JavaScript");
	runtime_find_homes(process);
	memcpy(words, &v8->description, sizeof(v8->description));
	return 0;
}

static void forget_process(struct runtime_process *process)
{
	free(process->data);
}

static struct v8_process *state_of(struct runtime_process *process)
{
	struct v8_process *state = process->data ?: xcalloc(1, sizeof(*state));

	state->shares.names = &shared.names;
	return process->data = state;
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct v8_file *v8 = process->file->data;

	if (size != sizeof(struct v8_sighting))
		return;
	if (!v8->trusted && v8_name_is_in_source(process, data)) {
		v8->trusted = true;
		runtime_note_checked(process->file, v8->title);
	}
	state_of(process);
	v8_names_add(process, data);
}

/* Until the layout has been checked, a name could be any string. */
static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct v8_file *v8 = process->file->data;
	const char *name = frame->value == V8_WASM ? FRAME_WASM : FRAME_REGEXP;

	if (!v8->trusted) {
		state_of(process)->has_doubts = true;
	} else if (frame->value >= V8_FIRST_ID) {
		v8_names_use(&shared.names, process, frame->value,
			     frame->extra_count ? frame->extra[0] : 0, profile, &frame->named);
	} else if (frame->value != V8_UNREADABLE) {
		frame->named.naming = NAMING_NAMED;
		frame->named.frames[0] =
			profile_frame_named(profile, name, strlen(name), FRAME_JIT);
	}
}

/* Code that is no function's comes with its address first, which stays only if a perf map names it.
 */
static bool follows_its_address(const struct stack_frame *frame)
{
	return frame->tag == WORD_RUNTIME &&
	       (frame->value == V8_WASM || frame->value == V8_REGEXP) && frame[-1].tag == WORD_JIT;
}

static bool is_builtin(const struct v8_file *v8, const struct stack_frame *frame)
{
	return frame->in_runtime_file &&
	       frame->value - v8->description.builtins_start < v8->description.builtins_size;
}

static const char *mark_for(const char *name)
{
	if (!text_after(name, "v8::internal::"))
		return NULL;
	if (name_holds_any(name, compiling))
		return FRAME_COMPILE;
	return name_holds_any(name, collecting) ? FRAME_GC : NULL;
}

/* A compiler that allocates may collect garbage in turn, and that ends the search. */
static void add_marks(struct stack_frame *frames, size_t native, struct profile *profile)
{
	bool is_compiling = false;

	for (size_t i = native; i-- > 0;) {
		const char *mark = mark_for(stack_frame_name(&frames[i], profile));
		bool is_gc = mark && text_equal(mark, FRAME_GC);

		if (is_gc || (mark && !is_compiling))
			stack_frame_mark(&frames[i], mark, profile);
		if (is_gc)
			return;
		is_compiling |= mark != NULL;
	}
}

/* The time of a builtin that is left out is its caller's, as in V8's own profiler. */
static void tidy_stack(struct runtime_process *process, struct stack_frame *frames, size_t count,
		       struct profile *profile)
{
	const struct v8_file *v8 = process->file->data;
	size_t native = count;

	for (size_t i = 0; i < count && v8->trusted; i++) {
		struct stack_frame *frame = &frames[i];

		if (frame->tag == WORD_RUNTIME)
			native = MIN(native, i);
		if (i && follows_its_address(frame))
			(frame[-1].named.naming == NAMING_NAMED ? frame : frame - 1)->named.count =
				0;
		else if (is_builtin(v8, frame) &&
			 (frame->named.naming != NAMING_NAMED ||
			  name_holds_any(stack_frame_name(frame, profile), glue)))
			frame->named.count = 0;
	}
	add_marks(frames, native, profile);
}

static void end_bucket(struct runtime_process *process)
{
	struct v8_process *state = state_of(process);

	if (state->has_doubts && ++state->doubtful_buckets >= MAX_DOUBTFUL_BUCKETS)
		process->rejected = true;
	state->has_doubts = false;
	v8_names_trim(&shared.names);
}

const struct runtime v8_runtime = {
	.id = RUNTIME_V8,
	.name = "node",
	.file_size = sizeof(struct v8_file),
	.recognise = v8_recognise,
	.describe_file = describe_file,
	.sharing = &shared.sharing,
	.describe = describe,
	.forget_process = forget_process,
	.receive = receive,
	.name_frame = name_frame,
	.tidy_stack = tidy_stack,
	.end_bucket = end_bucket,
};
