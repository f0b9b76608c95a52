#include "collect/ledger.h"

#include <stdio.h>

#include "collect/rooms.h"
#include "naming/peers.h"

#define NO_ROW		       UINT64_MAX
#define ENTRIES_BETWEEN_PAUSES 64
/* In one bucket: several times what the budget of the largest machine lets through. */
#define MAX_LOCK_WAITS 100000

static const char *const loss_names[LOSS_CAUSE_COUNT] = {
	[LOSS_RING_FULL] = "ring_full",
	[LOSS_MAP_FULL] = "map_full",
	[LOSS_TOO_MANY_STACKS] = "too_many_stacks",
	[LOSS_QUEUE_FULL] = "queue_full",
};

const char *loss_cause_name(enum loss_cause cause)
{
	return loss_names[cause];
}

static struct sample_account *account_for(struct accounts *accounts, const struct sample_key *key)
{
	if (key->kind == SAMPLE_AWAIT)
		return &accounts->tasks;
	return hint_is_tick(key->hint) ? &accounts->ticks : &accounts->waits;
}

void ledger_add(void *context, const struct sample_key *key, struct sample_count count)
{
	struct ledger *ledger = context;
	uint64_t hash = sample_key_hash(key);
	const struct map_entry *known = map_find(&ledger->index, hash);

	if (known) {
		struct sample_count *sum = &ledger->entries.items[known->value].count;

		sum->samples += count.samples;
		sum->nanoseconds += count.nanoseconds;
		sum->events += count.events;
		sum->threshold = MAX(sum->threshold, count.threshold);
	} else if (shares_take(&ledger->shares, count.payer, 1, LEDGER_MAX_ENTRIES)) {
		map_insert(&ledger->index, hash, NULL)->value = ledger->entries.count;
		vec_push(&ledger->entries, (struct ledger_entry){ *key, count });
	} else {
		account_for(&ledger->open, key)->lost[LOSS_TOO_MANY_STACKS] += count.samples;
	}
}

static void lose_lock_waits(struct accounts *accounts, size_t count)
{
	accounts->waits.taken += count;
	accounts->waits.lost[LOSS_TOO_MANY_STACKS] += count;
}

void ledger_add_lock_wait(struct ledger *ledger, const struct lock_wait_record *record)
{
	if (shares_take(&ledger->lock_shares, record->payer, 1, MAX_LOCK_WAITS))
		vec_push(&ledger->lock_waits, *record);
	else
		lose_lock_waits(&ledger->open, 1);
}

void ledger_add_death(struct ledger *ledger, const struct death_record *record)
{
	ledger->deaths_lost += !deaths_add(&ledger->deaths, &ledger->death_shares, record);
}

static void add_tally(struct sample_account *account, const struct tally *tally)
{
	account->taken += tally->taken;
	account->busy += tally->busy;
	for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		account->lost[cause] += tally->lost[cause];
}

void ledger_add_totals(struct ledger *ledger, uint32_t set, const struct set_totals *totals)
{
	time_log_drained(&ledger->times, set, totals);
	add_tally(&ledger->open.ticks, &totals->ticks);
	add_tally(&ledger->open.waits, &totals->waits);
}

struct map ledger_processes(const struct ledger *ledger)
{
	struct map processes = {};

	vec_for_each(entry, &ledger->entries)
		map_insert(&processes, entry->key.process, NULL);
	return processes;
}

struct bucket_filler {
	struct namer namer;
	struct bucket *bucket;
	int64_t period;
	struct map rows;   /* by process, thread, kind, cause and own labels */
	struct map places; /* for bucket_times_fill() */
};

static const struct kind *kind_of(const struct sample_key *key, enum wait_cause wait)
{
	static const struct kind *const kinds[] = {
		[SAMPLE_THREAD] = KIND_OFFCPU,
		[SAMPLE_REMOTE] = KIND_REMOTE,
		[SAMPLE_AWAIT] = KIND_AWAIT,
		[SAMPLE_REQUESTS] = KIND_REQUESTS,
	};

	return key->kind == SAMPLE_THREAD && wait == WAIT_NONE ? KIND_CPU : kinds[key->kind];
}

