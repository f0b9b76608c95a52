#include "query/builds.h"

#include "base/text.h"

static uint64_t key_of(const char *service, const char *release)
{
	return hash_string(release, hash_string(service, 0));
}

static void build_free(struct build *build)
{
	free(build->service);
	free(build->release);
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
static int compare_builds(const void *left, const void *right)
{
	const struct build *a = left, *b = right;

	return strcmp(a->service, b->service)		     ?:
		       COMPARE(b->last_seen, a->last_seen)   ?:
		       COMPARE(b->first_seen, a->first_seen) ?:
							       strcmp(b->release, a->release);
}

/* The index of the one release that a service has ever had, or -1. */
static int64_t find_only_release(const struct builds *builds,
				 const struct source_releases *releases, const char *service)
{
	const struct map_entry *entry = NULL;
	size_t count = 0;

	vec_for_each(release, &releases->list) {
		if (!*release->release || !text_equal(release->service, service))
			continue;
		entry = map_find(&builds->index, key_of(service, release->release));
		count++;
	}
	return count == 1 && entry ? (int64_t)entry->value : -1;
}

/* An interpreter has no release in its first second. Until a second release comes, there is only
 * one that such samples can be of. Their build leaves the list, and `joined` gets that one's key.
 */
static void join_unnamed(struct builds *builds, const struct source_releases *releases,
			 struct map *joined)
{
	AUTO_FREE bool *leaves = xcalloc(builds->list.count + 1, sizeof(*leaves));
	struct build *list = builds->list.items;
	size_t kept = 0;

	for (size_t i = 0; i < builds->list.count; i++) {
		int64_t only = *list[i].release ?
				       -1 :
				       find_only_release(builds, releases, list[i].service);

		leaves[i] = only >= 0;
		if (leaves[i])
			map_insert(joined, key_of(list[only].service, list[only].release), NULL);
	}
	for (size_t i = 0; i < builds->list.count; i++) {
		if (leaves[i])
			build_free(&list[i]);
		else
			list[kept++] = list[i];
	}
	builds->list.count = kept;
}

int builds_sort(struct builds *builds, struct source *source, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	AUTO(map) struct map services = {};
	AUTO(map) struct map joined = {};

	vec_for_each(build, &builds->list)
		map_insert(&services, hash_string(build->service, 0), NULL);
	if (services.count < builds->list.count &&
	    source_list_releases(source, services.count == 1 ? builds->list.items[0].service : NULL,
				 &releases, err) < 0)
		return error_code(err->code);
	vec_for_each(release, &releases.list) {
		const struct map_entry *entry =
			map_find(&builds->index, key_of(release->service, release->release));

		if (!entry)
			continue;
		builds->list.items[entry->value].first_seen = release->first_seen;
		builds->list.items[entry->value].last_seen = release->last_seen;
	}
	join_unnamed(builds, &releases, &joined);
	vec_sort(&builds->list, compare_builds);
	vec_for_each(build, &builds->list) {
		uint64_t key = key_of(build->service, build->release);
		size_t index = build - builds->list.items;

		map_find(&builds->index, key)->value = index;
		if (map_find(&joined, key))
			map_find(&builds->index, key_of(build->service, ""))->value = index;
	}
	return 0;
}

uint32_t builds_end_of_service(const struct builds *builds, uint32_t first)
{
	const struct build *list = builds->list.items;
	uint32_t end = first;

	while (end < builds->list.count && text_equal(list[end].service, list[first].service))
		end++;
	return end;
}

void builds_free(struct builds *builds)
{
	vec_for_each(build, &builds->list)
		build_free(build);
	vec_free(&builds->list);
	map_free(&builds->index);
}
