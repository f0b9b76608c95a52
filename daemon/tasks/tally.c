#include "tasks/tally.h"

#define MAX_BYTES MIB(1) /* of one process's stacks */
#define FEW_TASKS 2
/* While there is room, a stack is remembered for this long after it was last drawn. */
#define REMEMBER_FOR MINUTE

/* Tasks stand by if they have not woken for this long, or not since its first tasks were seen. */
#define STAND_BY_AFTER (10 * SECOND)
#define START_UP       (3 * SECOND)

/* Tasks multiply once their number has been at a new height in this many buckets, and has grown by
 * half since the first. They no longer do once it has fallen by half. */
#define RISES_OF_A_LEAK 4
#define SMALLEST_LEAK	8

struct tally_growth {
	double first, highest; /* means over a bucket */
	uint32_t rises;
};

struct task_tally {
	struct stack_record *stack, *labels;
	uint32_t signs;
	size_t size;

	/* In the look in hand, and in the one before. `mark` is a hash of who is in which wait. */
	struct tally_look {
		uint64_t drawn, tasks, heaviest, mark;
	} now, before;

	struct sample_count count;
	double variance; /* of the count's nanoseconds */
	int64_t seen;

	/* The stamps of the latest waits, and when one of them began or ended, if that was seen. */
	uint64_t stamps[FEW_TASKS];
	size_t stamp_count;
	bool is_stirred;
	int64_t stirred;
	struct tally_growth growth;
};

static struct stack_record *make_record(const struct task_tallies *tallies, uint64_t id,
					const void *words, size_t count, enum stack_end end)
{
	struct stack_record *record = xmalloc(sizeof(*record) + count * sizeof(__u64));

	*record = (struct stack_record){ RING_STACK, count, end, id, tallies->payer };
	memcpy(record + 1, words, count * sizeof(__u64));
	return record;
}

static struct task_tally *find_or_add(struct task_tallies *tallies, const struct parked_task *task)
{
	size_t label_words = (task->labels_size + sizeof(__u64) - 1) / sizeof(__u64);
	uint64_t stack = hash_bytes(task->words, task->count * sizeof(__u64), task->end);
	uint64_t labels = hash_bytes(task->labels.words, label_words * sizeof(__u64), 0);
	uint64_t key = hash_bytes(&stack, sizeof(stack), labels + task->signs);
	struct task_tally *tally = map_pointer(&tallies->by_key, key);
	size_t size = sizeof(*tally) + (task->count + label_words) * sizeof(__u64);

	if (tally || tallies->bytes + size > MAX_BYTES)
		return tally;
	tally = xcalloc(1, sizeof(*tally));
	tally->stack = make_record(tallies, stack, task->words, task->count, task->end);
	if (label_words)
		tally->labels =
			make_record(tallies, labels, task->labels.words, label_words, STACK_NONE);
	tally->signs = task->signs;
	tally->size = size;
	tallies->bytes += size;
	map_insert(&tallies->by_key, key, NULL)->pointer = tally;
	return tally;
}

/* A task that is drawn by chance for the first time may have been there all along. */
static void note_stamp(struct task_tally *tally, uint64_t stamp, uint64_t scale)
{
	for (size_t i = 0; i < MIN(tally->stamp_count, (size_t)FEW_TASKS); i++)
		if (tally->stamps[i] == stamp)
			return;
	tally->is_stirred |= scale == 1 || tally->stamp_count >= FEW_TASKS;
	tally->stamps[tally->stamp_count++ % FEW_TASKS] = stamp;
}

struct task_tally *task_tallies_add(struct task_tallies *tallies, const struct parked_task *task,
				    uint64_t scale)
{
	struct task_tally *tally = find_or_add(tallies, task);

	if (!tally) {
		tallies->lost++;
		return NULL;
	}
	tally->now.drawn++;
	tally->now.tasks += scale;
	tally->now.heaviest = MAX(tally->now.heaviest, scale);
	tally->now.mark += hash_bytes(&task->stamp, sizeof(task->stamp), 0);
	note_stamp(tally, task->stamp, scale);
	return tally;
}

bool task_tally_is_unusual(const struct task_tally *tally)
{
	return tally->now.tasks < (FEW_TASKS + 1) * tally->now.heaviest || tally->now.heaviest == 1;
}

