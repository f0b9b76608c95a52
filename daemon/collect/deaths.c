#include "collect/deaths.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "collect/resident.h"
#include "memory/event.h"
#include "profile/codec.h"

#define MAX_DEATHS 2048 /* in one bucket */
/* Of one sort in one bucket. The last of those counts for the rest too. */
#define MAX_REPEATS 16

/* The OOM killer marks its victim at once, though a virtual CPU may be held up in between. */
#define MARKED_WITHIN SECOND
/* For the victim to run, and so to give its stack. */
#define STACK_WITHIN (2 * SECOND)

static struct death_record *find_death(const death_list *deaths, const struct death_record *news)
{
	for (size_t i = deaths->count; i-- > 0;) {
		struct death_record *death = &deaths->items[i];

		if (news->news == DEATH_BY_OOM ?
			    death->news == DEATH_DOOMED && death->killer == news->killer &&
				    news->time - death->time < MARKED_WITHIN :
			    death->key.process == news->key.process)
			return death;
	}
	return NULL;
}

bool deaths_add(death_list *deaths, struct shares *shares, const struct death_record *record)
{
	struct death_record *known = find_death(deaths, record);

	if (known && record->news == DEATH_BY_OOM) {
		known->news = DEATH_BY_OOM;
	} else if (known && record->news == DEATH_LAST_STACK && known->killer) {
		known->key = record->key;
		known->tid = record->tid;
	} else if (!known && record->news != DEATH_BY_OOM && record->news != DEATH_LAST_STACK) {
		if (!shares_take(shares, record->payer, 1, MAX_DEATHS))
			return false;
		vec_push(deaths, *record);
	}
	return true;
}

static bool awaits_news(const struct death_record *death)
{
	return death->killer && (death->news == DEATH_DOOMED || !death->key.user_stack) &&
	       clock_monotonic() - (int64_t)death->time < STACK_WITHIN;
}

size_t deaths_seal(death_list *deaths, struct name_sources *sources, death_list *next)
{
	size_t kept = 0, lost = 0;

	vec_for_each(death, deaths) {
		/* If its stack was lost, the death itself is still worth telling. */
		if (!namer_covers(sources, &death->key))
			death->key.user_stack = death->key.labels = 0;
		if (!namer_covers(sources, &death->key))
			lost++;
		else if (next && awaits_news(death))
			vec_push(next, *death);
		else if (death->news != DEATH_DOOMED)
			deaths->items[kept++] = *death;
	}
	deaths->count = kept;
	return lost;
}

void deaths_prepare(const death_list *deaths, struct name_sources *sources, int64_t time)
{
	vec_for_each(death, deaths)
		namer_prepare(sources, &death->key, time);
}

/* NULL for a program that merely failed. The caller frees it. */
static char *find_cause(const struct death_record *death, const struct profile *stacks,
			uint32_t node)
{
	const char *fatal = event_fatal_error(stacks, node);

	if (death->news == DEATH_BY_OOM)
		return xstrdup(death->memory.is_full ? CAUSE_CGROUP_LIMIT : CAUSE_HOST_MEMORY);
	if (fatal)
		return xstrdup(fatal);
	return death->news == DEATH_BY_SIGNAL ?
		       xasprintf("SIG%s", sigabbrev_np((int)death->number)) :
		       NULL;
}

PRINTF(3, 4) static void set_fact(struct labels *labels, const char *name, const char *format, ...)
{
	char text[32];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	labels_set(labels, name, text);
}

static void add_facts(const struct death_record *death, struct labels *labels)
{
	uint64_t pages = 0;

	for (size_t part = 0; part < RESIDENT_PARTS; part++)
		pages += death->memory.resident[part];
	label_memory_limit(&death->memory, labels);
	set_fact(labels, FACT_RESIDENT, "%" PRIu64, pages_to_bytes(pages));
	if (!*labels_get(labels, "pid"))
		set_fact(labels, FACT_BRIEF, "1");
	set_fact(labels, "pid", "%u", death->pid);
	if (death->news == DEATH_BY_EXIT)
		set_fact(labels, FACT_STATUS, "%u", death->number);
	else
		set_fact(labels, FACT_SIGNAL, "SIG%s",
			 sigabbrev_np(death->killer ? SIGKILL : (int)death->number));
	if (death->is_fault && death->number != SIGSYS)
		set_fact(labels, FACT_ADDRESS, "0x%llx", death->address);
}

static uint32_t add_detail(struct bucket *bucket, const char *type, const struct labels *labels,
			   const char *cause, uint32_t node)
{
	AUTO(episode_story)
	struct episode_story story = { xstrdup(cause), .stacks = profile_new(UNIT_NANOSECONDS) };
	AUTO(profile_copier) struct profile_copier copier = { .into = story.stacks,
							      .from = bucket->stacks };
	AUTO(buf) struct buf bytes = {};

	story.node = profile_copy_stack(&copier, node);
	episode_story_encode(&story, &bytes);
	return episodes_detail(&bucket->episodes, type, labels, bytes.data, bytes.size);
}

struct repeats {
	uint32_t count, last; /* the second is an index in the bucket's episodes */
};

static void add_event(const struct death_record *death, struct namer *namer, int64_t to_wall,
		      struct map *sorts, struct bucket *bucket)
{
	const char *type = death->news == DEATH_BY_OOM ? EVENT_OOM_KILL : EVENT_CRASH;
	uint32_t node = death->key.user_stack ? namer_name(namer, &death->key).node : PROFILE_ROOT;
	AUTO_FREE char *cause = find_cause(death, bucket->stacks, node);
	struct episode episode = { death->key.process, (int64_t)death->time + to_wall, EVENT_LENGTH,
				   .tid = death->tid, .occurrences = 1 };
	AUTO(labels) struct labels labels = {};
	struct repeats *repeats;

	if (!cause || !namer_labels(namer, &death->key, &labels))
		return;
	namer_own_labels(namer, &death->key, &labels);
	episode.sort = event_sort(&labels, cause, death->killer ? NULL : bucket->stacks, node);
	repeats = (struct repeats *)&map_insert(sorts, episode.sort, NULL)->value;
	if (repeats->count++ >= MAX_REPEATS) {
		bucket->episodes.list.items[repeats->last].occurrences++;
		return;
	}
	repeats->last = (uint32_t)bucket->episodes.list.count;
	add_facts(death, &labels);
	episode.detail = add_detail(bucket, type, &labels, cause, node);
	vec_push(&bucket->episodes.list, episode);
}

void deaths_fill_bucket(const death_list *deaths, struct namer *namer, int64_t to_wall,
			struct bucket *bucket)
{
	AUTO(map) struct map sorts = {};

	vec_for_each(death, deaths)
		add_event(death, namer, to_wall, &sorts, bucket);
}
