#include "runtimes/python/python.h"

#include "base/text.h"
#include "languages/language.h"
#include "runtimes/marks.h"
#include "runtimes/python/check.h"
#include "runtimes/python/file.h"
#include "runtimes/python/greenlet.h"
#include "runtimes/python/names.h"
#include "runtimes/sharing.h"

#define MAX_FAILED_CHECKS 3

/* BPF sends a function once for all processes and interpreters, so there is one table. */
static struct {
	struct python_names names;
	struct sharing sharing;
} shared = { .names = PYTHON_NAMES_EMPTY, .sharing.caches = { &shared.names.cache } };

/* Frames whose names hold one of these only pass a call on. */
static const char *const glue[] = {
	"ectorcall",
	"_PyEval_Eval",
	"_PyEval_Vector",
	"PyEval_EvalCode",
	"PyEval_EvalFrame",
	"PyObject_Call",
	"PyObject_FastCall",
	"_PyObject_MakeTpCall",
	"call_function",
	"do_call_core",
	"function_code_fastcall",
	"cfunction_call",
	"gen_send_ex",
	"py_trampoline_evaluator",
	"_TAIL_CALL_",
	"_Py_VectorCall",
	"_StackRef",
	NULL,
};

static bool describe_file(struct runtime_file *file, uint64_t secret, void *words)
{
	struct python_file *python = file->data;

	python->description.secret = secret;
	memcpy(words, &python->description, sizeof(python->description));
	return python->trusted;
}

static int describe(struct runtime_process *process, void *words, struct error *err)
{
	struct python_file *python = process->file->data;
	struct python_description *description = words;
	int result = -EBADMSG;

	*description = python->description;
	description->runtime = python->runtime + process->bias;
	runtime_find_homes(process);
	if (python->trusted)
		return 0;
	for (int i = 0; i < MAX_FAILED_CHECKS && result == -EBADMSG; i++)
		result = python_check_layout(process, description);
	if (result == -EBADMSG)
		return runtime_fail_check(err, python->version, "Python's");
	if (result == 0) {
		python->trusted = true;
		runtime_note_checked(process->file, python->version);
	}
	return result;
}

static void forget_process(struct runtime_process *process)
{
	free(process->data);
}

static void take_place(struct runtime_process *process, struct cursor request, struct cursor place)
{
	struct python_function function;

	cursor_read(&request, &function, sizeof(function));
	python_names_place(&shared.names, process->data, &function, place, clock_monotonic());
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	const struct python_file *python = process->file->data;
	struct python_sender *sender = process->data ?: xcalloc(1, sizeof(*sender));
	const char *source;

	process->data = sender;
	sender->unqualified = python->minor < 11;
	if (size != sizeof(struct python_function))
		return;
	source = python_names_add(&shared.names, sender, data, clock_monotonic());
	if (source)
		runtime_parse_file(process, source, python_find_place, cursor_over(data, size),
				   take_place);
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	const struct frame *known = python_names_use(
		&shared.names, frame->value >> PYTHON_PLACE_BITS, clock_monotonic());
	uint32_t place = frame->extra_count ? frame->extra[0] : frame->value & PYTHON_FAR;

	if (!known)
		return;
	frame->named.naming = NAMING_NAMED;
	frame->named.count = known->name != NULL;
	if (!known->name)
		return;

	struct frame placed = *known;

	placed.at = place ? placed.line + place - 1 : 0;
	script_homes_place(&process->homes, &placed);
	frame->named.frames[0] = profile_frame(profile, &placed);
}

/* The GIL is the interpreter's only condition variable: its locks are semaphores. The function
 * that waits for it is static, and may be inlined, so its name cannot be relied on. */
static void mark_gil(struct stack_frame *frames, size_t count, struct profile *profile)
{
	struct stack_frame *waiting = stack_condition_wait(frames, count, profile);

	if (waiting)
		stack_frame_mark(waiting, FRAME_GIL, profile);
}

/* One Python function reaches another by many routes through the interpreter, which would split
 * it in a flame graph. So its frames go where they only pass a call on, and where they have no name
 * and lie between Python's. The leaf always stays, since the time is its own. */
static void tidy_stack(UNUSED struct runtime_process *process, struct stack_frame *frames,
		       size_t count, struct profile *profile)
{
	size_t innermost = count, outermost = 0;

	for (size_t i = 0; i < count; i++) {
		if (frames[i].tag != WORD_RUNTIME)
			continue;
		innermost = MIN(innermost, i);
		outermost = i;
	}
	if (innermost == count)
		return;
	mark_gil(frames, count, profile);
	greenlet_mark_root(frames + outermost + 1, count - outermost - 1, profile);
	for (size_t i = 1; i < count; i++) {
		struct named_offset *named = &frames[i].named;

		if (frames[i].in_runtime_file && named->naming == NAMING_NAMED)
			stack_frame_hide(&frames[i], glue, profile);
		else if (frames[i].in_runtime_file && i > innermost && i < outermost)
			named->count = 0;
	}
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	id_cache_trim(&shared.names.cache, clock_monotonic());
}

const struct runtime python_runtime = {
	.id = RUNTIME_PYTHON,
	.name = "python",
	.loop = "_PyEval_EvalFrameDefault",
	.file_size = sizeof(struct python_file),
	.recognise = python_recognise,
	.describe_file = describe_file,
	.sharing = &shared.sharing,
	.describe = describe,
	.forget_process = forget_process,
	.receive = receive,
	.name_frame = name_frame,
	.tidy_stack = tidy_stack,
	.end_bucket = end_bucket,
};
