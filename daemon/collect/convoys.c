#include "collect/convoys.h"

#include "base/clock.h"
#include "base/vec.h"

/* How far back one wait is followed. The rest of it is shared out like any that is not covered. */
#define MAX_TENURES 256
#define MAX_DRAWS   8
/* A thread that timed out, and has not done so again for this long, has given up. */
#define PATIENCE (10 * MINUTE)

#define MANY_THREADS UINT64_MAX
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct unexplained {
	uint64_t lock, weight, threshold, last;
};

struct tenure {
	const struct named_wait *wait; /* that its release ended */
	uint64_t group;		       /* the same for all tenures of one lock */
	uint64_t began, ended;
	size_t earlier;	    /* one more than the index of its group's last before it; or 0 */
	uint64_t caused;    /* the waiting in it; later, in it and in all before it in the list */
	uint64_t uncovered; /* of its own wait */
};

struct sharing {
	struct map threads;	    /* by lock: the one thread that waits for it, or MANY_THREADS */
	struct map joined;	    /* by function: another that uses the same lock */
	struct map by_time;	    /* waits, by the time of their release */
	VEC(struct tenure) tenures; /* by group, then time */
	uint64_t draws;
	convoy_charge *charge;
	void *context;
};

static int compare_ends(const void *a, const void *b)
{
	const struct named_wait *first = a, *second = b;

	return COMPARE(first->record.woken, second->record.woken);
}

static int compare_tenures(const void *a, const void *b)
{
	const struct tenure *first = a, *second = b;

	return COMPARE(first->group, second->group) ?: COMPARE(first->ended, second->ended);
}

static uint64_t thread_and_lock(uint64_t thread, uint64_t lock)
{
	return lock + thread * GOLDEN_RATIO;
}

/* A wait for the GIL is a run of 5 ms waits that time out. This makes each such run one wait, which
 * takes the lock's next release for its own. The waits are in the order of their ends. */
static void lend_releases(struct named_wait *waits, size_t count)
{
	AUTO(map) struct map released = {}; /* by lock: the next wait that a release ends */
	AUTO(map) struct map own = {};	    /* by thread and lock: the next wait */

	for (struct named_wait *wait = waits + count; wait-- > waits;) {
		struct lock_wait_record *record = &wait->record;
		uint64_t key = thread_and_lock(record->tid, record->lock);
		const struct named_wait *lender = map_pointer(&released, record->lock);
		struct named_wait *next = map_pointer(&own, key);

		if (!wait->for_lock || wait->is_past || (!record->release.time && !lender))
			continue;
		if (record->release.time) {
			map_insert(&released, record->lock, NULL)->pointer = wait;
		} else if (next && next->record.release.time == lender->record.release.time) {
			next->record.began = record->began;
			next->record.weight += record->weight;
			next->timed_out = true;
			wait->for_lock = false;
			continue;
		} else {
			record->release = lender->record.release;
			wait->holder = lender->holder;
			wait->service = lender->service;
			wait->timed_out = true;
		}
		map_insert(&own, key, NULL)->pointer = wait;
	}
}

/* If that release comes only in a later bucket, their time is kept and added to its thread's first
 * wait there. */
static void join_timeouts(struct convoys *convoys, struct named_wait *wait)
{
	struct lock_wait_record *record = &wait->record;
	struct unexplained *past = map_pointer(&convoys->unexplained, record->tid);

	if (!past && !record->release.time)
		past = map_insert(&convoys->unexplained, record->tid, NULL)->pointer =
			xcalloc(1, sizeof(*past));
	if (!past || (past->lock != record->lock && record->release.time))
		return;
	if (past->lock != record->lock)
		*past = (struct unexplained){ .lock = record->lock };
	if (record->release.time) {
		record->began -= MIN(past->weight, record->began);
		record->weight += past->weight;
		wait->timed_out |= past->weight > 0;
		record->threshold = MAX(record->threshold, past->threshold);
		past->weight = past->threshold = 0;
	} else {
		past->weight += record->weight;
		past->threshold = MAX(record->threshold, past->threshold);
		past->last = record->woken;
	}
}

static bool forget_timeouts(struct map_entry *entry, void *context)
{
	const struct unexplained *past = entry->pointer;
	const uint64_t *now = context;

	if (past->weight && past->last + PATIENCE > *now)
		return false;
	free(entry->pointer);
	return true;
}

static uint64_t first_of_joined(struct sharing *sharing, uint64_t function)
{
	uint64_t first = function;
	struct map_entry *link;

	while ((link = map_find(&sharing->joined, first)))
		first = link->value;
	if (first != function)
		map_find(&sharing->joined, function)->value = first;
	return first;
}

