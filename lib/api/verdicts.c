#include "api/verdicts.h"

#include <jansson.h>

#include "api/code_settings.h"
#include "api/diff_reply.h"
#include "base/text.h"
#include "diff/releases.h"
#include "diff/stored.h"
#include "store/releases.h"

/* A release is looked at again as its data grows, and each look is a chance for a false alarm. */
#define FALSE_ALARMS_A_LOOK 0.003
#define GROWTH_A_LOOK	    1.5

#define MIN_SAMPLES 300
#define MIN_WINDOWS 8
/* A conclusive verdict on this much of a release is not looked at again. */
#define FINAL_WINDOW HOUR
/* A release that has been unseen for this long has ended, or came from imports. */
#define QUIET_TIME (5 * MINUTE)

struct judge {
	const struct api *api;
	int64_t warmup, now;
	const struct budget *budget;
	struct source_releases releases;
	struct stored_verdicts verdicts;
};

static void judge_free(struct judge *judge)
{
	source_releases_free(&judge->releases);
	stored_verdicts_free(&judge->verdicts);
}
DEFINE_AUTO_VALUE(judge, judge_free);

static const struct stored_verdict *find_verdict(const struct judge *judge,
						 const struct source_release *release)
{
	vec_for_each(verdict, &judge->verdicts.list)
		if (text_equal(verdict->service, release->service) &&
		    text_equal(verdict->release, release->release))
			return verdict;
	return NULL;
}

static bool has_ended(const struct judge *judge, const struct source_release *release)
{
	return release->last_seen < judge->now - QUIET_TIME;
}

static bool has_grown(const struct judge *judge, const struct source_release *release,
		      const json_t *seen)
{
	return (double)release->cpu.samples >
	       json_number_value(seen) * (has_ended(judge, release) ? 1 : GROWTH_A_LOOK);
}

static int64_t time_in(const json_t *report, const char *name)
{
	return (int64_t)(json_number_value(json_object_get(report, name)) * (double)SECOND);
}

/* The samples of a release that is back are mostly from before, so it grows by its time. */
static bool has_run_on(const struct spell *spell, const json_t *report)
{
	struct window life = spell->life;

	return life.from > spell->release->first_seen &&
	       (double)(life.to - life.from) >
		       GROWTH_A_LOOK * (double)(time_in(report, "compared_at") - life.from);
}

static bool is_due(const struct judge *judge, const struct spell spells[SIDES])
{
	const struct source_release *base = spells[BASE].release, *target = spells[TARGET].release;
	const struct stored_verdict *verdict = find_verdict(judge, target);
	struct window window = spell_window(&spells[TARGET], judge->warmup);
	json_auto_t *report = NULL;

	if (window.from >= window.to || MIN(base->cpu.samples, target->cpu.samples) < MIN_SAMPLES)
		return false;
	if (!verdict)
		return true;
	report = json_loads(verdict->report, 0, NULL);
	if (time_in(report, "to") <= spells[TARGET].life.from)
		return true;
	return !json_is_true(json_object_get(report, "final")) &&
	       (has_grown(judge, target, json_object_get(report, "release_samples")) ||
		has_grown(judge, base, json_object_get(report, "base_samples")) ||
		has_run_on(&spells[TARGET], report));
}

static int read_release(const struct judge *judge, const struct source_release *release,
			struct window window, struct query *query, struct side *side,
			struct error *err)
{
	*query = (struct query){ .kind = KIND_CPU,
				 .window = window,
				 .filter.hide_interpreter = true,
				 .budget = judge->budget };
	release_select(release, &query->selector);
	if (judge->api->code &&
	    code_settings_give_rules(judge->api->code, &query->filter.rules, err) < 0)
		return error_code(err->code);
	return side_read(judge->api->source, query, side, err);
}

