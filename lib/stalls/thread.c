#include "stalls/thread.h"

#include "languages/layer.h"
#include "stalls/cause.h"
#include "stalls/find.h"

/* A busy stretch is a stall if it is far longer than the usual, which is known after a few. */
#define FEW_STRETCHES  3
#define MANY_STRETCHES 8

/* A spell's ends are only as sure as the sampling of waits, so a short one proves nothing. */
#define SHORTEST_SPELL (100 * MILLISECOND)
/* From this threshold on, a sampled wait's weight says too little of the time around it. A spell
 * may then hide whole rests, and has to be this many thresholds long for them not to matter. */
#define COARSE_THRESHOLD (30 * MILLISECOND)
#define COARSE_SPELL	 20
/* Samples must show this much of a turn that may have a rest within it. */
#define SOME (1.0 / 3)
/* A stretch that has not ended is reported once it is this long. */
#define SHORTEST_OPEN SECOND
#define MOST	      0.75
#define KEPT_BEATS    64

/* A thread that spends this much of its life waiting for a pipe, a child or a result only passes
 * work on, as a shell does. So it is with a socket, if single waits are very long too, as a
 * subscriber's are. */
#define RELAY_SHARE	 0.9
#define SUBSCRIBERS_WAIT (10 * SECOND)

static int64_t length_of(struct window time)
{
	return time.to - time.from;
}

double beat_time(const struct beat *beat)
{
	return beat->threshold < COARSE_THRESHOLD ?
		       beat->weight :
		       MIN(beat->weight, (double)length_of(beat->time));
}

static int64_t shortest_spell(const struct thread_history *thread)
{
	return thread->threshold < COARSE_THRESHOLD ? SHORTEST_SPELL :
						      COARSE_SPELL * thread->threshold;
}

static uint64_t stall_id(uint32_t tid, int64_t start, bool is_wait)
{
	return hash_bytes(&start, sizeof(start), (uint64_t)tid << 1 | is_wait);
}

bool wait_is_call(enum wait_cause wait)
{
	return wait == WAIT_PIPE || wait == WAIT_CHILD || wait == WAIT_RESULT ||
	       wait == WAIT_NETWORK;
}

static bool rests_outside_poll(const struct beat *beat)
{
	return (beat->wait == WAIT_IDLE || beat->wait == WAIT_SLEEP) && beat->mark != MARK_POLLING;
}

/* Call it before the waits are joined. */
static void note_waits(struct thread_history *thread, const struct thread_bucket *bucket)
{
	int64_t threshold = 0;

	for (const struct beat *beat = bucket->beats; beat < bucket->beats + bucket->beat_count;
	     beat++) {
		threshold = MAX(threshold, beat->threshold);
		thread->last_seen = MAX(thread->last_seen, beat->time.to);
		if (beat->time.to <= bucket->span.from)
			continue;
		thread->relayed += wait_is_call(beat->wait) ? beat->weight : 0;
		thread->unpolled += rests_outside_poll(beat) ? beat->weight : 0;
	}
	thread->threshold = threshold ?: thread->threshold;
}

/* A pass over the threads cuts each wait that it finds in two. */
static void join_waits(struct thread_bucket *bucket)
{
	struct beat *beats = bucket->beats;
	size_t kept = 0;

	for (size_t i = 0; i < bucket->beat_count; i++) {
		struct beat *last = kept ? &beats[kept - 1] : NULL;

		if (last && last->wait && last->wait == beats[i].wait &&
		    last->time.to == beats[i].time.from) {
			beats[i].time.from = last->time.from;
			beats[i].weight += last->weight;
			beats[i].threshold = MAX(beats[i].threshold, last->threshold);
			beats[i].mark = beats[i].mark ?: last->mark;
			kept--;
		}
		beats[kept++] = beats[i];
	}
	bucket->beat_count = kept;
}

static bool is_relaying(const struct thread_history *thread, const struct beat *wait)
{
	return wait_is_call(wait->wait) &&
	       thread->relayed >= RELAY_SHARE * (double)(thread->last_seen - thread->first_seen) &&
	       (wait->wait != WAIT_NETWORK || length_of(wait->time) >= SUBSCRIBERS_WAIT);
}

static bool is_usual_call(const struct beat *wait)
{
	return (double)length_of(wait->time) < FAR_LONGER * wait->usual;
}

/* Whether a wait for another process is a stall shows only once it has ended, unless the thread is
 * known for a worker that is often idle. */