static uint64_t find_row(struct bucket_filler *filler, const struct sample_key *key,
			 enum wait_cause wait)
{
	const uint64_t parts[] = { key->process, key->kind, key->labels, key->peer, wait };
	uint64_t hash =
		hash_bytes(key->thread, sizeof(key->thread), hash_bytes(parts, sizeof(parts), 0));
	const struct kind *kind = kind_of(key, wait);
	AUTO(labels) struct labels labels = {};
	bool added;
	struct map_entry *entry = map_insert(&filler->rows, hash, &added);

	if (!added)
		return entry->value;
	if (!namer_labels(&filler->namer, key, &labels))
		return entry->value = NO_ROW;
	labels_set(&labels, "wait", kind->waiting ? wait_cause_name(wait) : NULL);
	if (key->peer && (kind == KIND_REMOTE || wait == WAIT_NETWORK))
		peers_label(filler->namer.sources, key, &labels);
	namer_own_labels(&filler->namer, key, &labels);
	return entry->value = bucket_row(filler->bucket, kind, &labels, filler->period);
}

static void fill_entry(struct bucket_filler *filler, const struct ledger_entry *entry,
		       struct sample_account *account)
{
	struct named_sample named = namer_name(&filler->namer, &entry->key);
	uint64_t row = find_row(filler, &entry->key, named.wait);
	int64_t *period;

	/* Taken before BPF heard that a rule leaves the process out, and so no loss. */
	if (row == NO_ROW) {
		account->taken -= entry->count.samples;
		return;
	}
	bucket_add(filler->bucket, row,
		   (struct bucket_entry){ named.node, entry->count.samples,
					  .weight = entry->count.nanoseconds,
					  .events = entry->count.events });
	map_insert(&filler->places, sample_key_hash(&entry->key), NULL)->value =
		row << 32 | named.node;
	period = &filler->bucket->rows.items[row].period;
	*period = MAX(*period, (int64_t)entry->count.threshold);
	account->stored += entry->count.samples;
	if (entry->key.user_stack && entry->key.kind != SAMPLE_AWAIT)
		namer_count(&filler->namer, &entry->key, &named.user, entry->count.samples);
}

static void prepare(struct sealed_bucket *sealed, struct name_sources *sources)
{
	namer_begin_preparing(sources);
	vec_for_each(entry, &sealed->entries)
		namer_prepare(sources, &entry->key, sealed->ended);
	holders_prepare(&sealed->lock_waits, sources, sealed->ended);
	deaths_prepare(&sealed->deaths, sources, sealed->ended);
	residents_prepare(&sealed->residents, sources, sealed->ended);
	sealed->prepared = clock_monotonic();
}

struct sealing {
	struct ledger *ledger;
	struct sealed_bucket *sealed;
	struct map index; /* of its entries */
};

/* Events have no times, so a count with any stays where it is. */
static bool postpone(void *context, const struct time_record *late, bool is_part)
{
	struct sealing *sealing = context;
	const struct map_entry *known = map_find(&sealing->index, late->sample.key);
	struct ledger_entry *entry = known ? &sealing->sealed->entries.items[known->value] : NULL;

	if (!entry || entry->count.events || !entry->count.samples ||
	    entry->count.nanoseconds < late->sample.weight)
		return false;
	entry->count.samples -= !is_part;
	entry->count.nanoseconds -= late->sample.weight;
	account_for(&sealing->sealed->accounts, &entry->key)->taken -= !is_part;
	account_for(&sealing->ledger->open, &entry->key)->taken++;
	ledger_add(sealing->ledger, &entry->key,
		   (struct sample_count){ 1, late->sample.weight,
					  .threshold = entry->count.threshold,
					  .payer = entry->count.payer });
	return true;
}

