#include "connect/types.h"

#include "base/text.h"

static char *type_id(const struct kind *kind)
{
	const char *unit = text_equal(kind->unit, UNIT_NANOSECONDS) ? "nanoseconds" : kind->unit;

	if (kind->pyroscope)
		return xstrdup(kind->pyroscope);
	return xasprintf("%s:%s:%s:%s:%s", kind->name, kind->name, unit, kind->name, unit);
}

static void add_type(struct connect_writer *writer, const struct kind *kind)
{
	static const struct {
		uint32_t number;
		const char *name;
	} parts[] = { { 2, "name" },
		      { 4, "sampleType" },
		      { 5, "sampleUnit" },
		      { 6, "periodType" },
		      { 7, "periodUnit" } };
	AUTO_FREE char *id = type_id(kind);
	char *rest = id;

	connect_begin_message(writer, 1, NULL);
	connect_add_text(writer, 1, "ID", id);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		connect_add_text(writer, parts[i].number, parts[i].name, strsep(&rest, ":"));
	connect_end_message(writer);
}

static int list_kinds(struct source *source, kind_vec *kinds, struct error *err)
{
	AUTO_FREE kind_vec stored = {};

	if (source->kinds && source->kinds(source, &stored, err) < 0)
		return error_code(err->code);
	for (const struct kind *kind = known_kinds; kind->name; kind++)
		if (kind_includes(KIND_WALL, kind))
			vec_push(kinds, kind);
	vec_for_each(kind, &stored)
		if (!kind_includes(KIND_WALL, *kind))
			vec_push(kinds, *kind);
	return 0;
}

int connect_add_types(struct connect_writer *writer, struct source *source, struct error *err)
{
	AUTO_FREE kind_vec kinds = {};

	if (list_kinds(source, &kinds, err) < 0)
		return error_code(err->code);
	vec_for_each(kind, &kinds)
		add_type(writer, *kind);
	return 0;
}

int connect_find_type(struct source *source, const char *id, const struct kind **ret,
		      struct error *err)
{
	AUTO_FREE kind_vec kinds = {};

	for (const struct kind *kind = known_kinds; kind->name; kind++) {
		if (kind->pyroscope && text_equal(id, kind->pyroscope)) {
			*ret = kind;
			return 0;
		}
	}
	if (list_kinds(source, &kinds, err) < 0)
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
