#include "collect/deaths.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "collect/resident.h"
#include "languages/language.h"
#include "memory/event.h"
#include "profile/codec.h"

#define MAX_DEATHS 2048 /* in one bucket */
/* Of one sort in one bucket. The last of those counts for the rest too. */
#define MAX_REPEATS 16
/* Of a later bucket. Most may turn out to be programs that merely failed. */
#define MAX_FORESEEN 64

/* The OOM killer marks its victim at once, though a virtual CPU may be held up in between. */
#define MARKED_WITHIN SECOND
/* For the victim to run, and so to give its stack. */
#define STACK_WITHIN (2 * SECOND)
/* For a handler to write its report on a signal that was sent, and then to end the process. */
#define HANDLED_WITHIN (10 * SECOND)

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

/* `known` is a signal that was sent to the process earlier. */
static void follow_signal(struct death_record *known, const struct death_record *record)
{
	struct signal_sender sender = known->sender;
	bool may_be_its_effect =
		(record->news == DEATH_BY_SIGNAL || record->news == DEATH_BY_EXIT) &&
		!record->is_fault && (int64_t)(record->time - known->time) < HANDLED_WITHIN;

	*known = *record;
	if (may_be_its_effect)
		known->sender = sender;
}

bool deaths_add(death_list *deaths, struct shares *shares, const struct death_record *record)
{
	struct death_record *known = find_death(deaths, record);

	if (known && record->news == DEATH_BY_OOM) {
		known->news = DEATH_BY_OOM;
	} else if (known && known->news == DEATH_SIGNALLED && record->news != DEATH_LAST_STACK) {
		follow_signal(known, record);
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
	int64_t age = clock_monotonic() - (int64_t)death->time;

	if (death->news == DEATH_SIGNALLED)
		return age < HANDLED_WITHIN;
	return death->killer && (death->news == DEATH_DOOMED || !death->key.user_stack) &&
	       age < STACK_WITHIN;
}

size_t deaths_seal(death_list *deaths, struct name_sources *sources, death_list *next)
{
	size_t kept = 0, lost = 0;

	vec_for_each(death, deaths) {
		/* If its stack was lost, the death itself is still worth telling. */
		if (!namer_covers(sources, &death->key))
			death->key.user_stack = death->key.labels = 0;
		if (!namer_covers(sources, &death->key))
			lost += death->news != DEATH_SIGNALLED;
		else if (next && awaits_news(death))
			vec_push(next, *death);
		else if (death->news != DEATH_DOOMED && death->news != DEATH_SIGNALLED)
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

static void single_out(const struct death_record *death, struct name_sources *sources)
{
	HOLD(jobs_lock(sources->jobs));

	process_table_single_out(sources->processes, death->key.process);
}

void deaths_foresee(const death_list *deaths, struct name_sources *sources)
{
	for (size_t i = 0; i < MIN(deaths->count, MAX_FORESEEN); i++)
		single_out(&deaths->items[i], sources);
}

/* Whether it ended on a signal from outside, at once or in that signal's handler. SIGQUIT only
 * makes a JVM print its threads, so a crash after it is the JVM's own. */
static bool was_sent(const struct death_record *death, const struct profile *stacks, uint32_t node)
{
	if (death->sender.signal == SIGQUIT)
		return text_equal(event_fatal_error(stacks, node) ?: "", CAUSE_FATAL_SIGNAL);
	return death->sender.signal &&
	       ((death->news == DEATH_BY_SIGNAL && death->number == death->sender.signal) ||
		event_is_in_handler(stacks, node));
}

/* NULL for a program that merely failed, or was told to quit. The caller frees it. */
static char *find_cause(const struct death_record *death, const struct profile *stacks,
			uint32_t node)
{
	const char *fatal = event_fatal_error(stacks, node);
	bool is_sent = was_sent(death, stacks, node);

	if (death->news == DEATH_BY_OOM)
		return xstrdup(death->memory.is_full ? CAUSE_CGROUP_LIMIT : CAUSE_HOST_MEMORY);
	if ((!fatal && death->news == DEATH_BY_EXIT) ||
	    (is_sent && death->sender.signal == SIGQUIT))
		return NULL;
	if (fatal && !is_sent)
		return xstrdup(fatal);
	return xasprintf("SIG%s",
			 sigabbrev_np((int)(is_sent ? death->sender.signal : death->number)));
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
	set_fact(labels, "pid", "%u", death->pid);
	if (death->news == DEATH_BY_EXIT)
		set_fact(labels, FACT_STATUS, "%u", death->number);
	else
		set_fact(labels, FACT_SIGNAL, "SIG%s",
			 sigabbrev_np(death->killer ? SIGKILL : (int)death->number));
	if (death->is_fault && death->number != SIGSYS)
		set_fact(labels, FACT_ADDRESS, "0x%llx", death->address);
	if (death->is_fault && death->is_call)
		set_fact(labels, FACT_BAD_CALL, "1");
}

static void add_sender(const struct signal_sender *sender, struct labels *labels)
{
	set_fact(labels, FACT_SENDER_PID, "%u", sender->pid);
	if (!sender->pid)
		return;
	set_fact(labels, FACT_SENDER, "%.*s", (int)sizeof(sender->name), sender->name);
	set_fact(labels, FACT_SENDER_UID, "%u", sender->uid);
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
	add_facts(death, &labels);
	if (was_sent(death, bucket->stacks, node))
		add_sender(&death->sender, &labels);
	episode.sort = event_sort(type, &labels, cause, bucket->stacks, node);
	repeats = (struct repeats *)&map_insert(sorts, episode.sort, NULL)->value;
	if (repeats->count++ >= MAX_REPEATS) {
		bucket->episodes.list.items[repeats->last].occurrences++;
		return;
	}
	repeats->last = (uint32_t)bucket->episodes.list.count;
	single_out(death, namer->sources);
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
