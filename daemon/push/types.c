#include "push/types.h"

#include <math.h>

#include "base/text.h"

#define DEFAULT_SAMPLE_RATE 100

/* By the name in a pprof file and, where it matters, the family of the profile. */
static const struct {
	const char *type, *family, *kind;
} renamed[] = {
	{ "contentions", "block", "block_count" },
	{ "delay", "block", "block_duration" },
	{ "contentions", NULL, "mutex_count" },
	{ "delay", NULL, "mutex_duration" },
	{ "objects", NULL, "inuse_objects" }, /* Node */
	{ "space", NULL, "inuse_space" },
	{ "alloc_samples", NULL, "alloc_objects" }, /* .NET */
	{ "alloc_size", NULL, "alloc_space" },
	{ "cpu", "gc", "gc_cpu" },
};

/* For bare numbers: the types that can end a name, and the `units` that stand for them. */
static const struct bare_type {
	const char *name, *unit, *units;
	bool averaged;
} bare_types[] = {
	{ "cpu", .unit = "samples", "samples" },
	{ "itimer", .unit = "samples" },
	{ "wall", .unit = "samples" },
	{ "alloc_objects", .unit = UNIT_COUNT, "objects" },
	{ "alloc_space", .unit = UNIT_BYTES, "bytes" },
	{ "inuse_objects", .unit = UNIT_COUNT, "objects", true },
	{ "inuse_space", .unit = UNIT_BYTES, "bytes", true },
	{ "goroutines", .unit = UNIT_COUNT, "goroutines" },
	{ "mutex_count", .unit = UNIT_COUNT },
	{ "mutex_duration", .unit = UNIT_NANOSECONDS },
	{ "block_count", .unit = UNIT_COUNT },
	{ "block_duration", .unit = UNIT_NANOSECONDS },
	{ "lock_count", .unit = UNIT_COUNT, "lock_samples" },
	{ "lock_duration", .unit = UNIT_NANOSECONDS, "lock_nanoseconds" },
	{ "alloc_in_new_tlab_objects", .unit = UNIT_COUNT },
	{ "alloc_in_new_tlab_bytes", .unit = UNIT_BYTES },
	{ "alloc_outside_tlab_objects", .unit = UNIT_COUNT },
	{ "alloc_outside_tlab_bytes", .unit = UNIT_BYTES },
	{ "exceptions", .unit = UNIT_COUNT, "exceptions" },
	{},
};

static const json_t *config_of(const struct push *push, const struct document *document)
{
	return json_object_get(push->type_config, document->type ?: "");
}

static const char *setting(const json_t *config, const char *name)
{
	return json_string_value(json_object_get(config, name)) ?: "";
}

static bool has_type(const struct document *document, const char *name)
{
	vec_for_each(type, &document->types)
		if (text_equal(*type, name))
			return true;
	return false;
}

static bool only_counts_samples(const struct document *document)
{
	return text_lists("sample samples cpu_samples", ' ', document->type) &&
	       (has_type(document, "cpu") || has_type(document, "wall") ||
		has_type(document, "offcpu"));
}

static const struct bare_type *find_bare_type(const struct push *push, struct labels *labels)
{
	AUTO_FREE char *service = xstrdup(labels_get(labels, "service"));
	char *dot = strrchr(service, '.');
	const struct bare_type *found = NULL;

	for (const struct bare_type *type = bare_types; type->name; type++) {
		if (dot && dot > service && text_equal(dot + 1, type->name)) {
			*dot = '\0';
			labels_set(labels, "service", service);
			return type;
		}
		if (type->units && text_equal(type->units, push->units ?: "samples") &&
		    (!found || type->averaged == push->averaged))
			found = type;
	}
	return found;
}

static int measure_bare_numbers(const struct push *push, const struct document *document,
				struct labels *labels, struct measure *ret, struct error *err)
{
	const struct bare_type *type = find_bare_type(push, labels);
	double period = (double)SECOND / (push->sample_rate ?: DEFAULT_SAMPLE_RATE);

	if (!type) {
		error_fill(err, -EINVAL, "bad 'units': '%.80s' is not known", push->units);
		return error_hint(err, "use samples, bytes or objects");
	}
	if (!text_equal(type->unit, "samples")) {
		*ret = (struct measure){ .scale = 1 };
		return kind_get(type->name, type->unit, &ret->kind, err);
	}
	period = document->period ? (double)document->period : period;
	*ret = (struct measure){ kind_known(type->name), period, llround(period),
				 .counts_samples = true };
	return 0;
}

/* The caller frees it. */
static char *kind_name(const struct push *push, const struct document *document)
{
	const json_t *config = config_of(push, document);
	const char *family =
		text_after(setting(config, "display-name"), "block_") ? "block" : push->family;
	char *name = xstrdup(document->kind->name);
	char *level;

	/* Alloy calls what it scrapes from godeltaprof "godeltaprof_block". */
	for (size_t i = 0; document->type && i < ARRAY_SIZE(renamed); i++) {
		if (text_equal(renamed[i].type, document->type) &&
		    text_ends_with(family, renamed[i].family ?: "")) {
			free(name);
			return xstrdup(renamed[i].kind);
		}
	}
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	/* A kind that is not in the table is a level by its name alone. */
	if (kind_known(name) || text_after(name, "inuse_") ||
	    !text_equal(setting(config, "aggregation"), "average"))
		return name;
	level = xasprintf("inuse_%s", name);
	free(name);
	return level;
}

int push_measure(const struct push *push, const struct document *document, struct labels *labels,
		 struct measure *ret, struct error *err)
{
	int64_t nanoseconds = unit_nanoseconds(document->profile->unit);
	const struct kind *kind = document->kind;
	AUTO_FREE char *name = NULL;

	*ret = (struct measure){ .scale = (double)(nanoseconds ?: 1) };
	if (document->type && only_counts_samples(document))
		return 0;
	if (!kind && !nanoseconds)
		return measure_bare_numbers(push, document, labels, ret, err);
	if (!kind || (!nanoseconds && unit_nanoseconds(kind->unit))) {
		struct measure_hints hints = { .frequency =
						       document->period ? 0 : push->sample_rate,
					       .length = MINUTE };

		return measure_document(document, &hints, ret, err);
	}
	ret->period = nanoseconds ? document->period : 0;
	name = kind_name(push, document);
	return kind_get(name, kind->unit, &ret->kind, err);
}

/* Go's runtime names the executable of each frame. */
static bool has_go_code(const struct profile *profile)
{
	vec_for_each(frame, &profile->frames)
		if (frame->module && frame->file && text_ends_with(frame->file, ".go"))
			return true;
	return false;
}

/* Where the sender does not say, only Go's runtime is known to keep running totals. A profile of
 * those has no duration, since it covers the whole life of its process. */
bool push_is_cumulative(const struct push *push, const struct document *document)
{
	const json_t *config = config_of(push, document);

	if (config)
		return json_is_true(json_object_get(config, "cumulative"));
	if (push->is_delta || !document->type ||
	    !text_lists("alloc_objects alloc_space contentions delay", ' ', document->type))
		return false;
	return cursor_left(&push->previous) ||
	       (!document->length && has_go_code(document->profile));
}