static void postpone_lock_waits(lock_waits *waits, int64_t end, lock_waits *next)
{
	size_t kept = 0;

	vec_for_each(wait, waits) {
		if ((int64_t)wait->release.time > end)
			vec_push(next, *wait);
		else
			waits->items[kept++] = *wait;
	}
	waits->count = kept;
}

static void seal_memory(struct ledger *ledger, struct name_sources *sources, bool is_last,
			struct sealed_bucket *sealed)
{
	sealed->residents = ledger->residents;
	sealed->deaths = ledger->deaths;
	ledger->residents = (resident_list){};
	ledger->deaths = (death_list){};
	ledger->death_shares = (struct shares){};
	ledger->deaths_lost +=
		deaths_seal(&sealed->deaths, sources, is_last ? NULL : &ledger->deaths);
	residents_keep_covered(&sealed->residents, sources);
	ledger->forks = ledger->forks ?: forks_new();
	forks_prepare(ledger->forks, &sealed->residents, sources->jobs, sources->processes,
		      sealed->ended);
}

/* Keeps the entries that can be named. */
void ledger_seal(struct ledger *ledger, struct name_sources *sources, struct window span,
		 int64_t end, bool is_last)
{
	struct sealed_bucket sealed = { span,	      ledger->entries, ledger->lock_waits,
					ledger->open, .end = end,      .ended = clock_monotonic() };
	struct sealing sealing = { ledger, &sealed, ledger->index };
	size_t kept = 0;

	ledger->entries = (ledger_entries){};
	ledger->lock_waits = (lock_waits){};
	ledger->open = (struct accounts){};
	ledger->shares = ledger->lock_shares = (struct shares){};
	ledger->index = (struct map){};
	sealed.times =
		time_log_close(&ledger->times, is_last ? INT64_MAX : end, postpone, &sealing);
	map_free(&sealing.index);
	if (!is_last)
		postpone_lock_waits(&sealed.lock_waits, end, &ledger->lock_waits);
	vec_for_each(entry, &sealed.entries) {
		/* One with no samples is there only to keep its stack in the catalog. */
		if (namer_covers(sources, &entry->key) && entry->count.samples)
			sealed.entries.items[kept++] = *entry;
		else
			account_for(&sealed.accounts, &entry->key)->lost[LOSS_TOO_MANY_STACKS] +=
				entry->count.samples;
	}
	sealed.entries.count = kept;
	lose_lock_waits(&sealed.accounts, holders_keep_covered(&sealed.lock_waits, sources));
	sealed.is_early = rooms_are_busy(sources, sealed.ended);
	seal_memory(ledger, sources, is_last, &sealed);
	prepare(&sealed, sources);
	vec_push(&ledger->sealed, sealed);
}

bool ledger_should_wait(struct ledger *ledger, struct name_sources *sources)
{
	struct sealed_bucket *oldest = ledger->sealed.items;
	size_t held = 0;

	vec_for_each(sealed, &ledger->sealed)
		held += sealed->entries.count + sealed->lock_waits.count;
	if (held > LEDGER_MAX_ENTRIES)
		return false;
	if (oldest->is_early && !rooms_are_busy(sources, oldest->prepared)) {
		oldest->is_early = false;
		prepare(oldest, sources);
	}
	return rooms_are_busy(sources, oldest->prepared);
}

static void report_losses(struct bucket *bucket, const char *prefix,
			  const struct sample_account *sealed, const struct sample_account *unsent)
{
	for (size_t cause = LOSS_NONE + 1; cause < LOSS_CAUSE_COUNT; cause++) {
		uint64_t count = sealed->lost[cause] + unsent->lost[cause];
		struct loss loss;

		snprintf(loss.cause, sizeof(loss.cause), "%s%s", prefix, loss_names[cause]);
		if (count)
			bucket_add_loss(bucket, loss.cause, count);
	}
}

