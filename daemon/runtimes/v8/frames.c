/* Makes a profile's frames of what is known of JavaScript functions. */
#include <stdio.h>

#include "base/text.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/known.h"
#include "runtimes/v8/places.h"

#define MAX_FRAME_NAME 2048

struct v8_framing {
	struct v8_names *names;
	struct runtime_process *process;
	struct profile *profile;
	int64_t now;
};

/* A function as its source has it, which is its script unless a source map says otherwise. */
struct v8_origin {
	struct v8_place place;
	struct cursor table; /* the one that gave that place */
	const char *name, *class_name;
	uint32_t twin;
};

static struct cursor use_places(const struct v8_framing *framing, uint64_t id)
{
	const struct known_places *places =
		id ? id_cache_use(&framing->names->functions, id, framing->now) : NULL;

	return places ? cursor_over(places->data, places->size) : cursor_over(NULL, 0);
}

/* Node wraps a CommonJS module in a function that starts where the source does. */
static bool is_module(const struct known_function *function)
{
	return !*known_function_name(function) && function->number <= 1 && !function->position;
}

/* Its number in the script changes when a function is added before it, so that comes last. */
static uint32_t twin_of(const struct known_function *function, struct v8_start start)
{
	if (*known_function_name(function))
		return start.mark & V8_HAS_TWIN ? start.mark & ~V8_HAS_TWIN : 0;
	return is_module(function) ? 0 : (start.mark & ~V8_HAS_TWIN ?: function->number);
}

static struct v8_origin find_origin(const struct v8_framing *framing,
				    const struct known_function *function,
				    const struct v8_script *script)
{
	struct cursor lines = use_places(framing, script->lines);
	struct v8_start start = v8_script_start(script, function->position);
	uint32_t class = 0;
	struct v8_origin origin = {
		.table = use_places(framing, script->map),
		.name = known_function_name(function),
		.class_name = v8_script_class(script, function->position, &class),
		.twin = twin_of(function, start),
	};

	origin.place = is_module(function) ?
			       (struct v8_place){ v8_places_only_file(origin.table), 1 } :
			       v8_places_find(origin.table, function->position);
	if (!origin.place.file) {
		origin.table = lines;
		origin.place = v8_places_find(lines, function->position);
		return origin;
	}

	const char *name = v8_places_original_name(origin.table, start.position, origin.name);
	const char *class_name =
		origin.class_name ? v8_places_original_name(origin.table, V8_RENAMED_CLASS | class,
							    origin.class_name) :
				    NULL;

	/* A minifier uses a name again and again, and not alike in each build. */
	if (name || class_name)
		origin.twin = 0;
	if (class_name && text_equal(origin.name, origin.class_name))
		name = class_name;
	origin.name = name ?: origin.name;
	origin.class_name = class_name ?: origin.class_name;
	return origin;
}

/* As `Cart.total (cart.js)`. A constructor has its class's name already. `position` is the running
 * one, plus 1. */
static uint32_t make_frame(const struct v8_framing *framing, const struct known_function *function,
			   const struct v8_script *script, uint32_t position)
{
	struct v8_origin origin = find_origin(framing, function, script);
	struct v8_place at =
		position ? v8_places_find(origin.table, position - 1) : (struct v8_place){};
	const char *own = *origin.name	      ? origin.name :
			  is_module(function) ? "<module>" :
						"<anonymous>";
	bool is_method = origin.class_name && !text_equal(origin.class_name, own);
	char name[MAX_FRAME_NAME];
	struct frame frame = {
		.name = name,
		.file = origin.place.file ?: v8_script_path(script),
		.line = origin.place.line,
		.kind = FRAME_JIT,
		.twin = origin.twin,
		.at = at.file == origin.place.file ? at.line : 0,
	};

	snprintf(name, sizeof(name), "%s%s%s (%s)", is_method ? origin.class_name : "",
		 is_method ? "." : "", own,
		 text_after(frame.file, "node:") ? frame.file : path_base(frame.file));
	script_homes_place(&framing->process->homes, &frame);
	/* A bundler's paths are relative to the project already. */
	if (origin.place.file && *frame.file != '/' && !frame.root)
		frame.module = framing->process->homes.service;
	return profile_frame(framing->profile, &frame);
}

/* Returns false, having added `unknown`, if the function is not known. With no `level.position`,
 * the line is that of the bytecode, if there is one. */
static bool add_frame(const struct v8_framing *framing, struct known_level level, int64_t bytecode,
		      uint32_t unknown, struct named_offset *named)
{
	struct id_cache *cache = &framing->names->functions;
	const struct v8_file *file = framing->process->file->data;
	const struct known_function *function = id_cache_use(cache, level.function, framing->now);
	const struct v8_script *script =
		function ? id_cache_use(cache, function->script, framing->now) : NULL;

	if (!script) {
		named->frames[named->count++] = unknown;
		return false;
	}
	if (bytecode != V8_NO_BYTECODE)
		level.position = v8_script_offset(
			v8_position_at(cursor_over(function->data, function->positions_size),
				       file->version.position_flags, bytecode));
	if (!function->is_wasm)
		named->frames[named->count++] =
			make_frame(framing, function, script, level.position);
	return true;
}

/* An inlined function is of the same kind as any other, so that it is one frame across tiers. */
void v8_names_use(struct v8_names *names, struct runtime_process *process, uint64_t function,
		  uint64_t site, struct profile *profile, struct named_offset *named)
{
	struct v8_framing framing = { names, process, profile, clock_monotonic() };
	const struct v8_file *file = process->file->data;
	const struct known_site *known =
		site & V8_SITE_BIT ? id_cache_use(&names->sites, site, framing.now) : NULL;
	int64_t bytecode = known ? known->bytecode : V8_NO_BYTECODE;
	uint32_t unknown = named->frames[0];
	bool all_named = true;

	if (site == V8_SITE_ENTRY)
		bytecode = -1;
	else if (site && !(site & V8_SITE_BIT))
		bytecode = MAX((int64_t)site + V8_OBJECT_TAG - file->constants.bytecode_data,
			       V8_NO_BYTECODE);
	named->count = 0;
	if (!known || !known->count)
		all_named = add_frame(&framing, (struct known_level){ .function = function },
				      bytecode, unknown, named);
	for (size_t i = 0; known && i < known->count; i++)
		all_named &= add_frame(&framing, known->levels[i], V8_NO_BYTECODE, unknown, named);
	if (all_named)
		named->naming = NAMING_NAMED;
}
