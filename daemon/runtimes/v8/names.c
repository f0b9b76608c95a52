#include "runtimes/v8/names.h"

#include "base/text.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/known.h"

#define MIN_TELLING_NAME 3
#define MAX_POSITIONS	 KIB(32)      /* the bytes of a function's table */
#define PLACES_BIT	 (1ULL << 63) /* in the id of a table, and of no function or script */
#define TRIES		 3	      /* for when the garbage collector moves something midway */

struct v8_reading {
	struct v8_names *names;
	struct v8_shares *shares;
	struct runtime_process *process;
	struct v8_heap heap;
	int64_t now;
};

static struct v8_reading reading_of(struct runtime_process *process, uint64_t isolate)
{
	struct v8_shares *shares = process->data;

	return (struct v8_reading){ shares->names,
				    shares,
				    process,
				    { process, process->file->data, .isolate = isolate },
				    clock_monotonic() };
}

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

/* Gives its id, or 0 if it is empty. */
static uint64_t keep_places(struct v8_reading *reading, struct cursor table)
{
	size_t size = cursor_left(&table);
	uint64_t id =
		hash_bytes(table.at, size, reading->heap.file->description.secret) | PLACES_BIT;

	if (size && !id_cache_use(&reading->names->functions, id, reading->now)) {
		struct known_places *places = put(reading, id, sizeof(*places) + size);

		places->size = size;
		memcpy(places->data, table.at, size);
	}
	return size ? id : 0;
}

static void take_map(struct runtime_process *process, struct cursor request, struct cursor table)
{
	struct v8_reading reading = reading_of(process, 0);
	struct v8_script *script =
		id_cache_use(&reading.names->functions, cursor_u64(&request), reading.now);

	if (script && admits(&reading))
		script->map = keep_places(&reading, table);
}

static void ask_for_map(struct v8_reading *reading, uint64_t script, struct cursor outline)
{
	AUTO(buf) struct buf request = {};

	buf_add(&request, &script, sizeof(script));
	buf_add(&request, outline.at, cursor_left(&outline));

	const char *path = cursor_string(&outline);

	if (*path)
		runtime_parse_file(reading->process, path, v8_scan_map,
				   cursor_over(request.data, request.size), take_map);
}

/* Whether it is known as well as it can be for now. */
static bool is_script_settled(struct v8_reading *reading, uint64_t id)
{
	struct id_cache *cache = &reading->names->functions;
	const struct v8_script *script = id_cache_use(cache, id, reading->now);

	if (!script)
		return false;
	id_cache_use(cache, script->lines, reading->now);
	id_cache_use(cache, script->map, reading->now);
	return script->has_source || !allowance_left(&reading->names->scanning, reading->now) ||
	       !admits(reading);
}

static bool learn_script(struct v8_reading *reading, uint64_t shared,
			 const struct v8_function *function)
{
	struct allowance *scanning = &reading->names->scanning;
	AUTO(v8_script_reading) struct v8_script_reading read = {};

	if (is_script_settled(reading, function->script_id))
		return true;
	v8_script_read(&reading->heap, function->script, allowance_left(scanning, reading->now),
		       &read);
	allowance_pay_for_parsing(scanning, read.source_size);
	if (!has_stayed(&reading->heap, shared, function))
		return false;

	struct v8_script *script = put(reading, function->script_id, read.script.size);

	memcpy(script, read.script.data, read.script.size);
	script->lines = keep_places(reading, read.parts[V8_SCANNED_LINES]);
	script->map = keep_places(reading, read.parts[V8_SCANNED_MAP]);
	ask_for_map(reading, function->script_id, read.parts[V8_SCANNED_OUTLINE]);
	return true;
}

/* A function whose table is too long, or was never made, has no lines. Nothing in a process shows
 * whether an untested release's tables are read rightly. */
static void add_positions(struct v8_heap heap, const struct v8_function *function, struct buf *out)
{
	uint64_t bytecodes = heap.file->tested ? v8_bytecodes(&heap, function) : 0;
	uint64_t table = v8_member(&heap, bytecodes, heap.file->version.bytecode_positions);
	size_t before = out->size;

	v8_add_bytes(&heap, table, MAX_POSITIONS, out);
	if (v8_member(&heap, bytecodes, heap.file->version.bytecode_positions) != table ||
	    heap.failed)
		out->size = before;
}

/* Its strings may move while they are read, so it takes two readings that agree. */
static bool read_function(struct v8_reading *reading, uint64_t shared,
			  const struct v8_function *function)
{
	struct known_function head = { function->script_id, function->number,
				       .is_wasm = function->is_wasm };
	struct v8_heap *heap = &reading->heap;
	AUTO(buf) struct buf data = {};
	AUTO(buf) struct buf again = {};

	if (!learn_script(reading, shared, function))
		return false;
	if (!function->is_wasm) {
		add_positions(*heap, function, &data);
		head.positions_size = data.size;
		head.position = v8_add_function_name(heap, function, &data);
		heap->failed |=
			v8_add_function_name(heap, function, &again) != head.position ||
			!text_equal(buf_text(&data) + head.positions_size, buf_text(&again));
	}
	if (!has_stayed(heap, shared, function))
		return false;

	struct known_function *known = put(reading, function->id, sizeof(head) + data.size + 1);

	*known = head;
	memcpy(known->data, buf_text(&data), data.size + 1);
	return true;
}

static bool is_settled(struct v8_reading *reading, uint64_t id)
{
	const struct known_function *known =
		id_cache_use(&reading->names->functions, id, reading->now);

	return known && is_script_settled(reading, known->script);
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
	const struct known_site *site = id_cache_use(&reading->names->sites, id, reading->now);

	for (size_t i = 0; site && i < site->count; i++) {
		if (site->levels[i].function && !is_settled(reading, site->levels[i].function))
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
	struct known_level levels[V8_MAX_LEVELS];
	struct v8_code_site read;
	int64_t began = clock_monotonic();
	size_t kept = 0;

	if (is_site_settled(reading, sighting->site) || !allowance_left(&names->expanding, began) ||
	    !id_cache_admits(&names->sites, &reading->shares->sites, reading->now))
		return;
	reading->heap.failed = false;

	bool is_read = v8_code_read_site(&reading->heap, sighting, &read);

	allowance_charge(&names->expanding, began);
	if (!is_read)
		return;
	for (size_t i = 0; i < read.count; i++) {
		uint64_t shared = read.levels[i].shared;

		reading->heap.failed = false;
		if (i == 0 || !is_builtin(reading->heap, shared))
			levels[kept++] = (struct known_level){ i ? learn_function(reading, shared) :
								   sighting->function,
							       read.levels[i].position };
	}

	struct known_site *site =
		id_cache_put(&names->sites, &reading->shares->sites, sighting->site,
			     sizeof(*site) + kept * sizeof(*levels), reading->now);

	*site = (struct known_site){ read.bytecode, kept };
	memcpy(site->levels, levels, kept * sizeof(*levels));
}

void v8_names_add(struct runtime_process *process, const struct v8_sighting *sighting)
{
	struct v8_reading reading = reading_of(process, sighting->isolate);

	/* If another function has taken its place, that one is named, under its own id. */
	if (!is_settled(&reading, sighting->function))
		learn_function(&reading, sighting->shared);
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

void v8_names_trim(struct v8_names *names)
{
	id_cache_trim(&names->functions, clock_monotonic());
	id_cache_trim(&names->sites, clock_monotonic());
}
