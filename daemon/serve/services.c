#include "serve/services.h"

#include <math.h>

#include "base/monitor.h"
#include "base/text.h"
#include "memory/event.h"

struct services {
	struct monitor monitor;
	struct map by_name;
};

struct services *services_new(void)
{
	struct services *services = xmalloc(sizeof(*services));

	*services = (struct services){ .monitor = MONITOR_INIT };
	return services;
}

static bool forget_if_unseen_since(struct map_entry *entry, void *time)
{
	struct service_total *total = entry->pointer;

	if (total->last_seen >= *(const int64_t *)time)
		return false;
	free(total->name);
	free(total);
	return true;
}

void services_free(struct services *services)
{
	if (!services)
		return;
	map_remove_if(&services->by_name, forget_if_unseen_since, &(int64_t){ INT64_MAX });
	map_free(&services->by_name);
	free(services);
}

/* Names are kept as Prometheus will see them, or two that differ only in bytes that it cannot take
 * would become one series twice, which fails the whole scrape. */
static struct service_total *find_total(struct services *services, const char *raw_name)
{
	AUTO(buf) struct buf printable = {};
	struct map_entry *entry;
	const char *name;

	text_add_printable(&printable, raw_name);
	name = buf_text(&printable);
	if (services->by_name.count >= SERVICES_MAX &&
	    !map_find(&services->by_name, hash_string(name, 0)))
		name = SERVICE_OTHERS;
	entry = map_insert(&services->by_name, hash_string(name, 0), NULL);
	if (!entry->pointer) {
		struct service_total *total = xcalloc(1, sizeof(*total));

		total->name = xstrdup(name);
		entry->pointer = total;
	}
	return entry->pointer;
}

/* `cgroups` sums each service's bytes under each limit. */
static void add_resident(struct service_total *total, const struct labels *labels, double bytes,
			 struct map *cgroups)
{
	double limit = strtod(labels_get(labels, LABEL_MEMORY_LIMIT), NULL);
	struct map_entry *cgroup = map_insert(
		cgroups, hash_string(labels_get(labels, LABEL_MEMORY_CGROUP), (uintptr_t)total),
		NULL);

	total->resident += bytes;
	cgroup->value += (uint64_t)bytes;
	if (limit > 0)
		total->limit_ratio = fmax(total->limit_ratio, (double)cgroup->value / limit);
}

static void add_event(struct services *services, const struct episodes *events,
		      const struct episode *event, int64_t now)
{
	const struct episode_detail *detail = &events->details.items[event->detail];
	struct service_total *total = find_total(services, labels_get(&detail->labels, "service"));

	*(text_equal(detail->type, EVENT_CRASH) ? &total->crashes : &total->oom_kills) +=
		event->occurrences;
	total->last_seen = now;
}

static void add_row(struct service_total *total, const struct bucket_row *row, int64_t length,
		    struct map *cgroups)
{
	enum wait_cause cause = wait_cause_named(labels_get(&row->labels, "wait"));
	double weight = 0, events = 0;

	vec_for_each(entry, &row->entries) {
		weight += (double)entry->weight;
		events += (double)entry->events;
	}
	if (kind_includes(KIND_WALL, row->kind)) {
		total->seconds[cause] += weight / SECOND;
	} else if (row->kind == KIND_RSS) {
		add_resident(total, &row->labels, round(weight / kind_row_scale(KIND_RSS, length)),
			     cgroups);
	} else if (row->kind == KIND_REQUESTS) {
		total->requests += weight;
	} else if (row->kind == KIND_REMOTE && cause != WAIT_IDLE) {
		total->remote_seconds += weight / SECOND;
		total->remote_calls += events;
	}
}

void services_add(struct services *services, const struct bucket *bucket, int64_t now)
{
	AUTO(map) struct map cgroups = {};
	HOLD(&services->monitor);

	map_remove_if(&services->by_name, forget_if_unseen_since,
		      &(int64_t){ now - SERVICE_MEMORY });
	map_for_each(entry, &services->by_name) {
		struct service_total *total = entry->pointer;

		total->resident = total->limit_ratio = 0;
	}
	vec_for_each(event, &bucket->episodes.list)
		add_event(services, &bucket->episodes, event, now);
	vec_for_each(row, &bucket->rows) {
		struct service_total *total =
			find_total(services, labels_get(&row->labels, "service"));

		add_row(total, row, bucket->length, &cgroups);
		total->last_seen = now;
	}
}

bool services_has(struct services *services, const char *name)
{
	HOLD(&services->monitor);

	return map_find(&services->by_name, hash_string(name, 0));
}

void services_for_each(struct services *services,
		       void (*visit)(const struct service_total *total, void *context),
		       void *context)
{
	HOLD(&services->monitor);

	map_for_each(entry, &services->by_name)
		visit(entry->pointer, context);
}
