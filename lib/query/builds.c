#include "query/builds.h"

static uint64_t key_of(const char *service, const char *release)
{
	return hash_string(release, hash_string(service, 0));
}

void builds_add(struct builds *builds, const struct labels *labels)
{
	const char *service = labels_get(labels, "service");
	const char *release = labels_get(labels, "release");
	bool added;
	struct map_entry *entry = map_insert(&builds->index, key_of(service, release), &added);

	if (!added)
		return;
	entry->value = builds->list.count;
	vec_push(&builds->list, { .service = xstrdup(service), .release = xstrdup(release) });
}

uint32_t builds_find(const struct builds *builds, const struct labels *labels)
{
	uint64_t key = key_of(labels_get(labels, "service"), labels_get(labels, "release"));

	return (uint32_t)map_find(&builds->index, key)->value;
}

/* After a rollback, the release that runs now is not the one that came last. */
static int compare_ends(const void *left, const void *right)
{
	const struct source_release *a = left, *b = right;

	return COMPARE(a->last_seen, b->last_seen) ?: COMPARE(a->first_seen, b->first_seen);
}

int builds_choose(struct builds *builds, struct source *source, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	AUTO(map) struct map newest = {}; /* by service */

	vec_for_each(build, &builds->list)
		map_insert(&newest, hash_string(build->service, 0), NULL)->pointer = build;
	if (newest.count < builds->list.count &&
	    source_list_releases(source, newest.count == 1 ? builds->list.items[0].service : NULL,
				 &releases, err) < 0)
		return error_code(err->code);
	vec_sort(&releases.list, compare_ends);
	vec_for_each(release, &releases.list) {
		const struct map_entry *entry =
			map_find(&builds->index, key_of(release->service, release->release));

		if (entry)
			map_find(&newest, hash_string(release->service, 0))->pointer =
				&builds->list.items[entry->value];
	}
	map_for_each(entry, &newest)
		((struct build *)entry->pointer)->has_lines = true;
	return 0;
}

void builds_free(struct builds *builds)
{
	vec_for_each(build, &builds->list) {
		free(build->service);
		free(build->release);
	}
	vec_free(&builds->list);
	map_free(&builds->index);
}