static int keep(const struct judge *judge, const struct spell spells[SIDES],
		const struct diff *diff, struct error *err)
{
	const struct source_release *base = spells[BASE].release, *target = spells[TARGET].release;
	struct window life = spell_window(&spells[TARGET], judge->warmup);
	AUTO(buf) struct buf report = {};
	struct json_writer json = { .out = &report };

	jw_object(&json, NULL);
	diff_write_verdict(diff, &json);
	jw_string(&json, "base", base->release);
	jw_time(&json, "compared_at", judge->now);
	jw_time(&json, "from", diff->pair.sides[TARGET].span.from);
	jw_time(&json, "to", diff->pair.sides[TARGET].span.to);
	jw_time(&json, "base_from", diff->pair.sides[BASE].span.from);
	jw_time(&json, "base_to", diff->pair.sides[BASE].span.to);
	jw_int(&json, "base_samples", (int64_t)base->cpu.samples);
	jw_int(&json, "release_samples", (int64_t)target->cpu.samples);
	jw_bool(&json, "final",
		life.to - life.from >= (diff->verdict == VERDICT_INCONCLUSIVE ? RELEASE_MAX_WINDOW :
										FINAL_WINDOW));
	jw_end_object(&json);
	return store_put_verdict(judge->api->store,
				 &(struct stored_verdict){ target->service, target->release,
							   base->release,
							   verdict_name(diff->verdict),
							   buf_text(&report), judge->now },
				 err);
}

static int compare(const struct judge *judge, const struct spell spells[SIDES], struct error *err)
{
	const struct source_release *base = spells[BASE].release, *target = spells[TARGET].release;
	AUTO(diff) struct diff diff = { .false_alarms = FALSE_ALARMS_A_LOOK, .unasked = true };
	AUTO(queries) struct queries queries = {};
	struct side *sides = diff.pair.sides;
	struct window windows[SIDES] = { [TARGET] = spell_window(&spells[TARGET], judge->warmup) };
	int64_t length = MIN(windows[TARGET].to - windows[TARGET].from, RELEASE_MAX_WINDOW);

	windows[TARGET].to = windows[TARGET].from + length;
	release_match_windows(&spells[BASE], judge->warmup, MAX(length, FINAL_WINDOW), windows);
	if (read_release(judge, target, windows[TARGET], &queries.of[TARGET], &sides[TARGET], err) <
	    0)
		return error_code(err->code);
	/* An alert should not fire on the weaker test while more windows are on their way. */
	if (sides[TARGET].parts[CUT_TIME] < MIN_WINDOWS && !has_ended(judge, target) &&
	    length < FINAL_WINDOW)
		return 0;
	if (read_release(judge, base, windows[BASE], &queries.of[BASE], &sides[BASE], err) < 0 ||
	    diff_run_stored(&diff, judge->api->source, queries.of, err) < 0)
		return error_code(err->code);
	return keep(judge, spells, &diff, err);
}

static int judge_release(const struct judge *judge, const struct source_release *target,
			 struct error *err)
{
	struct release_history history = { judge->api->source, &judge->releases, judge->budget };
	struct spell spells[SIDES] = { [TARGET].release = target };

	if (release_find_spells(&history, spells, err) < 0)
		return error_code(err->code);
	return spells[BASE].release && is_due(judge, spells) ? compare(judge, spells, err) : 0;
}

int releases_judge(const struct api *api, int64_t warmup, int64_t now, const struct budget *budget,
		   struct error *err)
{
	AUTO(judge) struct judge judge = { api, warmup, now, budget, {}, {} };
	struct error failure;
	int result = 0;

	if (!api->store)
		return 0;
	if (source_list_releases(api->source, NULL, &judge.releases, err) < 0 ||
	    store_list_verdicts(api->store, NULL, &judge.verdicts, err) < 0)
		return error_code(err->code);
	/* Newest first, and one that fails does not hold up the rest. */
	for (size_t i = judge.releases.list.count;
	     i-- > 0 && budget_check(budget, 0, &failure) == 0;) {
		const struct source_release *target = &judge.releases.list.items[i];

		if (judge_release(&judge, target, &failure) < 0 && !result) {
			*err = failure;
			result = error_wrap(err, "cannot compare %s of %s", target->release,
					    target->service);
		}
	}
	return result;
}
