#include "diff/words.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "diff/causes.h"
#include "formats/format.h"

#define NOTABLE_LOAD 0.05
#define GOOD_WINDOWS 8
#define NAMES_LISTED 5

static struct short_text percent(const char *sign, double fraction)
{
	double size = 100 * fabs(fraction);
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.*f%%", sign,
		 size >= 9.95 || size == 0 ? 0 :
		 size >= 0.1		   ? 1 :
					     2,
		 fmin(size, 1e15));
	return text;
}

struct short_text words_percent(double fraction)
{
	return percent("", fraction);
}

struct short_text words_change(double change)
{
	return percent(change < 0 ? "-" : "+", change);
}

struct short_text words_weight(const struct diff *diff, double weight)
{
	const char *unit = diff->pair.tree->unit;
	struct short_text text;

	if (unit_nanoseconds(unit))
		return format_duration(weight * (double)unit_nanoseconds(unit));
	if (text_equal(unit, UNIT_BYTES) && weight >= 0 && weight < 0x1p63)
		return format_size((uint64_t)weight);
	snprintf(text.text, sizeof(text.text), "%.*g %.15s", weight < 100 ? 3 : 15,
		 weight < 100 ? weight : round(weight),
		 text_equal(unit, UNIT_COUNT) ? "samples" : unit);
	return text;
}

static void add_waiting(const struct diff *diff, const struct cause *cause, struct buf *out)
{
	const double *each = cause->per_request;

	if (cause->measure == MEASURE_CALLS)
		buf_printf(out, "Each request makes %.3g call%s to %s, and made %.3g", each[TARGET],
			   fabs(each[TARGET] - 1) < 0.005 ? "" : "s", cause->peer, each[BASE]);
	else
		buf_printf(out, "Each request waits %s for locks, and waited %s",
			   format_duration(each[TARGET]).text, format_duration(each[BASE]).text);
	if (cause->waiter != PROFILE_NONE)
		buf_printf(out, "; the difference is mostly in %.200s", cause_name(diff, cause));
}

void words_add_place(const struct diff *diff, const struct cause *cause, struct buf *out)
{
	if (cause->owner && !text_equal(cause->owner->name, cause_name(diff, cause)))
		buf_printf(out, ", under %.200s", cause->owner->name);
	if (cause->owner && cause->line)
		buf_printf(out, ", at %.100s:%u", path_base(cause->owner->file), cause->line);
}

static const char *name_of_the_rest(const struct diff *diff)
{
	return diff->findings.count > 1 + diff->waiting.count ? "All other code" : "All the code";
}

void words_add_cause(const struct diff *diff, const struct cause *cause, struct buf *out)
{
	int side = cause->status == CAUSE_NEW ? TARGET : BASE;
	double share = cause->amount.of[side].weight / diff->pair.sides[side].total.weight;
	const char *name = cause_name(diff, cause);

	if (cause->measure != MEASURE_WEIGHT) {
		add_waiting(diff, cause, out);
		return;
	}
	if (cause->status == CAUSE_NEW) {
		buf_printf(out, "%.200s is new, with %s of the total", name,
			   words_percent(share).text);
		words_add_place(diff, cause, out);
		return;
	}
	if (cause->status == CAUSE_VANISHED) {
		buf_printf(out, "%.200s is gone, and had %s of the total", name,
			   words_percent(share).text);
		return;
	}
	buf_printf(out, "%.200s%s costs %s %s%s (%s to %s)",
		   cause->frame == PROFILE_NONE ? name_of_the_rest(diff) : name,
		   cause->subtree && cause->frame != PROFILE_NONE ? ", with what it calls," : "",
		   words_percent(cause->change).text, cause->change > 0 ? "more" : "less",
		   diff->counted ? " for each request" : "", words_change(cause->low).text,
		   words_change(cause->high).text);
	words_add_place(diff, cause, out);
}