static void judge_wait(const struct thread_history *thread, struct window span, struct beat *wait,
		       stall_list *stalls)
{
	bool is_open = wait->time.to >= span.to;
	bool is_worker = thread->spells.count >= MANY_STRETCHES && wait->wait == WAIT_NETWORK;

	wait->is_rest = wait->wait == WAIT_IDLE || wait->wait == WAIT_SLEEP ||
			(!is_open && !is_worker && is_relaying(thread, wait));
	if (wait->is_rest || length_of(wait->time) < STALL_MIN_LENGTH || is_usual_call(wait) ||
	    wait->time.to <= span.from || (is_open && wait_is_call(wait->wait) && !is_worker))
		return;
	vec_push(stalls, { stall_id(thread->tid, wait->time.from, true), wait->time, thread->tid,
			   wait, 1 });
}

/* Whether a rest, should it be within a turn, is a callback's doing. It is not if the thread spends
 * most of its life so, and only runs a loop now and then. Schedulers park their idle threads
 * outside the poll too, so an idle wait has to be a script's own. */
static bool holds_loop(const struct thread_history *thread, struct profile *stacks,
		       const struct beat *rest)
{
	const struct frame *named;

	if (!rests_outside_poll(rest) ||
	    2 * thread->unpolled > (double)(thread->last_seen - thread->first_seen))
		return false;
	if (rest->wait == WAIT_SLEEP || rest->node == PROFILE_ROOT)
		return rest->wait == WAIT_SLEEP;
	named = profile_node_frame(stacks, stall_named_node(stacks, rest->node));
	return frame_is_interpreted(named) && frame_layer(named) == LAYER_OWN;
}

/* Sets a stall's beats to those of its time. */
static void find_beats(const struct thread_bucket *bucket, struct stall *stall)
{
	const struct beat *beat = bucket->beats, *end = beat + bucket->beat_count;

	for (size_t left = bucket->beat_count; left;) {
		size_t half = left / 2;
		bool before = beat[half].time.to <= stall->time.from;

		beat += before ? half + 1 : 0;
		left = before ? left - half - 1 : half;
	}
	stall->beats = beat;
	while (beat < end && beat->time.from < stall->time.to)
		beat++;
	stall->beat_count = beat - stall->beats;
}

static int64_t overlap(struct window a, struct window b)
{
	return MAX(MIN(a.to, b.to) - MAX(a.from, b.from), 0);
}

/* A call that takes its usual time is no stall by itself. But it still makes one of its stretch if
 * it is rare, as a periodic reload is, or if it holds up an event loop. */
static bool speaks_for_stretch(const struct thread_history *thread, const struct beat *wait)
{
	return !wait->holds_loop && (wait->is_rest || !is_usual_call(wait) ||
				     (wait->is_frequent && !thread->has_polled));
}

/* A stretch that is little more than one wait is left to that wait. */
static void report_stretch(struct thread_history *thread, const struct thread_bucket *bucket,
			   struct window time, stall_list *stalls)
{
	struct stall stall = { stall_id(thread->tid, time.from, false), time, .tid = thread->tid };

	find_beats(bucket, &stall);
	for (size_t i = 0; i < stall.beat_count; i++)
		if (speaks_for_stretch(thread, &stall.beats[i]) &&
		    (double)overlap(stall.beats[i].time, time) >= MOST * (double)length_of(time))
			return;
	if (thread->reported && time.from < bucket->span.from)
		stall.id = thread->reported;
	if (!stall.beat_count)
		return;
	vec_push(stalls, stall);
	thread->reported = time.to >= bucket->span.to ? stall.id : 0;
}

/* How much of a turn its samples must account for. A loop that rests only in its poll was busy for
 * the whole turn, however few ticks hit it. A runtime such as Go's also rests outside epoll, and
 * with a coarse threshold that rest may have no sample, so the work has to show instead. */
static double proof_needed(const struct thread_history *thread, const struct busy_stretch *turn)
{
	double share = thread->threshold >= COARSE_THRESHOLD ? MOST : SOME;

	return thread->idles_elsewhere ? MAX(share * (double)turn->length, COARSE_THRESHOLD) : 0;
}

/* A turn with much rest in it is left to the spells within it. */
static void judge_turn(struct thread_history *thread, const struct thread_bucket *bucket,
		       const struct busy_stretch *turn, stall_list *stalls)
{
	struct stall probe = { .time = { turn->start, turn->start + turn->length } };
	int64_t rested = MAX(thread->idled_at - turn->start, 0);
	double shown = turn->start < bucket->span.from ? thread->forgotten : 0;

	if (turn->short_count)
		usual_add(&thread->turns, (double)turn->short_length / turn->short_count,
			  turn->short_count);
	find_beats(bucket, &probe);
	for (const struct beat *beat = probe.beats; beat < probe.beats + probe.beat_count; beat++) {
		if (beat->is_rest && !beat->holds_loop)
			rested += overlap(beat->time, probe.time);
		else
			shown += beat_time(beat);
	}
	if ((double)rested > (1 - MOST) * (double)turn->length ||
	    shown <= proof_needed(thread, turn))
		return;
	if (is_unusual(&thread->turns, turn->length, FEW_STRETCHES))
		report_stretch(thread, bucket, probe.time, stalls);
	usual_add(&thread->turns, (double)turn->length, 1);
	thread->judged_until = probe.time.to;
}

