#include "naming/quality.h"

#include "base/log.h"
#include "base/text.h"

#define PERIOD		(10 * MINUTE)
#define MAX_EXECUTABLES 512
#define MAX_SHOWN	100

/* The ends of stacks, and then the reasons for a frame to have no name. */
#define CAUSE_COUNT (STACK_END_COUNT + NAMING_BY_RUNTIME + 1)

/* The remedy for generated code in a process whose runtime needs no perf map. */
#define RUNTIME_LATE                                                              \
	"This is normal in the first samples, before the runtime has been read. " \
	"If it lasts, another JIT in the process needs a perf map and frame pointers."

/* The same, where the runtime's note has the remedy. */
#define RUNTIME_UNREAD "This is the runtime's generated code. Its note says what would help."

/* Comes before the usual remedy, where that would not bring what the user is after. */
#define RUNTIME_ITSELF "These are the runtime's own functions, and not the program's. "

static const struct {
	const char *cause, *remedy;
} cuts[STACK_END_COUNT] = {
	[STACK_TABLE_LATE] = { "table_late",
			       "These samples came before the file's unwind table was ready, and "
			       "faster than their stacks could be copied. Later ones are whole." },
	[STACK_TABLE_BUDGET] = { "table_budget", "Raise --unwind-budget." },
	[STACK_BAD_FILE] = { "file_unreadable",
			     "Check that the file is sound, and that the daemon has the "
			     "capabilities "
			     "SYS_PTRACE, CHECKPOINT_RESTORE and DAC_READ_SEARCH." },
	[STACK_STALLED] = { "file_stalled",
			    "Status names the mount or the process that has stalled. Later stacks "
			    "are whole once it answers." },
	[STACK_TOO_DEEP] = { "too_deep",
			     "The stack is deeper than is recorded. Its innermost frames "
			     "are under [truncated]." },
	[STACK_NO_RULE] = { "no_unwind_info",
			    "Build the code with -fasynchronous-unwind-tables or with frame "
			    "pointers, and give assembly CFI directives." },
	[STACK_UNREADABLE] = { "stack_unreadable", "The stack was swapped out, or the code changes "
						   "stacks in a way that "
						   "its unwind information does not describe." },
	[STACK_BAD_ADDRESS] = { "bad_return_address",
				"The code's unwind information is wrong, or it changes stacks, as "
				"coroutines do." },
	[STACK_RUNTIME] = { "runtime_frame",
			    "The language runtime was sampled at a point where its "
			    "frames cannot be read." },
	[STACK_32_BIT] = { "32_bit", "Only 64-bit programs are unwound." },
};

/* A count for this period, and one for the period before. */
typedef uint64_t recent[2];

struct shortfall {
	recent count; /* of samples for a cut stack, of frames for a missing name */
	/* The file that is most to blame, by a running majority vote. */
	uint32_t file;
	uint64_t lead;
	char *remedy;
};

struct executable_quality {
	char *path;
	recent samples, whole, frames, named;
	struct shortfall problems[CAUSE_COUNT];
	uint32_t runtime_file;
	bool has_perf_map;
};

static uint64_t sum(const recent count)
{
	return count[0] + count[1];
}

static void blame(struct shortfall *problem, uint32_t file, uint64_t count)
{
	problem->count[0] += count;
	if (file == problem->file) {
		problem->lead += count;
	} else if (count < problem->lead) {
		problem->lead -= count;
	} else {
		problem->lead = count - problem->lead;
		problem->file = file;
		free(MOVE(problem->remedy));
	}
}

static void executable_free(struct executable_quality *executable)
{
	for (size_t i = 0; i < CAUSE_COUNT; i++)
		free(executable->problems[i].remedy);
	free(executable->path);
	free(executable);
}