static void summarize_findings(const struct diff *diff, struct buf *out)
{
	size_t worse = 0, better;

	vec_for_each(finding, &diff->findings)
		worse += finding->cost > 0;
	better = diff->findings.count - worse;
	words_add_cause(diff, &diff->findings.items[0], out);
	buf_add_char(out, '.');
	if (diff->findings.count > 1)
		buf_printf(out, " In all, %zu regressed and %zu improved.", worse, better);
}

static void add_time_to_reach(const struct diff *diff, struct buf *out)
{
	if (diff->seconds_until_reach >= 1)
		buf_printf(out, " In about %s more, %s would show.",
			   format_duration(diff->seconds_until_reach * (double)SECOND).text,
			   words_percent(DIFF_REACH).text);
}

static void add_reach(const struct diff *diff, struct buf *out)
{
	if (!isfinite(diff->detectable))
		return;
	buf_printf(out, " A change of %s in the best-measured function would show",
		   words_percent(diff->detectable).text);
	if (diff->detectable_typical > 1.2 * diff->detectable)
		buf_printf(out, ", and %s in a typical one",
			   words_percent(diff->detectable_typical).text);
	buf_add_text(out, "; a smaller one may be there.");
	add_time_to_reach(diff, out);
}

static void summarize_emptiness(const struct diff *diff, struct buf *out)
{
	const struct side *sides = diff->pair.sides;
	bool empty[SIDES] = { sides[BASE].total.weight <= 0, sides[TARGET].total.weight <= 0 };

	if (empty[BASE] && empty[TARGET])
		buf_add_text(out, "Nothing to compare: neither side has samples.");
	else
		buf_printf(out, "Nothing to compare: the %s, %.200s, has no samples.",
			   empty[BASE] ? "base" : "target", sides[empty[TARGET]].name);
}

static void summarize_rise(const struct diff *diff, struct buf *out)
{
	if (diff_knows_work(diff))
		buf_printf(
			out,
			"Each request costs %s more, and no function stands out. Two runs of the "
			"same code can differ that much.",
			words_percent(diff->total.change).text);
	else
		buf_printf(out,
			   "This release costs %s more, and no function stands out. It has no "
			   "count of "
			   "requests to tell whether it is slower or only busier.",
			   words_percent(diff->total.change).text);
}

#define OVERLAP_WARNING "The two sides have samples in common, which hides any difference."

static void summarize_silence(const struct diff *diff, struct buf *out)
{
	const struct side *sides = diff->pair.sides;

	switch (diff->doubt) {
	case DOUBT_EMPTY:
		summarize_emptiness(diff, out);
		return;
	case DOUBT_OVERLAP:
		buf_add_text(out, OVERLAP_WARNING
			     " Choose two releases, or windows that do not overlap.");
		return;
	case DOUBT_OTHER_PROGRAM:
		buf_add_text(out, "These releases have little code in common, and seem to be two "
				  "programs under one name.");
		return;
	case DOUBT_NO_PEERS:
		buf_add_text(out,
			     "The sides have too little code in common to tell its cost from the "
			     "load. Request counts would settle it.");
		return;
	case DOUBT_LITTLE_DATA:
		buf_printf(out,
			   "Too little data to say: %.0f and %.0f samples. About %.0f times as "
			   "much is needed.",
			   sides[BASE].total.samples, sides[TARGET].total.samples, diff->needed);
		break;
	case DOUBT_DEARER:
		summarize_rise(diff, out);
		break;
	case DOUBT_NONE:
		buf_add_text(out, diff->shifts.count ? "No change is surely the code's." :
						       "No function changed beyond noise.");
	}
	add_reach(diff, out);
}

static bool load_moved(const struct diff *diff)
{
	return fabs(log(diff->load_ratio)) > fmax(NOTABLE_LOAD, 2 * diff->total.error);
}

