#include "runtimes/v8/names.h"

#include "base/text.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/script.h"

#define MIN_TELLING_NAME 3
#define TRIES		 3 /* for when the garbage collector moves something midway */

struct v8_name {
	uint64_t script;
	uint32_t line, twin;
	bool provisional; /* its script's source has yet to be scanned */
	char name[];	  /* empty for one that is left out */
};

struct v8_site {
	uint64_t count;
	uint64_t functions[]; /* outermost first */
};

struct v8_reading {
	struct v8_names *names;
	struct v8_shares *shares;
	struct v8_heap heap;
	int64_t now;
};

static bool admits(struct v8_reading *reading)
{
	return id_cache_admits(&reading->names->functions, &reading->shares->functions,
			       reading->now);
}

static void *put(struct v8_reading *reading, uint64_t id, size_t size)
{
	return id_cache_put(&reading->names->functions, &reading->shares->functions, id, size,
			    reading->now);
}

/* Whether the object still is what it was, so that what was read from it is the function's. */
static bool has_stayed(struct v8_heap *heap, uint64_t shared, const struct v8_function *function)
{
	struct v8_function again = v8_function(heap, shared);

	return !heap->failed && again.id == function->id && again.script == function->script &&
	       again.scope == function->scope && again.data == function->data;
}

static const struct v8_script *learn_script(struct v8_reading *reading, uint64_t shared,
					    const struct v8_function *function)
{
	struct v8_names *names = reading->names;
	const struct v8_script *known =
		id_cache_use(&names->functions, function->script_id, reading->now);
	bool may_scan = allowance_left(&names->scanning, clock_monotonic());
	AUTO(buf) struct buf script = {};
	size_t size;

	if (known && (v8_script_has_source(known) || !may_scan))
		return known;
	if (!admits(reading))
		return known;
	size = v8_script_read(&reading->heap, function->script, may_scan, &script);
	allowance_pay_for_parsing(&names->scanning, size);
	if (!has_stayed(&reading->heap, shared, function))
		return NULL;
	return memcpy(put(reading, function->script_id, script.size), script.data, script.size);
}

/* As `Cart.total (cart.js)`. A constructor has its class's name already. Node wraps a CommonJS
 * module in a function that starts where the source does. */
static uint32_t read_name(struct v8_heap *heap, const struct v8_function *function,
			  const struct v8_script *script, struct buf *out, uint32_t *twin)
{
	AUTO(buf) struct buf own = {};

	if (function->is_wasm)
		return 0;

	uint32_t position = v8_add_function_name(heap, function, &own);
	const char *class_name = v8_script_class(script, position);
	const char *path = v8_script_path(script);

	bool is_module = !own.size && function->number <= 1 && !position;

	*twin = is_module ? 0 : v8_script_twin(script, position, !own.size);
	/* Its number in the script changes when a function is added before it, so that comes last.
	 */
	if (!own.size && !is_module && !*twin)
		*twin = function->number;
	if (!own.size)
		buf_add_text(&own, is_module ? "<module>" : "<anonymous>");
	if (class_name && !text_equal(class_name, buf_text(&own)))
		buf_printf(out, "%s.", class_name);
	buf_printf(out, "%s (%s)", buf_text(&own),
		   text_after(path, "node:") ? path : path_base(path));
	return v8_script_line(script, heap, function->script, position);
}

/* Its strings may move while they are read, so it takes two readings that agree. */
static bool read_function(struct v8_reading *reading, uint64_t shared,
			  const struct v8_function *function)
{
	const struct v8_script *script = learn_script(reading, shared, function);
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf again = {};

	if (!script)
		return false;

	uint32_t twin = 0;
	uint32_t line = read_name(&reading->heap, function, script, &name, &twin);

	if (read_name(&reading->heap, function, script, &again, &twin) != line ||
	    !text_equal(buf_text(&name), buf_text(&again)) ||
	    !has_stayed(&reading->heap, shared, function))
		return false;

	struct v8_name *entry = put(reading, function->id, sizeof(*entry) + name.size + 1);

	*entry = (struct v8_name){ function->script_id, line, twin, !v8_script_has_source(script) };
	memcpy(entry->name, buf_text(&name), name.size + 1);
	return true;
}

static const struct v8_name *use_function(struct v8_names *names, uint64_t id, int64_t now,
					  const struct v8_script **script)
{
	const struct v8_name *function = id_cache_use(&names->functions, id, now);

	*script = function ? id_cache_use(&names->functions, function->script, now) : NULL;
	return *script ? function : NULL;
}

static bool is_settled(struct v8_reading *reading, uint64_t id)
{
	const struct v8_script *script;
	const struct v8_name *known = use_function(reading->names, id, reading->now, &script);

	return known &&
	       (!known->provisional || !allowance_left(&reading->names->scanning, reading->now));
}

/* Gives the id of the function whose SharedFunctionInfo is there now, once it has a name; or 0. */
static uint64_t learn_function(struct v8_reading *reading, uint64_t shared)
{
	for (int try = 0; try < TRIES; try++) {
		reading->heap.failed = false;

		struct v8_function function = v8_function(&reading->heap, shared);

		if (reading->heap.failed)
			continue;
		if (is_settled(reading, function.id) ||
		    (admits(reading) && read_function(reading, shared, &function)))
			return function.id;
	}
	return 0;
}

