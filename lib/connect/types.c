#include "connect/types.h"

#include "base/text.h"

/* An ID has five parts, with colons between. */
static const struct {
	uint32_t number;
	const char *name, *label;
} parts[] = {
	{ 2, "name", "__name__" },
	{ 4, "sampleType", "__type__" },
	{ 5, "sampleUnit", "__unit__" },
	{ 6, "periodType", "__period_type__" },
	{ 7, "periodUnit", "__period_unit__" },
};

static char *type_id(const struct kind *kind)
{
	const char *unit = text_equal(kind->unit, UNIT_NANOSECONDS) ? "nanoseconds" : kind->unit;

	if (kind->pyroscope)
		return xstrdup(kind->pyroscope);
	/* Grafana takes any type in "bytes" that it does not know for a flow, and divides it by the
	 * step. It leaves its other name for that unit alone. */
	if (kind->level && text_equal(kind->unit, UNIT_BYTES))
		return xasprintf("memory:%s:decbytes:space:bytes", kind->name);
	return xasprintf("%s:%s:%s:%s:%s", kind->name, kind->name, unit, kind->name, unit);
}

bool connect_is_type_label(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (text_equal(name, parts[i].label))
			return true;
	return text_equal(name, LABEL_PROFILE_TYPE);
}

struct labels connect_type_labels(const struct kind *kind)
{
	AUTO_FREE char *id = type_id(kind);
	struct labels labels = {};
	char *rest = id;

	labels_set(&labels, LABEL_PROFILE_TYPE, id);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		labels_set(&labels, parts[i].label, strsep(&rest, ":"));
	return labels;
}

static void add_type(struct connect_writer *writer, const struct kind *kind)
{
	AUTO_FREE char *id = type_id(kind);
	char *rest = id;

	connect_begin_message(writer, 1, NULL);
	connect_add_text(writer, 1, "ID", id);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		connect_add_text(writer, parts[i].number, parts[i].name, strsep(&rest, ":"));
	connect_end_message(writer);
}

/* Those that the source holds, and the sampled ones. With `all_known`, every row of the table. */
static int list_kinds(struct source *source, bool all_known, kind_vec *kinds, struct error *err)
{
	AUTO_FREE kind_vec stored = {};

	if (source->kinds && source->kinds(source, &stored, err) < 0)
		return error_code(err->code);
	for (const struct kind *kind = known_kinds; kind->name; kind++)
		if (all_known || kind_includes(KIND_WALL, kind))
			vec_push(kinds, kind);
	vec_for_each(kind, &stored)
		if (all_known ? !kind_known((*kind)->name) : !kind_includes(KIND_WALL, *kind))
			vec_push(kinds, *kind);
	return 0;
}

int connect_add_types(struct connect_writer *writer, struct source *source, struct error *err)
{
	AUTO_FREE kind_vec kinds = {};

	if (list_kinds(source, false, &kinds, err) < 0)
		return error_code(err->code);
	vec_for_each(kind, &kinds)
		add_type(writer, *kind);
	return 0;
}

int connect_find_type(struct source *source, const char *id, const struct kind **ret,
		      struct error *err)
{
	AUTO_FREE kind_vec kinds = {};

	if (list_kinds(source, true, &kinds, err) < 0)
		return error_code(err->code);
	vec_for_each(kind, &kinds) {
		AUTO_FREE char *known = type_id(*kind);

		if (text_equal(id, known)) {
			*ret = *kind;
			return 0;
		}
	}
	error_fill(err, -EINVAL, "there is no profile type '%.100s'", id);
	return error_hint(err, "use one that ProfileTypes lists, such as %s", KIND_CPU->pyroscope);
}

int connect_match_types(struct source *source, const struct selector *selector,
			const struct budget *budget, kind_vec *ret, struct error *err)
{
	AUTO_FREE kind_vec kinds = {};

	if (list_kinds(source, true, &kinds, err) < 0)
		return error_code(err->code);
	vec_for_each(kind, &kinds) {
		AUTO(labels) struct labels labels = connect_type_labels(*kind);
		int matches = selector_matches(selector, &labels, budget, err);

		if (matches < 0)
			return matches;
		if (matches)
			vec_push(ret, *kind);
	}
	return 0;
}
