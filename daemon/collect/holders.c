#include "collect/holders.h"

#include "languages/waits.h"

#define NO_ROW UINT64_MAX

#define FRAME_UNSEEN "[unseen]"

struct holder_filler {
	struct namer *namer;
	struct bucket *bucket;
	int64_t to_wall;
	struct map functions; /* by node: the frame that answers for that stack */
	struct map rows;      /* by holding thread and waiter */
	struct map entries;   /* by row and node: their places in the row */
	struct map times;     /* the same, by row and release */
};

static bool has_holder(const struct lock_wait_record *wait)
{
	return wait->release.time && wait->release.holder.process;
}

size_t holders_keep_covered(lock_waits *waits, struct name_sources *sources)
{
	size_t count = waits->count;

	waits->count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct lock_wait_record *wait = &waits->items[i];

		if (namer_covers(sources, &wait->waiter) &&
		    (!has_holder(wait) || namer_covers(sources, &wait->release.holder)))
			waits->items[waits->count++] = *wait;
	}
	return count - waits->count;
}

void holders_prepare(const lock_waits *waits, struct name_sources *sources, int64_t time)
{
	vec_for_each(wait, waits) {
		namer_prepare(sources, &wait->waiter, time);
		if (has_holder(wait))
			namer_prepare(sources, &wait->release.holder, time);
	}
}

static const char *function_of(struct holder_filler *filler, const struct sample_key *key)
{
	const struct profile *stacks = filler->bucket->stacks;
	uint32_t leaf = namer_name(filler->namer, key).node;
	bool added;
	struct map_entry *entry = map_insert(&filler->functions, leaf, &added);

	if (added)
		entry->value = waiting_function(stacks, leaf);
	return frame_plain_name(profile_node_frame(stacks, entry->value));
}

static struct named_wait name_wait(struct holder_filler *filler,
				   const struct lock_wait_record *record, bool is_past)
{
	struct named_wait wait = { *record, .is_past = is_past };
	AUTO(labels) struct labels labels = {};

	wait.for_lock = namer_name(filler->namer, &record->waiter).wait == WAIT_LOCK;
	if (!wait.for_lock)
		return wait;
	wait.holder = wait.waiter = hash_string(function_of(filler, &record->waiter), 0);
	if (!has_holder(record))
		return wait;
	wait.holder = hash_string(function_of(filler, &record->release.holder), 0);
	if (record->release.holder.process != record->waiter.process &&
	    namer_labels(filler->namer, &record->waiter, &labels))
		wait.service = hash_string(labels_get(&labels, "service"), 1);
	return wait;
}

static uint64_t find_row(struct holder_filler *filler, const struct named_wait *wait,
			 const struct sample_key *holder)
{
	const struct sample_key *waiter = &wait->record.waiter;
	const uint64_t parts[] = { holder->process, holder->labels, waiter->process, wait->waiter };
	uint64_t hash = hash_bytes(holder->thread, sizeof(holder->thread),
				   hash_bytes(parts, sizeof(parts), 0));
	AUTO(labels) struct labels labels = {};
	AUTO(labels) struct labels waiters = {};
	bool added;
	struct map_entry *entry = map_insert(&filler->rows, hash, &added);

	if (!added)
		return entry->value;
	if (!namer_labels(filler->namer, holder, &labels) ||
	    !namer_labels(filler->namer, waiter, &waiters))
		return entry->value = NO_ROW;
	labels_set_own(&labels, "waiter", function_of(filler, waiter));
	labels_set_own(&labels, "waiter_service", labels_get(&waiters, "service"));
	namer_own_labels(filler->namer, holder, &labels);
	return entry->value = bucket_row(filler->bucket, KIND_HOLDER, &labels, 0);
}

static struct bucket_entry *find_entry(struct holder_filler *filler, uint64_t row, uint32_t node)
{
	bool added;
	struct map_entry *place = map_insert(&filler->entries, row << 32 | node, &added);

	if (added) {
		place->value = filler->bucket->rows.items[row].entries.count;
		bucket_add(filler->bucket, row, (struct bucket_entry){ .node = node });
	}
	return &filler->bucket->rows.items[row].entries.items[place->value];
}

/* A holder that was not seen is put down to the waiter's process. */
static struct release unseen_release(const struct lock_wait_record *wait)
{
	return (struct release){ wait->woken, .holder.process = wait->waiter.process };
}

static uint32_t holder_node(struct holder_filler *filler, const struct named_wait *holder)
{
	const struct frame unseen = { .name = FRAME_UNSEEN };
	struct profile *stacks = filler->bucket->stacks;

	if (holder)
		return namer_name(filler->namer, &holder->record.release.holder).node;
	return profile_child(stacks, PROFILE_ROOT, profile_frame(stacks, &unseen));
}

/* A release is one sample, however many waits it is charged with. It ends as the lock is released,
 * and lasts as long as the longest of those. */
static void charge(void *context, const struct named_wait *wait, const struct named_wait *holder,
		   uint64_t weight)
{
	struct holder_filler *filler = context;
	const struct release release =
		holder ? holder->record.release : unseen_release(&wait->record);
	uint64_t index = release.holder.process ? find_row(filler, wait, &release.holder) : NO_ROW;
	struct bucket_entry *entry;
	struct sample_time *time;
	struct map_entry *place;
	struct bucket_row *row;
	bool added;

	if (index == NO_ROW)
		return;
	row = &filler->bucket->rows.items[index];
	row->period = MAX(row->period, (int64_t)wait->record.threshold);
	entry = find_entry(filler, index, holder_node(filler, holder));
	place = map_insert(&filler->times, hash_bytes(&release, sizeof(release), index), &added);
	if (added) {
		place->value = row->times.count;
		vec_push(&row->times, { .node = entry->node, .tid = (uint32_t)release.holder_tid });
		entry->samples++;
	}
	entry->weight += weight;
	time = &row->times.items[place->value];
	time->weight += weight;
	time->length = MAX(time->length, (int64_t)weight);
	time->start = (int64_t)release.time + filler->to_wall - time->length;
}

void holders_fill_bucket(struct holders *holders, const lock_waits *waits, struct namer *namer,
			 int64_t to_wall, struct bucket *bucket)
{
	struct holder_filler filler = { namer, .bucket = bucket, .to_wall = to_wall };
	VEC(struct named_wait) named = {};

	holders_keep_covered(&holders->past, namer->sources);
	vec_for_each(wait, &holders->past)
		vec_push(&named, name_wait(&filler, wait, true));
	holders->past.count = 0;
	vec_for_each(wait, waits) {
		if (vec_push(&named, name_wait(&filler, wait, false))->for_lock)
			vec_push(&holders->past, *wait);
	}
	convoys_share(&holders->convoys, named.items, named.count, charge, &filler);
	vec_free(&named);
	map_free(&filler.functions);
	map_free(&filler.rows);
	map_free(&filler.entries);
	map_free(&filler.times);
}

void holders_free(struct holders *holders)
{
	convoys_free(&holders->convoys);
	vec_free(&holders->past);
}