static void summarize(struct diff *diff)
{
	AUTO(buf) struct buf out = {};

	if (diff->verdict == VERDICT_CHANGED)
		summarize_findings(diff, &out);
	else
		summarize_silence(diff, &out);
	if (diff->shifts.count)
		buf_printf(&out,
			   " %.200s%s shifted, which may be only noise or a new mix of requests.",
			   cause_name(diff, diff->shifts.items),
			   diff->shifts.count == 1 ? "" : " and others");
	if (load_moved(diff) && (diff_knows_work(diff) || diff->doubt != DOUBT_DEARER))
		buf_printf(&out, " The load is %.3g times the base's.", diff->load_ratio);
	diff->summary = buf_take(&out);
}

static void warn(struct diff *diff, const char *text)
{
	vec_push(&diff->warnings, xstrdup(text));
}

static void warn_of_frames(struct diff *diff, const char *opening, const id_vec *frames)
{
	AUTO(buf) struct buf out = {};

	if (!frames->count)
		return;
	buf_add_text(&out, opening);
	for (size_t i = 0; i < MIN(frames->count, NAMES_LISTED); i++)
		buf_printf(&out, "%s%.80s", i ? ", " : ": ",
			   diff->pair.tree->frames.items[frames->items[i]].name);
	if (frames->count > NAMES_LISTED)
		buf_printf(&out, " and %zu more", frames->count - NAMES_LISTED);
	buf_add_char(&out, '.');
	warn(diff, buf_text(&out));
}

static void warn_of_method(struct diff *diff)
{
	const struct side *sides = diff->pair.sides;
	uint32_t fewest = MAX_PARTS;

	for (int side = 0; side < SIDES; side++)
		fewest = MIN(fewest, MAX(sides[side].parts[CUT_TIME], sides[side].parts[CUT_HOST]));
	if (!diff->by_windows)
		warn(diff,
		     "There are no windows to measure noise between, so this uses counting error. "
		     "That is the weaker test: it can take ordinary variation between runs for a "
		     "change.");
	else if (fewest < GOOD_WINDOWS)
		vec_push(&diff->warnings,
			 xasprintf("Noise was measured between only %u windows on one side; "
				   "%d or more make the test dependable.",
				   fewest, GOOD_WINDOWS));
	if (sides[TARGET].extent.coverage.wrong_clocks)
		warn(diff,
		     "Some hosts have a wrong clock, so their samples may be missing or on the "
		     "wrong side. The list of hosts says which.");
	if (sides[BASE].extent.coverage.thinned || sides[TARGET].extent.coverage.thinned)
		warn(diff, "Some of this data was thinned when it was rolled up, so small "
			   "functions are estimates.");
}

void words_explain(struct diff *diff)
{
	summarize(diff);
	if (isnan(diff->load_ratio))
		return;
	warn_of_method(diff);
	if (diff->overlapping && diff->doubt != DOUBT_OVERLAP)
		warn(diff, OVERLAP_WARNING);
	if (diff->findings.count && fabs(diff->drift) >= NOTABLE_LOAD)
		vec_push(
			&diff->warnings,
			xasprintf("The other code also costs %s %s for each request. Runs can "
				  "differ that much by themselves, and the intervals allow for it.",
				  words_percent(diff->drift).text,
				  diff->drift > 0 ? "more" : "less"));
	if (!diff_knows_work(diff) && load_moved(diff))
		warn(diff, "A change in the speed of all the code, or of a function with most of "
			   "the weight, "
			   "looks like a change in load. Request counts (base_work and "
			   "target_work) tell them apart.");
	if (diff->findings.count + diff->shifts.count >= MAX_CAUSES)
		warn(diff,
		     "The sides differ in so many places that only the strongest are listed.");
	warn_of_frames(
		diff,
		"Counted as part of their callers, since one side has them inlined or renamed",
		&diff->pair.absorbed);
	warn_of_frames(diff, "Functions with no names moved, and are compared by module",
		       &diff->pair.pooled);
}