static void drop_lightest(struct quality *quality)
{
	struct map_entry lightest = {};

	map_for_each(entry, &quality->executables) {
		const struct executable_quality *executable = entry->pointer,
						*other = lightest.pointer;

		if (!other || sum(executable->samples) < sum(other->samples))
			lightest = *entry;
	}
	if (map_remove(&quality->executables, lightest.key))
		executable_free(lightest.pointer);
}

void quality_count(struct quality *quality, const char *path, const struct resolved_stack *stack,
		   uint64_t samples)
{
	if (stack->end == STACK_NONE || stack->end >= STACK_END_COUNT || !path || !samples)
		return;

	uint64_t key = hash_string(path, 0);
	struct executable_quality *executable = map_pointer(&quality->executables, key);

	if (!executable) {
		if (quality->executables.count >= MAX_EXECUTABLES)
			drop_lightest(quality);
		executable = xcalloc(1, sizeof(*executable));
		executable->path = xstrdup(path);
		map_insert(&quality->executables, key, NULL)->pointer = executable;
	}
	executable->samples[0] += samples;
	executable->frames[0] += samples * stack->frames;
	executable->named[0] += samples * stack->named;
	executable->runtime_file = stack->runtime_file ?: executable->runtime_file;
	executable->has_perf_map |= stack->has_perf_map;
	if (stack->end == STACK_WHOLE)
		executable->whole[0] += samples;
	else
		blame(&executable->problems[stack->end], stack->cut_file, samples);
	if (stack->named < stack->frames)
		blame(&executable->problems[STACK_END_COUNT + stack->naming], stack->unnamed_file,
		      samples * (stack->frames - stack->named));
}

static void age(recent count)
{
	count[1] = count[0];
	count[0] = 0;
}

static bool age_executable(struct map_entry *entry, UNUSED void *context)
{
	struct executable_quality *executable = entry->pointer;

	if (!executable->samples[0]) {
		executable_free(executable);
		return true;
	}
	age(executable->samples);
	age(executable->whole);
	age(executable->frames);
	age(executable->named);
	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		age(executable->problems[i].count);
		executable->problems[i].lead /= 2;
	}
	return false;
}

/* NULL if it has run none, or if a perf map makes up for a runtime that is not supported. */
static struct runtime_file *runtime_of(const struct quality *quality,
				       const struct executable_quality *executable, bool *supported)
{
	const struct mapped_file *file = files_find(quality->files, executable->runtime_file);

	*supported = file && file->runtime && file->entry.runtime != RUNTIME_NONE &&
		     !file->runtime->failed;
	return file && (*supported || !executable->has_perf_map) ? file->runtime : NULL;
}

/* This is how `smolder record`, which has no status to ask, tells its user. */
static void log_unsupported(const struct quality *quality)
{
	map_for_each(entry, &quality->executables) {
		const struct executable_quality *executable = entry->pointer;
		bool supported;
		struct runtime_file *runtime = runtime_of(quality, executable, &supported);

		if (runtime && !supported && !runtime->logged) {
			log_warning(NULL, "%s: %s", path_base(executable->path), runtime->note);
			runtime->logged = true;
		}
	}
}

void quality_end_bucket(struct quality *quality, int64_t now)
{
	if (quality->period_start && now - quality->period_start < PERIOD)
		return;
	if (quality->period_start)
		map_remove_if(&quality->executables, age_executable, NULL);
	quality->period_start = now;
}

static const char *cause_name(size_t cause)
{
	if (cause < STACK_END_COUNT)
		return cuts[cause].cause;
	return cause == CAUSE_COUNT - 1 ? "runtime_name" : naming_cause(cause - STACK_END_COUNT);
}

