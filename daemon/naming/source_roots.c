#include "naming/source_roots.h"

#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/frame.h"

typedef VEC(struct code_origin *) origin_vec;

uint32_t source_path_shared_root(const char *path, const char *compiled_in)
{
	AUTO(buf) struct buf folder = {};
	AUTO_FREE char *ended = xasprintf("%s/", compiled_in);
	uint32_t root = 0;

	path_add_tidy(&folder, ended);
	for (uint32_t i = 0; i < folder.size && path[i] == folder.data[i]; i++)
		root = path[i] == '/' ? i + 1 : root;
	return *path == '/' && root > 1 ? root : 0;
}

/* A header is seen from many folders, and must have one root. */
static void choose_roots(const origin_vec *origins)
{
	AUTO(map) struct map shortest = {};

	vec_for_each(origin, origins) {
		bool added;
		struct map_entry *entry =
			map_insert(&shortest, hash_string((*origin)->file, 0), &added);

		entry->value = added ? (*origin)->root : MIN(entry->value, (*origin)->root);
	}
	vec_for_each(slot, origins) {
		struct code_origin *origin = *slot;
		uint32_t shared = map_find(&shortest, hash_string(origin->file, 0))->value;

		/* A Go function's name has its package, so its folder says nothing more. */
		origin->root = text_ends_with(origin->file, ".go") ?
				       (uint32_t)(path_base(origin->file) - origin->file) :
				       MAX(shared, path_guess_root(origin->file));
	}
}

static uint64_t identity_of(const struct code_origin *origin)
{
	return hash_string(origin->name, hash_string(origin->file + origin->root, 0));
}

/* A make that enters each folder compiles orders/util.c and users/util.c both as util.c. Functions
 * that would be taken for each other get one more folder each. Returns whether any did. */
static bool lengthen_namesakes(const origin_vec *origins)
{
	AUTO(map) struct map
		files = {}; /* by identity: the first one's file, or NULL for several */
	bool any = false;

	vec_for_each(origin, origins) {
		bool added;
		struct map_entry *entry = map_insert(&files, identity_of(*origin), &added);

		if (added)
			entry->pointer = (void *)(*origin)->file;
		else if (entry->pointer && !text_equal(entry->pointer, (*origin)->file))
			entry->pointer = NULL;
	}
	vec_for_each(slot, origins) {
		struct code_origin *origin = *slot;
		const char *slash;

		if (!origin->root || map_pointer(&files, identity_of(origin)))
			continue;
		slash = memrchr(origin->file, '/', origin->root - 1);
		origin->root = slash ? (uint32_t)(slash + 1 - origin->file) : 0;
		any = true;
	}
	return any;
}

void source_roots_settle(function_vec *functions, const inlined_vec *inlines)
{
	AUTO_FREE origin_vec origins = {};
	AUTO(map) struct map listed = {};

	vec_for_each(function, functions) {
		if (function->origin.name && function->origin.file)
			vec_push(&origins, &function->origin);
	}
	vec_for_each(inlined, inlines) {
		bool added;

		map_insert(&listed, (uintptr_t)inlined->origin, &added);
		if (added && inlined->origin->name && inlined->origin->file)
			vec_push(&origins, inlined->origin);
	}
	choose_roots(&origins);
	while (lengthen_namesakes(&origins))
		;
}