/* A spell may hide short rests that have no sample. So it counts only if its samples account for
 * most of it, and a run with no sleep at all is taken instead if that has most of its work. */
static void judge_spell(struct thread_history *thread, const struct thread_bucket *bucket,
			struct window spell, double busy, stall_list *stalls)
{
	struct window run = thread->longest_run;
	bool is_sure = length_of(spell) >= shortest_spell(thread) &&
		       busy >= MOST * (double)length_of(spell);
	struct window time = is_sure && (double)length_of(run) < MOST * busy ? spell : run;

	if (length_of(time) >= STALL_MIN_LENGTH &&
	    is_unusual(&thread->spells, length_of(time), FEW_STRETCHES))
		report_stretch(thread, bucket, time, stalls);
}

static void note_runs(struct thread_history *thread, const struct thread_bucket *bucket,
		      size_t *next, int64_t before)
{
	for (; *next < bucket->stretch_count && bucket->stretches[*next].start < before; ++*next) {
		const struct busy_stretch *run = &bucket->stretches[*next];

		if (!run->event_loop && run->length > length_of(thread->longest_run))
			thread->longest_run =
				(struct window){ run->start, run->start + run->length };
	}
}

/* Returns how many beats come after the last rest. */
static size_t judge_spells(struct thread_history *thread, const struct thread_bucket *bucket,
			   stall_list *stalls)
{
	double busy = thread->forgotten;
	size_t next_run = 0, since_rest = 0;
	struct window spell;

	for (const struct beat *beat = bucket->beats; beat < bucket->beats + bucket->beat_count;
	     beat++) {
		bool polls = beat->mark == MARK_POLLING;

		if (!beat->is_rest) {
			busy += beat_time(beat);
			since_rest++;
			continue;
		}
		note_runs(thread, bucket, &next_run, beat->time.from);
		spell = (struct window){ thread->rested_at, beat->time.from };
		if (spell.from && spell.to > spell.from) {
			if (!(polls && thread->was_polling) && spell.from >= thread->judged_until)
				judge_spell(thread, bucket, spell, busy, stalls);
			usual_add(&thread->spells, MIN(busy, (double)length_of(spell)), 1);
		}
		thread->rested_at = beat->time.to;
		thread->idled_at = beat->holds_loop ? thread->idled_at : beat->time.to;
		thread->was_polling = polls;
		thread->longest_run = (struct window){};
		thread->reported = since_rest = 0;
		thread->forgotten = busy = 0;
	}
	note_runs(thread, bucket, &next_run, INT64_MAX);
	spell = (struct window){ MAX(thread->rested_at, thread->judged_until), bucket->span.to };
	if (thread->rested_at && length_of(spell) >= MAX(SHORTEST_OPEN, shortest_spell(thread)) &&
	    busy >= MOST * (double)length_of(spell) && since_rest &&
	    bucket->beats[bucket->beat_count - 1].time.to >= spell.to - SHORTEST_SPELL &&
	    is_unusual(&thread->spells, length_of(spell), MANY_STRETCHES))
		report_stretch(thread, bucket, spell, stalls);
	return since_rest;
}

size_t thread_judge(struct thread_history *thread, struct thread_bucket *bucket, stall_list *stalls)
{
	size_t open;

	for (size_t i = 0; i < bucket->stretch_count; i++)
		thread->has_polled |= bucket->stretches[i].event_loop;
	note_waits(thread, bucket);
	join_waits(bucket);
	for (struct beat *beat = bucket->beats; beat < bucket->beats + bucket->beat_count; beat++) {
		thread->has_polled |= beat->mark == MARK_POLLING;
		if (beat->wait)
			judge_wait(thread, bucket->span, beat, stalls);
		beat->holds_loop = thread->has_polled && holds_loop(thread, bucket->stacks, beat);
		thread->idles_elsewhere |= rests_outside_poll(beat) && !beat->holds_loop;
	}
	for (size_t i = 0; i < bucket->stretch_count; i++)
		if (bucket->stretches[i].event_loop)
			judge_turn(thread, bucket, &bucket->stretches[i], stalls);
	open = judge_spells(thread, bucket, stalls);
	if (!open && bucket->beat_count && bucket->beats[bucket->beat_count - 1].holds_loop)
		return 1;
	for (; open > (thread->rested_at ? KEPT_BEATS : 1); open--)
		thread->forgotten += beat_time(&bucket->beats[bucket->beat_count - open]);
	return open;
}
