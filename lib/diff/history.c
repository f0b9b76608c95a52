#include "diff/history.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "diff/inlining.h"
#include "diff/narrowing.h"
#include "diff/test.h"
#include "diff/work.h"
#include "query/scan.h"
#include "query/series.h"

#define MAX_RUNS     21
#define MAX_RELEASES 12
#define MAX_RELATED  2 /* runs of a start that is already among the others */
#define RUN_LENGTH   HOUR
#define RUN_SAMPLES  300
/* Older rollups keep no pid, so restarts cannot be told there. */
#define PID_LIFE      (2 * DAY)
#define SURVEY_SLICES 200
/* A process with less of the busiest one's rate has another job, such as supervising it. */
#define LIKE_RATE 0.2

/* One process, or a whole release where its processes cannot be told apart. */
struct run {
	const char *release;
	char host[LABEL_VALUE_MAX + 1], pid[16];
	struct window window;
	uint64_t comm;
	double rate;
	bool related; /* it shared a start with the run before it in the list */
};

typedef VEC(struct run) run_vec;

struct history {
	struct source *source;
	const struct query *query;
	run_vec runs; /* the latest first */
};

static int latest_first(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return COMPARE(b->window.to, a->window.to) ?: COMPARE(b->rate, a->rate);
}

static void list_processes(const struct scan *scan, const char *release, run_vec *out)
{
	const struct source_cell *cells = scan->result.cells.items;

	for (size_t first = 0, end; first < scan->result.cells.count; first = end) {
		const struct labels *labels = &scan->groups.items[cells[first].group].labels;
		struct run run = { release, .comm = hash_string(labels_get(labels, "comm"), 0) };
		uint64_t samples = 0;

		for (end = first;
		     end < scan->result.cells.count && cells[end].group == cells[first].group;
		     end++)
			samples += cells[end].total.samples;
		run.window.from = scan->window.from + cells[first].slice * scan->step;
		run.window.to = MIN(scan->window.from + (cells[end - 1].slice + 1) * scan->step,
				    scan->window.to);
		run.rate = (double)samples / (double)(end - first);
		snprintf(run.host, sizeof(run.host), "%s", labels_get(labels, "host"));
		snprintf(run.pid, sizeof(run.pid), "%s", labels_get(labels, "pid"));
		if (samples >= RUN_SAMPLES && !text_equal(run.pid, LABEL_FOLDED))
			vec_push(out, run);
	}
}

static void take_run(struct history *history, struct run run, bool related)
{
	run.related = related;
	run.window.from = MAX(run.window.from, run.window.to - RUN_LENGTH);
	if (history->runs.count < MAX_RUNS)
		vec_push(&history->runs, run);
}

/* Processes that follow one another are restarts. Those that overlap on one host are workers. */
static void take_runs(struct history *history, run_vec *found, int64_t step)
{
	const struct run *busiest = found->items, *last = NULL;
	size_t related = 0;

	vec_sort(found, latest_first);
	vec_for_each(run, found)
		busiest = run->rate > busiest->rate ? run : busiest;
	vec_for_each(run, found) {
		bool worker = last && text_equal(run->host, last->host) &&
			      run->window.to > last->window.from + step;

		if (run->comm != busiest->comm || run->rate < LIKE_RATE * busiest->rate ||
		    (worker && related++ >= MAX_RELATED))
			continue;
		take_run(history, *run, worker);
		last = worker ? last : run;
		if (run->window.to - run->window.from >= 2 * RUN_LENGTH &&
		    related++ < MAX_RELATED) {
			struct run earlier = *run;

			earlier.window.to -= (run->window.to - run->window.from) / 2;
			take_run(history, earlier, true);
		}
	}
}

static int find_runs(struct history *history, const char *release, struct window life,
		     struct error *err)
{
	AUTO(narrowed) struct narrowed processes =
		narrowed_from(history->query, history->query->kind, "release pid");
	AUTO(scan) struct scan scan = { .query = &processes.query,
					.window = { MAX(life.from, life.to - PID_LIFE), life.to },
					.detail = SOURCE_TOTALS };
	AUTO_FREE run_vec found = {};

	if (life.from >= life.to)
		return 0;
	processes.query.taken_until = 0;
	processes.query.except = (struct window){};
	narrowed_require(&processes, "release", release);
	narrowed_group_by(&processes, "host");
	narrowed_group_by(&processes, "comm");
	narrowed_group_by(&processes, "pid");
	scan.step = round_step((scan.window.to - scan.window.from) / SURVEY_SLICES);
	scan.window.from -= scan.window.from % scan.step;
	if (scan_run(history->source, &scan, err) < 0)
		return error_code(err->code);
	list_processes(&scan, release, &found);
	take_runs(history, &found, scan.step);
	return 0;
}