int ledger_fill_bucket(struct ledger *ledger, struct name_sources *sources, int64_t period,
		       struct pause pause, struct bucket *bucket, struct error *err)
{
	struct bucket_filler filler = { .namer = { .sources = sources, .stacks = bucket->stacks },
					.bucket = bucket,
					.period = period };
	struct sealed_bucket *sealed = ledger->sealed.items;
	int64_t to_wall = bucket->start + bucket->length - sealed->end;
	int code = 0;

	deaths_fill_bucket(&sealed->deaths, &filler.namer, to_wall, bucket);
	for (size_t i = 1; i < ledger->sealed.count; i++)
		deaths_foresee(&ledger->sealed.items[i].deaths, sources);
	deaths_foresee(&ledger->deaths, sources);
	for (size_t i = 0; i < sealed->entries.count && !code; i++) {
		const struct ledger_entry *entry = &sealed->entries.items[i];

		fill_entry(&filler, entry, account_for(&sealed->accounts, &entry->key));
		if (i % ENTRIES_BETWEEN_PAUSES == 0)
			code = pause.run(pause.context, err);
	}
	holders_fill_bucket(&ledger->holders, &sealed->lock_waits, &filler.namer, to_wall, bucket);
	residents_fill_bucket(&sealed->residents, ledger->forks, &filler.namer, bucket);
	report_losses(bucket, "", &sealed->accounts.ticks, &ledger->unsent.ticks);
	report_losses(bucket, "offcpu_", &sealed->accounts.waits, &ledger->unsent.waits);
	report_losses(bucket, "await_", &sealed->accounts.tasks, &ledger->unsent.tasks);
	bucket_times_fill(&sealed->times, &filler.places, to_wall, bucket);
	vec_free(&sealed->times.records);
	map_free(&filler.places);
	namer_free(&filler.namer);
	map_free(&filler.rows);
	vec_free(&sealed->entries);
	vec_free(&sealed->lock_waits);
	vec_free(&sealed->residents);
	vec_free(&sealed->deaths);
	return code;
}

static void add_account(struct sample_account *sum, const struct sample_account *account)
{
	sum->taken += account->taken;
	sum->stored += account->stored;
	sum->busy += account->busy;
	for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		sum->lost[cause] += account->lost[cause];
}

static void close_account(struct sample_account *sealed, struct sample_account *closed,
			  struct sample_account *unsent, bool sent)
{
	if (sent) {
		*unsent = (struct sample_account){};
	} else {
		sealed->lost[LOSS_QUEUE_FULL] += sealed->stored;
		sealed->stored = 0;
		add_account(unsent, sealed);
	}
	add_account(closed, sealed);
}

void ledger_close(struct ledger *ledger, bool sent)
{
	struct sealed_bucket *sealed = ledger->sealed.items;

	close_account(&sealed->accounts.ticks, &ledger->closed.ticks, &ledger->unsent.ticks, sent);
	close_account(&sealed->accounts.waits, &ledger->closed.waits, &ledger->unsent.waits, sent);
	close_account(&sealed->accounts.tasks, &ledger->closed.tasks, &ledger->unsent.tasks, sent);
	vec_remove(&ledger->sealed, 0);
}

void ledger_free(struct ledger *ledger)
{
	vec_for_each(sealed, &ledger->sealed) {
		vec_free(&sealed->entries);
		vec_free(&sealed->lock_waits);
		vec_free(&sealed->residents);
		vec_free(&sealed->deaths);
		vec_free(&sealed->times.records);
	}
	time_log_free(&ledger->times);
	vec_free(&ledger->lock_waits);
	vec_free(&ledger->residents);
	vec_free(&ledger->deaths);
	holders_free(&ledger->holders);
	vec_free(&ledger->sealed);
	vec_free(&ledger->entries);
	map_free(&ledger->index);
}
