/* The open bucket's counts, as they come out of the kernel, and the account of what became of each
 * sample: it is stored, or lost to a named cause. All zeroes is an empty ledger. */
#pragma once

#include "collect/namer.h"
#include "collect/programs.h"
#include "profile/bucket.h"

/* Distinct keys in one bucket. The samples of any more are counted as lost. */
#define LEDGER_MAX_ENTRIES 250000

struct account {
	uint64_t taken, stored; /* taken = stored + all that is lost */
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t busy; /* nanoseconds that BPF spent taking them */
};

struct accounts {
	struct account ticks, waits;
};

struct ledger_entry {
	struct sample_key key;
	struct sample_count count;
};

typedef VEC(struct ledger_entry) ledger_entries;

struct ledger {
	ledger_entries entries;
	struct map index;
	struct accounts open;
	/* The bucket that is being named, while the next is already counted. */
	ledger_entries sealed_entries;
	struct accounts sealed;
	struct accounts closed; /* all buckets so far */
	struct accounts unsent; /* losses that no bucket has reported yet */
};

/* `context` is the ledger: this is for programs_drain(). */
void ledger_add(void *context, const struct sample_key *key, struct sample_count count);
void ledger_add_totals(struct ledger *ledger, const struct set_totals *totals);

/* Moves the counts so far into the bucket, with their names, labels and losses. That can take long,
 * so it pauses now and then, and what is added meanwhile belongs to the next bucket. */
MUST_CHECK int ledger_fill_bucket(struct ledger *ledger, const struct name_sources *sources,
				  int64_t period, struct pause pause, struct bucket *bucket,
				  struct error *err);

/* Call next. The samples of a bucket that could not be sent are a loss in the next that is. */
void ledger_close(struct ledger *ledger, bool sent);

const char *loss_cause_name(enum loss_cause cause);

void ledger_free(struct ledger *ledger);