static int read_run(const struct history *history, const struct run *run, struct side *side,
		    struct error *err)
{
	AUTO(narrowed) struct narrowed one =
		narrowed_from(history->query, history->query->kind, "release pid");

	one.query.window = run->window;
	one.query.taken_until = 0;
	one.query.except = (struct window){};
	one.query.filter = history->query->filter;
	narrowed_require(&one, "release", run->release);
	narrowed_require(&one, "host", run->host);
	if (*run->pid)
		narrowed_require(&one, "pid", run->pid);
	if (side_read(history->source, &one.query, side, err) < 0)
		return error_code(err->code);
	return work_count(history->source, &one.query, side, &side->work, err);
}

static enum kinship kinship_of(const struct run *later, const struct run *earlier)
{
	if (!text_equal(later->release, earlier->release))
		return KIN_RELEASE;
	return earlier->related ? KIN_PROCESS : KIN_RESTART;
}

static void observe_candidate(struct model *model, const struct candidate *candidate,
			      enum kinship kinship, struct variation *variation)
{
	const struct noise none = { .dispersion = 1, .habit.spread.degrees = 1 };
	const struct pair *pair = model->pair;
	const struct frame *frame = &pair->tree->frames.items[candidate->frame];
	struct measurement measured;
	struct observation seen;

	if (candidate->chosen || !model_measure(model, candidate, true, &measured))
		return;
	seen = test_run(pair, &measured, &none).seen;
	seen.kinship = kinship;
	seen.one_sided = pair_surely_one_sided(pair, &pair->function_total[candidate->frame]);
	variation_add(variation, variation_key(frame, candidate->subtree, candidate->by_all), seen);
}

static void observe(const struct pair *pair, enum kinship kinship, struct variation *variation)
{
	const struct side *base = &pair->sides[BASE], *target = &pair->sides[TARGET];
	AUTO(model) struct model model = {};

	model_build(&model, pair);
	model_set_stand_ins_aside(&model, NULL);
	vec_for_each(candidate, &model.candidates) {
		observe_candidate(&model, candidate, kinship, variation);
		candidate->by_all = !candidate->subtree;
		if (candidate->by_all)
			observe_candidate(&model, candidate, kinship, variation);
	}
	if (base->work > 0 && target->work > 0)
		variation_add(
			variation, VARIATION_OF_TOTAL,
			(struct observation){ .effect = log(target->total.weight / target->work *
							    base->work / base->total.weight),
					      .counting = 1 / base->total.samples +
							  1 / target->total.samples,
					      .kinship = kinship });
}

static int compare_runs(const struct history *history, struct variation *variation,
			struct error *err)
{
	AUTO(side) struct side later = {};

	for (size_t i = 0; history->runs.count > 1 && i < history->runs.count; i++) {
		const struct run *run = &history->runs.items[i];
		AUTO(pair) struct pair pair = { .sides[TARGET] = later };

		later = (struct side){};
		if (read_run(history, run, &pair.sides[BASE], err) < 0)
			return error_code(err->code);
		later = side_copy(&pair.sides[BASE]);
		if (pair.sides[BASE].total.weight <= 0 || pair.sides[TARGET].total.weight <= 0)
			continue;
		if (pair_join(&pair, history->query->budget, err) < 0)
			return error_code(err->code);
		pair_absorb_inlined(&pair);
		observe(&pair, kinship_of(run - 1, run), variation);
		variation->pairs += !run->related;
	}
	return 0;
}

static int last_seen_first(const void *left, const void *right)
{
	const struct source_release *a = left, *b = right;

	return COMPARE(b->last_seen, a->last_seen) ?: COMPARE(b->first_seen, a->first_seen);
}

int history_learn(struct source *source, const struct query *query, int64_t until,
		  struct variation *variation, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	const char *service = query_fixed_value(query, "service");
	struct history history = { .source = source, .query = query };
	int result = 0, left = MAX_RELEASES;

	if (!service || query->kind->level)
		return 0;
	if (source_list_releases(source, service, &releases, err) < 0)
		return error_code(err->code);
	vec_for_each(release, &releases.list)
		release->last_seen = MIN(release->last_seen, until);
	vec_sort(&releases.list, last_seen_first);
	for (size_t i = 0;
	     i < releases.list.count && left && !result && history.runs.count < MAX_RUNS; i++) {
		const struct source_release *release = &releases.list.items[i];
		struct window life = { release->first_seen, release->last_seen };

		left -= life.from < life.to;
		result = find_runs(&history, release->release, life, err);
	}
	if (!result && !releases.list.count)
		result = find_runs(&history, "", (struct window){ 0, until }, err);
	result = result ?: compare_runs(&history, variation, err);
	vec_free(&history.runs);
	return result;
}