static bool is_site_settled(struct v8_reading *reading, uint64_t id)
{
	const struct v8_site *site = id_cache_use(&reading->names->sites, id, reading->now);

	for (size_t i = 0; site && i < site->count; i++) {
		if (site->functions[i] && !is_settled(reading, site->functions[i]))
			return false;
	}
	return site != NULL;
}

/* An inlined builtin has no script, and is left out. */
static bool is_builtin(struct v8_heap heap, uint64_t shared)
{
	const struct v8_layout *layout = &heap.file->description.layout;
	uint32_t type = v8_type(&heap, v8_member(&heap, shared, layout->shared_script));

	return v8_type(&heap, shared) == layout->shared_type && type != V8_NO_TYPE &&
	       type != layout->script_type && type != layout->debug_info_type;
}

static void learn_site(struct v8_reading *reading, const struct v8_sighting *sighting)
{
	struct v8_names *names = reading->names;
	uint64_t inlined[V8_MAX_INLINED], functions[V8_MAX_INLINED];
	int64_t began = clock_monotonic();
	size_t kept = 0;

	if (is_site_settled(reading, sighting->site) || !allowance_left(&names->expanding, began) ||
	    !id_cache_admits(&names->sites, &reading->shares->sites, reading->now))
		return;
	reading->heap.failed = false;

	size_t count = v8_code_inlined(&reading->heap, sighting, inlined);

	allowance_charge(&names->expanding, began);
	while (count-- > 0) {
		reading->heap.failed = false;
		if (!is_builtin(reading->heap, inlined[count]))
			functions[kept++] = learn_function(reading, inlined[count]);
	}
	if (!kept)
		return;

	struct v8_site *site =
		id_cache_put(&names->sites, &reading->shares->sites, sighting->site,
			     sizeof(*site) + kept * sizeof(*functions), reading->now);

	site->count = kept;
	memcpy(site->functions, functions, kept * sizeof(*functions));
}

void v8_names_add(struct v8_names *names, struct v8_shares *shares,
		  const struct runtime_process *process, const struct v8_sighting *sighting)
{
	struct v8_reading reading = {
		names,
		shares,
		{ process, process->file->data, .isolate = sighting->isolate },
		clock_monotonic(),
	};

	/* If another function has taken its place, that one is named, under its own id. */
	if (!is_settled(&reading, sighting->function))
		learn_function(&reading, sighting->shared);
	/* Nothing in a process shows whether another release's tables of inlining are read rightly.
	 */
	if (sighting->site && reading.heap.file->tested)
		learn_site(&reading, sighting);
}

bool v8_name_is_in_source(const struct runtime_process *process, const struct v8_sighting *sighting)
{
	struct v8_heap heap = { process, process->file->data, .isolate = sighting->isolate };
	struct v8_function function = v8_function(&heap, sighting->shared);
	AUTO(buf) struct buf name = {};
	uint32_t position = v8_add_function_name(&heap, &function, &name);

	return !heap.failed && name.size >= MIN_TELLING_NAME &&
	       v8_script_has_text(&heap, function.script, position, buf_text(&name));
}

static bool add_frame(struct v8_names *names, struct script_homes *homes, uint64_t id,
		      uint32_t unknown, int64_t now, struct profile *profile,
		      struct named_offset *named)
{
	const struct v8_script *script;
	const struct v8_name *function = use_function(names, id, now, &script);

	if (!function) {
		named->frames[named->count++] = unknown;
		return false;
	}

	struct frame frame = { function->name,	       NULL,
			       v8_script_path(script), function->line,
			       .kind = FRAME_JIT,      .twin = function->twin };

	script_homes_place(homes, &frame);
	if (*frame.name)
		named->frames[named->count++] = profile_frame(profile, &frame);
	return true;
}

/* An inlined function is of the same kind as any other, so that it is one frame across tiers. */
void v8_names_use(struct v8_names *names, struct script_homes *homes, uint64_t function,
		  uint64_t site, struct profile *profile, struct named_offset *named)
{
	int64_t now = clock_monotonic();
	const struct v8_site *inlined = site ? id_cache_use(&names->sites, site, now) : NULL;
	uint32_t unknown = named->frames[0];

	named->count = 0;

	bool all_named = add_frame(names, homes, function, unknown, now, profile, named);

	for (size_t i = 0; inlined && i < inlined->count; i++)
		all_named &= add_frame(names, homes, inlined->functions[i], unknown, now, profile,
				       named);
	if (all_named)
		named->naming = NAMING_NAMED;
}

void v8_names_trim(struct v8_names *names)
{
	id_cache_trim(&names->functions, clock_monotonic());
	id_cache_trim(&names->sites, clock_monotonic());
}

void v8_names_free(struct v8_names *names)
{
	id_cache_free(&names->functions);
	id_cache_free(&names->sites);
}