/* Tasks often wait in step, and then one look errs by all of them at once. Half the squared change
 * from one look to the next is the usual estimate of that error's variance. */
bool task_tallies_end_look(struct task_tallies *tallies, int64_t span, bool saw_all, int64_t now)
{
	bool has_moved = false;

	map_for_each(entry, &tallies->by_key) {
		struct task_tally *tally = entry->pointer;
		double change =
			((double)tally->now.tasks - (double)tally->before.tasks) * (double)span;

		tally->count.samples += tally->now.drawn;
		tally->count.nanoseconds += tally->now.tasks * span;
		tally->count.threshold = MAX(tally->count.threshold, tally->now.heaviest * span);
		tally->variance += change * change / 2;
		has_moved |= tally->now.mark != tally->before.mark;
		if (tally->now.drawn)
			tally->seen = now;
		else if (saw_all)
			tally->stamp_count = 0;
		if (tally->is_stirred)
			tally->stirred = now;
		tally->is_stirred = false;
		tally->before = tally->now;
		tally->now = (struct tally_look){};
	}
	tallies->looked += span;
	if (!tallies->began && tallies->by_key.count)
		tallies->began = now;
	return has_moved;
}

static bool multiplies(struct tally_growth *growth, double tasks)
{
	if (tasks < growth->highest / 2 || !growth->first)
		*growth = (struct tally_growth){ tasks, tasks, 0 };
	if (tasks >= growth->highest + 1) {
		growth->highest = tasks;
		growth->rises++;
	}
	return growth->rises >= RISES_OF_A_LEAK && growth->highest >= SMALLEST_LEAK &&
	       growth->highest >= 1.5 * growth->first;
}

struct bucket_ending {
	struct task_tallies *tallies;
	int64_t now;
	tally_visitor *visit;
	void *context;
};

static uint32_t learn_signs(const struct bucket_ending *ending, struct task_tally *tally)
{
	double tasks = (double)tally->count.nanoseconds / (double)ending->tallies->looked;
	bool is_still = tally->stirred < ending->tallies->began + START_UP ||
			tally->stirred < ending->now - STAND_BY_AFTER;
	bool are_few = tally->stamp_count && tally->before.drawn <= FEW_TASKS;
	/* A stack that only a few draws have met seems to come and go in crowds. */
	bool is_counted = tally->count.threshold * SMALLEST_LEAK <= tally->count.nanoseconds ||
			  tally->count.threshold <= (uint64_t)ending->tallies->looked;

	return (is_still && are_few ? TASK_STANDS_BY : 0) |
	       (is_counted && multiplies(&tally->growth, tasks) ? TASK_MULTIPLIES : 0);
}

static bool forget(struct map_entry *entry, void *context)
{
	struct task_tallies *tallies = context;
	struct task_tally *tally = entry->pointer;

	tallies->bytes -= tally->size;
	free(tally->stack);
	free(tally->labels);
	free(tally);
	return true;
}

static bool hand_over(struct map_entry *entry, void *context)
{
	const struct bucket_ending *ending = context;
	struct task_tally *tally = entry->pointer;
	struct sample_count count = tally->count;

	count.payer = ending->tallies->payer;
	if (!count.nanoseconds)
		return !tally->now.drawn &&
		       (ending->now - tally->seen > REMEMBER_FOR ||
			ending->tallies->bytes > MAX_BYTES / 2) &&
		       forget(entry, ending->tallies);
	/* Queries take a weight's variance to be that weight times the threshold. */
	count.threshold =
		MAX(count.threshold, (__u64)(tally->variance / (double)count.nanoseconds));
	ending->visit(ending->context, tally->stack, tally->labels,
		      TASK_PARKED | tally->signs | learn_signs(ending, tally), count);
	tally->count = (struct sample_count){};
	tally->variance = 0;
	return false;
}

void task_tallies_end_bucket(struct task_tallies *tallies, int64_t now, tally_visitor *visit,
			     void *context)
{
	if (tallies->looked)
		map_remove_if(&tallies->by_key, hand_over,
			      &(struct bucket_ending){ tallies, now, visit, context });
	tallies->looked = 0;
}

void task_tallies_free(struct task_tallies *tallies)
{
	map_remove_if(&tallies->by_key, forget, tallies);
	map_free(&tallies->by_key);
}