static char *find_remedy(const struct quality *quality, size_t cause,
			 const struct mapped_file *file)
{
	AUTO(buf) struct buf text = {};

	if (cause == CAUSE_COUNT - 1) {
		buf_add_text(
			&text,
			"These functions' names could not be read: the process or the code had "
			"gone first, or more functions were in use than there is room for.");
	} else if (cause >= STACK_END_COUNT) {
		symbols_remedy(quality->symbols, file, cause - STACK_END_COUNT, &text);
	} else {
		if (file && file->path && cause != STACK_TOO_DEEP)
			buf_printf(&text, "Stacks stop in %s%s%s. ", file->path,
				   file->problem ? ": " : "", file->problem ?: "");
		buf_add_text(&text, cuts[cause].remedy);
	}
	return buf_take(&text);
}

static double share(const recent part, const recent whole)
{
	return sum(whole) ? (double)sum(part) / (double)sum(whole) : 0;
}

static bool is_in_generated_code(size_t cause, const struct shortfall *problem)
{
	return cause == STACK_END_COUNT + NAMING_NO_JIT_MAP ||
	       (cause == STACK_NO_RULE && !problem->file);
}

static void write_problems(const struct quality *quality, struct executable_quality *executable,
			   struct json_writer *json)
{
	bool supported;
	const struct runtime_file *runtime = runtime_of(quality, executable, &supported);

	jw_array(json, "problems");
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		struct shortfall *problem = &executable->problems[cause];
		const struct mapped_file *file = files_find(quality->files, problem->file);
		bool is_cut = cause < STACK_END_COUNT;

		if (!sum(problem->count))
			continue;
		/* A file's debug package is found some time after its last sample may have been. */
		if (!problem->remedy || (!is_cut && file)) {
			free(problem->remedy);
			problem->remedy = find_remedy(quality, cause, file);
		}
		jw_object(json, NULL);
		jw_string(json, "cause", cause_name(cause));
		jw_string(json, "of", is_cut ? "stacks" : "frames");
		jw_number(json, "share",
			  share(problem->count, is_cut ? executable->samples : executable->frames));
		if (runtime && is_in_generated_code(cause, problem)) {
			jw_string(json, "remedy", supported ? RUNTIME_LATE : RUNTIME_UNREAD);
		} else {
			bool is_beside_the_point =
				runtime && !supported && file && file->runtime == runtime;
			AUTO_FREE char *remedy = xasprintf(
				"%s%s", is_beside_the_point ? RUNTIME_ITSELF : "", problem->remedy);

			jw_string(json, "remedy", remedy);
		}
		jw_end_object(json);
	}
	jw_end_array(json);
}

static void write_executable(const struct quality *quality, struct executable_quality *executable,
			     struct json_writer *json)
{
	bool supported;
	const struct runtime_file *runtime = runtime_of(quality, executable, &supported);

	jw_object(json, NULL);
	jw_string(json, "name", path_base(executable->path));
	jw_string(json, "path", executable->path);
	jw_int(json, "samples", sum(executable->samples));
	jw_number(json, "whole", share(executable->whole, executable->samples));
	jw_number(json, "named", share(executable->named, executable->frames));
	write_problems(quality, executable, json);
	if (runtime) {
		jw_object(json, "runtime");
		jw_string(json, "name", runtime->runtime->name);
		jw_bool(json, "supported", supported);
		jw_string(json, "note", runtime->note);
		jw_end_object(json);
	}
	jw_end_object(json);
}

static int compare_samples(const void *a, const void *b)
{
	const struct executable_quality *left = *(void *const *)a, *right = *(void *const *)b;

	return COMPARE(sum(right->samples), sum(left->samples)) ?: strcmp(left->path, right->path);
}

void quality_write(struct quality *quality, struct json_writer *json)
{
	AUTO_FREE VEC(void *) sorted = {};

	log_unsupported(quality);
	map_for_each(entry, &quality->executables)
		vec_push(&sorted, entry->pointer);
	vec_sort(&sorted, compare_samples);
	jw_array(json, "executables");
	for (size_t i = 0; i < MIN(sorted.count, MAX_SHOWN); i++)
		write_executable(quality, sorted.items[i], json);
	jw_end_array(json);
}
