#include "push/roster.h"

#include "base/clock.h"
#include "base/text.h"

#define MAX_SERVICES 500

static struct roster_entry *find_service(const struct roster *roster, const char *service)
{
	vec_for_each(entry, &roster->list)
		if (text_equal(entry->service, service))
			return entry;
	return NULL;
}

static bool has_kind(const struct roster_entry *entry, const struct kind *kind)
{
	vec_for_each(known, &entry->kinds)
		if (*known == kind)
			return true;
	return false;
}

bool roster_has(const struct roster *roster, const char *service, const struct kind *kind)
{
	const struct roster_entry *entry = find_service(roster, service);

	return entry && has_kind(entry, kind);
}

void roster_note(struct roster *roster, const char *service, const struct kind *kind, uint64_t push,
		 int64_t now)
{
	struct roster_entry *entry = find_service(roster, service);

	if (!entry && roster->list.count == MAX_SERVICES)
		return;
	entry = entry ?: vec_push(&roster->list, { .service = xstrdup(service) });
	entry->pushes += entry->last_push != push;
	entry->last_push = push;
	entry->seen = now;
	if (!has_kind(entry, kind))
		vec_push(&entry->kinds, kind);
}

static void forget_before(struct roster *roster, int64_t time)
{
	size_t kept = 0;

	vec_for_each(entry, &roster->list) {
		if (entry->seen >= time) {
			roster->list.items[kept++] = *entry;
		} else {
			free(entry->service);
			vec_free(&entry->kinds);
		}
	}
	roster->list.count = kept;
}

void roster_expire(struct roster *roster, int64_t now)
{
	forget_before(roster, now - HOUR);
}

static int by_service(const void *left, const void *right)
{
	const struct roster_entry *a = left, *b = right;

	return strcmp(a->service, b->service);
}

static int by_kind(const void *left, const void *right)
{
	return kind_compare(*(const struct kind *const *)left, *(const struct kind *const *)right);
}

void roster_write(struct roster *roster, const char *key, struct json_writer *json)
{
	roster_expire(roster, clock_wall());
	vec_sort(&roster->list, by_service);
	jw_array(json, key);
	vec_for_each(entry, &roster->list) {
		jw_object(json, NULL);
		jw_string(json, "service", entry->service);
		jw_int(json, "pushes", (int64_t)entry->pushes);
		jw_time(json, "last", entry->seen);
		vec_sort(&entry->kinds, by_kind);
		jw_array(json, "kinds");
		vec_for_each(kind, &entry->kinds)
			jw_string(json, NULL, (*kind)->name);
		jw_end_array(json);
		jw_end_object(json);
	}
	jw_end_array(json);
}

void roster_free(struct roster *roster)
{
	forget_before(roster, INT64_MAX);
	vec_free(&roster->list);
}