static bool is_common(const struct sharing *sharing, const struct named_wait *wait)
{
	return map_find(&sharing->threads, wait->record.lock)->value == MANY_THREADS;
}

/* Unrelated programs run the same functions. So a function stands for a lock only within a process,
 * or within a service where the lock passes between processes, as in PostgreSQL. */
static uint64_t lock_used_by(struct sharing *sharing, const struct named_wait *wait,
			     uint64_t function)
{
	uint64_t scope = wait->service ?: wait->record.waiter.process;

	return first_of_joined(sharing, hash_bytes(&scope, sizeof(scope), function));
}

static uint64_t group_of(struct sharing *sharing, const struct named_wait *wait)
{
	return is_common(sharing, wait) ? wait->record.lock :
					  lock_used_by(sharing, wait, wait->waiter);
}

static void find_groups(struct sharing *sharing, const struct named_wait *waits, size_t count)
{
	for (const struct named_wait *wait = waits; wait < waits + count; wait++) {
		struct map_entry *thread;
		bool added;

		if (!wait->for_lock)
			continue;
		thread = map_insert(&sharing->threads, wait->record.lock, &added);
		thread->value = added || thread->value == wait->record.tid ? wait->record.tid :
									     MANY_THREADS;
	}
	for (const struct named_wait *wait = waits; wait < waits + count; wait++) {
		uint64_t waiter, holder;

		if (!wait->for_lock || !wait->record.release.time || is_common(sharing, wait))
			continue;
		waiter = lock_used_by(sharing, wait, wait->waiter);
		holder = lock_used_by(sharing, wait, wait->holder);
		if (waiter != holder)
			map_insert(&sharing->joined, waiter, NULL)->value = holder;
	}
}

/* Where threads sleep on futexes of their own, a holder got the lock when it was last woken, unless
 * that was from a wait for something else, which it made with the lock held. */
static uint64_t tenure_began(struct sharing *sharing, const struct named_wait *wait)
{
	const struct release *release = &wait->record.release;
	uint64_t woken = release->holder_woken;

	if (is_common(sharing, wait))
		return release->lock_released;
	for (size_t step = 0; step < MAX_TENURES; step++) {
		const struct named_wait *own = map_pointer(&sharing->by_time, woken);

		if (!own || (own->for_lock && group_of(sharing, own) == group_of(sharing, wait)))
			break;
		woken = own->record.release.waiter_woken;
	}
	return MAX(woken, release->lock_released);
}

