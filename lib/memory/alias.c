#include "memory/alias.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "languages/layer.h"
#include "query/labels.h"
#include "query/stacks.h"

#define MAX_COMPARED 16
/* A quiet service may have run little of its code within a short span. */
#define EARLIER_CODE (10 * MINUTE)

/* Names that unrelated programs share. */
static bool is_common_file(const char *file)
{
	AUTO_FREE char *stem = xasprintf("%.*s", (int)strcspn(file, "."), file);

	return text_lists("main Main index app App server Program __init__ mod lib", ' ', stem);
}

static bool is_common_function(const char *name)
{
	return !isalpha((unsigned char)*name) || text_lists("main main.main", ' ', name);
}

/* Profilers spell paths differently, and only some put a script's file after a function's name. */
static void note_code(const struct frame *frame, struct map *code)
{
	const char *file = path_base(frame_path(frame)), *plain = frame_plain_name(frame);
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(plain, " "), plain);

	if (frame_layer(frame) != LAYER_OWN || !*file)
		return;
	if (!is_common_file(file))
		map_insert(code, hash_string(file, 0), NULL);
	if (!is_common_function(name))
		map_insert(code, hash_string(name, hash_string(file, 0)), NULL);
}

/* Adds hashes of the files and functions of a service's own code. */
static int read_code(struct source *source, struct query query, const char *service,
		     struct map *code, struct error *err)
{
	AUTO(query_profile) struct query_profile answer = {};
	int result;

	selector_require(&query.selector, "service", service);
	result = query_profile(source, &query, false, &answer, err);
	selector_free(&query.selector);
	if (result < 0)
		return result;
	vec_for_each(frame, &answer.profile->frames)
		note_code(frame, code);
	return 0;
}

static bool is_listed(const struct query_labels *values, const char *text)
{
	vec_for_each(value, &values->list)
		if (text_equal(value->text, text))
			return true;
	return false;
}

static int list_names(struct source *source, struct query query, struct heap_aliases *ret,
		      struct error *err)
{
	AUTO(query_labels) struct query_labels pushed = {}, sampled = {};

	if (query_labels(source, &query, "service", &pushed, err) < 0)
		return error_code(err->code);
	query.kind = KIND_RSS;
	if (pushed.list.count && query_labels(source, &query, "service", &sampled, err) < 0)
		return error_code(err->code);
	vec_for_each(name, &pushed.list)
		if (*name->text && !is_listed(&sampled, name->text))
			vec_push(&ret->names, xstrdup(name->text));
	return 0;
}

int heap_find_aliases(struct source *source, const struct query *query, const char *service,
		      struct window span, struct heap_aliases *ret, struct error *err)
{
	struct query heaps = { kind_known(KIND_NAME_HEAP), span,
			       .filter.rules = query->filter.rules, .budget = query->budget };
	struct query sampled = heaps;
	AUTO(map) struct map own = {};
	size_t most = 0;

	sampled.kind = KIND_WALL;
	sampled.window.from -= EARLIER_CODE;
	if (list_names(source, heaps, ret, err) < 0 ||
	    (ret->names.count && read_code(source, sampled, service, &own, err) < 0))
		return error_code(err->code);
	for (size_t i = 0; own.count && i < MIN(ret->names.count, MAX_COMPARED); i++) {
		AUTO(map) struct map theirs = {};
		size_t shared = 0;

		if (read_code(source, heaps, ret->names.items[i], &theirs, err) < 0)
			return error_code(err->code);
		map_for_each(entry, &theirs)
			shared += map_find(&own, entry->key) != NULL;
		if (shared >= most)
			ret->likeliest = shared > most ? ret->names.items[i] : NULL;
		most = MAX(most, shared);
	}
	return 0;
}

void heap_aliases_free(struct heap_aliases *aliases)
{
	vec_for_each(name, &aliases->names)
		free(*name);
	vec_free(&aliases->names);
	aliases->likeliest = NULL;
}
