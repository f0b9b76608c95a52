/* The open bucket's counts, as they come out of the kernel, and the account of what became of each
 * sample: it is stored, or lost to a named cause. All zeroes is an empty ledger. */
#pragma once

#include "collect/deaths.h"
#include "collect/holders.h"
#include "collect/programs.h"
#include "collect/resident.h"
#include "collect/time_log.h"
#include "naming/namer.h"

/* Distinct keys in one bucket. The samples beyond a user's share are counted as lost. */
#define LEDGER_MAX_ENTRIES 250000

struct sample_account {
	uint64_t taken, stored; /* taken = stored + all that is lost */
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t busy; /* nanoseconds that BPF spent taking them */
};

struct accounts {
	struct sample_account ticks, waits, tasks;
};

struct ledger_entry {
	struct sample_key key;
	struct sample_count count;
};

typedef VEC(struct ledger_entry) ledger_entries;

/* A bucket that has ended and is still to be named, while the next is already counted. */
struct sealed_bucket {
	struct window span;
	ledger_entries entries;
	lock_waits lock_waits;
	struct accounts accounts;
	struct bucket_times times;
	resident_list residents;
	death_list deaths;
	int64_t end, ended; /* on the monotonic clock: the span's end, and when it was sealed */
	int64_t prepared;   /* it waits for the jobs whose causes are up to then */
	bool is_early; /* it was prepared before all its stacks were finished, so will be again */
};

struct ledger {
	ledger_entries entries;
	struct map index;
	struct shares shares; /* of the entries */
	lock_waits lock_waits;
	struct shares lock_shares;
	struct holders holders;
	resident_list residents; /* the caller fills it, just before the bucket is sealed */
	struct forks *forks;
	death_list deaths;
	struct shares death_shares;
	uint64_t deaths_lost;
	struct accounts open;
	struct time_log times;
	VEC(struct sealed_bucket) sealed; /* oldest first */
	struct accounts closed;		  /* all buckets so far */
	struct accounts unsent;		  /* losses that no bucket has reported yet */
};

/* `context` is the ledger: this is for programs_drain(). */
void ledger_add(void *context, const struct sample_key *key, struct sample_count count);
void ledger_add_lock_wait(struct ledger *ledger, const struct lock_wait_record *record);
void ledger_add_death(struct ledger *ledger, const struct death_record *record);

/* Call once a map has been drained, and the rings after it. */
void ledger_add_totals(struct ledger *ledger, uint32_t set, const struct set_totals *totals);

/* The keys of the processes that have samples in the open bucket. The caller frees the map. */
struct map ledger_processes(const struct ledger *ledger);

/* Ends the open bucket, and adds the jobs that naming it needs. `end` is the span's, on the
 * monotonic clock. What was counted after that goes to the next bucket, unless this is the last. */
void ledger_seal(struct ledger *ledger, struct name_sources *sources, struct window span,
		 int64_t end, bool is_last);

/* Whether a job that is not stalled may yet finish or name a stack of the oldest sealed bucket.
 * False too once the sealed buckets hold more than LEDGER_MAX_ENTRIES between them. */
bool ledger_should_wait(struct ledger *ledger, struct name_sources *sources);

/* Moves the oldest sealed counts into the bucket, with their names, labels and losses. That can
 * take long, so it pauses now and then. */
MUST_CHECK int ledger_fill_bucket(struct ledger *ledger, struct name_sources *sources,
				  int64_t period, struct pause pause, struct bucket *bucket,
				  struct error *err);

/* Call next. The samples of a bucket that could not be sent are a loss in the next that is. */
void ledger_close(struct ledger *ledger, bool sent);

const char *loss_cause_name(enum loss_cause cause);

void ledger_free(struct ledger *ledger);