/* How many tenures come before this moment of this group, or end at it. */
static size_t count_up_to(const struct sharing *sharing, uint64_t group, uint64_t time)
{
	const struct tenure key = { .group = group, .ended = time };
	size_t low = 0, high = sharing->tenures.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_tenures(&sharing->tenures.items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A release is not seen if the thread that it wakes has just timed out. But whatever was missed, a
 * holder cannot have had the lock while it was itself still waiting for it. */
static void note_holders_own_waits(struct named_wait *waits, size_t count)
{
	AUTO(map) struct map ends = {};

	for (struct named_wait *wait = waits; wait < waits + count; wait++) {
		struct lock_wait_record *record = &wait->record;
		struct release *release = &record->release;
		const struct map_entry *own =
			map_find(&ends, thread_and_lock(release->holder_tid, record->lock));

		if (own && release->time)
			release->lock_released = MAX(release->lock_released, own->value);
		map_insert(&ends, thread_and_lock(record->tid, record->lock), NULL)->value =
			record->woken;
	}
}

static void find_tenures(struct sharing *sharing, struct named_wait *waits, size_t count)
{
	for (struct named_wait *wait = waits; wait < waits + count; wait++)
		if (wait->record.release.time)
			map_insert(&sharing->by_time, wait->record.release.time, NULL)->pointer =
				wait;
	for (const struct named_wait *wait = waits; wait < waits + count; wait++) {
		uint64_t ended = wait->record.release.time;

		if (wait->for_lock && ended)
			vec_push(&sharing->tenures,
				 (struct tenure){ wait, group_of(sharing, wait),
						  MIN(tenure_began(sharing, wait), ended - 1),
						  .ended = ended });
	}
	vec_sort(&sharing->tenures, compare_tenures);
	vec_for_each(tenure, &sharing->tenures) {
		size_t before = count_up_to(sharing, tenure->group, tenure->began);
		const struct tenure *earlier = before ? &sharing->tenures.items[before - 1] : NULL;
		uint64_t known = tenure->wait->record.began;

		if (earlier && earlier->group == tenure->group) {
			tenure->earlier = before;
			known = MAX(known, earlier->ended);
		}
		/* Had the lock changed hands after so long, that release would have been sampled.
		 * So the holder was woken from a brief wait for something else. */
		if (!is_common(sharing, tenure->wait) &&
		    tenure->began > known + 2 * tenure->wait->record.threshold)
			tenure->began = known;
	}
}

static bool is_own_holder(const struct named_wait *wait, const struct tenure *tenure)
{
	return wait->record.tid == tenure->wait->record.release.holder_tid;
}

/* Charges the wait that this tenure ended to it, and to the known ones before it. */
static void follow_wait(struct sharing *sharing, struct tenure *last)
{
	const struct named_wait *wait = last->wait;
	uint64_t began = wait->record.began, woken = wait->record.woken;
	struct tenure *tenure = last;

	last->uncovered = wait->record.weight;
	for (size_t step = 0; step < MAX_TENURES && tenure->ended > began; step++) {
		uint64_t from = MAX(tenure->began, began), to = MIN(tenure->ended, woken);
		double share = to > from ? (double)(to - from) / (double)(woken - began) : 0;
		uint64_t weight =
			MIN((uint64_t)(share * (double)wait->record.weight), last->uncovered);

		if (weight && !is_own_holder(wait, tenure)) {
			if (!wait->is_past)
				sharing->charge(sharing->context, wait, tenure->wait, weight);
			tenure->caused += weight;
			last->uncovered -= weight;
		}
		if (!tenure->earlier)
			break;
		tenure = &sharing->tenures.items[tenure->earlier - 1];
	}
}

/* Picks one of the tenures, each as often as it caused waiting. `caused` holds running sums. */
static const struct tenure *draw(struct sharing *sharing, const struct tenure *group, size_t count)
{
	uint64_t point =
		(unsigned __int128)(++sharing->draws * GOLDEN_RATIO) * group[count - 1].caused >>
		64;
	size_t low = 0, high = count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (group[middle].caused <= point)
			low = middle + 1;
		else
			high = middle;
	}
	return &group[low];
}

/* Who to charge with what no known tenure covers. A waiter that timed out again and again, with no
 * release seen, was held up by one long tenure. So no brief one will do for it, and if there is no
 * other the answer is NULL. */
static const struct named_wait *guess_holder(struct sharing *sharing, const struct tenure *last,
					     const struct tenure *group, size_t count)
{
	const struct named_wait *wait = last->wait;
	bool was_long = wait->timed_out && last->uncovered >= 4 * wait->record.threshold;

	for (size_t i = 0; i < MAX_DRAWS; i++) {
		const struct tenure *drawn = draw(sharing, group, count);
		uint64_t length = drawn->ended - MAX(drawn->began, drawn->wait->record.began);

		if (!is_own_holder(wait, drawn) && (!was_long || length >= last->uncovered / 8))
			return drawn->wait;
	}
	return was_long || is_own_holder(wait, last) ? NULL : wait;
}

static void share_group(struct sharing *sharing, struct tenure *group, size_t count)
{
	for (size_t i = 0; i < count; i++)
		follow_wait(sharing, &group[i]);
	for (size_t i = 1; i < count; i++)
		group[i].caused += group[i - 1].caused;
	for (const struct tenure *last = group; last < group + count; last++)
		if (last->uncovered && !last->wait->is_past)
			sharing->charge(sharing->context, last->wait,
					guess_holder(sharing, last, group, count), last->uncovered);
}

void convoys_share(struct convoys *convoys, struct named_wait *waits, size_t count,
		   convoy_charge *charge, void *context)
{
	struct sharing sharing = { .charge = charge, .context = context };
	uint64_t now;

	if (!count)
		return;
	qsort(waits, count, sizeof(*waits), compare_ends);
	note_holders_own_waits(waits, count);
	lend_releases(waits, count);
	for (struct named_wait *wait = waits; wait < waits + count; wait++)
		if (wait->for_lock && !wait->is_past)
			join_timeouts(convoys, wait);
	now = waits[count - 1].record.woken;
	map_remove_if(&convoys->unexplained, forget_timeouts, &now);

	find_groups(&sharing, waits, count);
	find_tenures(&sharing, waits, count);
	for (size_t first = 0, end; first < sharing.tenures.count; first = end) {
		end = count_up_to(&sharing, sharing.tenures.items[first].group, UINT64_MAX);
		share_group(&sharing, &sharing.tenures.items[first], end - first);
	}
	map_free(&sharing.threads);
	map_free(&sharing.joined);
	map_free(&sharing.by_time);
	vec_free(&sharing.tenures);
}

void convoys_free(struct convoys *convoys)
{
	map_for_each(entry, &convoys->unexplained)
		free(entry->pointer);
	map_free(&convoys->unexplained);
}
