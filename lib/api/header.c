#include "api/header.h"

#include <inttypes.h>

#include "base/units.h"
#include "languages/layer.h"
#include "tiers/coverage.h"

#define SEPARATOR " · "

/* A window with room for fewer of a thread's samples than this is rough. */
#define FEW_PERIODS 10
/* In a window of fewer buckets than this, it matters that their sums are spread. */
#define FEW_BUCKETS 3

void jw_time_or_null(struct json_writer *json, const char *key, int64_t time)
{
	if (time)
		jw_time(json, key, time);
	else
		jw_string(json, key, NULL);
}

void jw_labels(struct json_writer *json, const char *key, const struct labels *labels)
{
	jw_object(json, key);
	vec_for_each(pair, &labels->pairs)
		jw_string(json, pair->name, pair->value);
	jw_end_object(json);
}

void jw_cut_stack(struct json_writer *json, const char *key, const struct profile *profile,
		  uint32_t node, const struct frame_filter *filter)
{
	const struct frame *frames = profile->frames.items;
	AUTO_FREE uint32_t *ends =
		filter->own_code && node ? profile_answerers(profile, NULL) : NULL;
	AUTO_FREE id_vec stack = {};
	bool interpreted = false;

	profile_stack(profile, ends ? ends[node] : node, &stack);
	vec_for_each(frame, &stack)
		interpreted |= filter->hide_interpreter && frame_is_interpreted(&frames[*frame]);
	jw_array(json, key);
	vec_for_each(frame, &stack)
		if (!interpreted || !frame_is_under_language(&frames[*frame]))
			jw_string(json, NULL, frames[*frame].name);
	jw_end_array(json);
}

void jw_stack(struct json_writer *json, const char *key, const struct profile *profile,
	      uint32_t node)
{
	jw_cut_stack(json, key, profile, node, &(struct frame_filter){});
}

void jw_kind_traits(struct json_writer *json, const struct kind *kind)
{
	jw_string(json, "aggregation", kind_aggregation(kind));
	jw_string(json, "title", kind->title);
	jw_string(json, "rate", kind->rate);
	jw_bool(json, "waits", kind_has_waits(kind));
}

static bool is_spread(const struct query *query, const struct source_coverage *coverage)
{
	return coverage->step && !coverage->coarse && query->kind && !query->kind->level &&
	       !kind_is_timed(query->kind);
}

/* Why the window's figures may be far from what happened in it. Adds nothing if they are not. */
static void describe_blur(const struct query *query, const struct source_coverage *coverage,
			  struct buf *out)
{
	int64_t length = query->window.to - query->window.from;

	if (is_spread(query, coverage) && length < FEW_BUCKETS * coverage->cut_step)
		buf_printf(out,
			   "This kind is summed over each %s and spread evenly, so these figures "
			   "are averages, not what happened in this window.",
			   format_duration((double)coverage->cut_step).text);
	else if (query->kind && kind_is_timed(query->kind) && !coverage->coarse &&
		 length < FEW_PERIODS * coverage->period)
		buf_printf(out,
			   "One sample stands for up to %s here, so a window this short may miss "
			   "much, or have too much.",
			   format_duration((double)coverage->period).text);
}

static void write_coverage(const struct query *query, const struct source_coverage *coverage,
			   struct json_writer *json)
{
	AUTO(buf) struct buf blur = {};

	describe_blur(query, coverage, &blur);
	jw_object(json, "coverage");
	jw_time(json, "requested_from", query->window.from);
	jw_time(json, "requested_to", query->window.to);
	jw_number(json, "step", to_seconds(coverage->step));
	jw_number(json, "covered_seconds", to_seconds(coverage->covered));
	jw_array(json, "gaps");
	vec_for_each(gap, &coverage->gaps) {
		jw_object(json, NULL);
		jw_time(json, "from", gap->from);
		jw_time(json, "to", gap->to);
		jw_end_object(json);
	}
	jw_end_array(json);
	jw_object(json, "lost");
	vec_for_each(loss, &coverage->losses)
		jw_int(json, loss->cause, (int64_t)loss->count);
	jw_end_object(json);
	jw_number(json, "paused_seconds", to_seconds(coverage->paused));
	jw_time_or_null(json, "evicted_until", coverage->evicted_until);
	jw_bool(json, "fine", coverage->step && !coverage->coarse && !is_spread(query, coverage));
	jw_bool(json, "spread", is_spread(query, coverage));
	jw_string(json, "blur", blur.size ? buf_text(&blur) : NULL);
	jw_bool(json, "thinned", coverage->thinned);
	jw_array(json, "folded");
	vec_for_each(name, &coverage->folded)
		jw_string(json, NULL, *name);
	jw_end_array(json);
	jw_array(json, "folded_in_use");
	vec_for_each(name, &coverage->folded)
		if (query_uses_label(query, *name))
			jw_string(json, NULL, *name);
	jw_end_array(json);
	jw_int(json, "wrong_clocks", (int64_t)coverage->wrong_clocks);
	jw_time_or_null(json, "oldest", coverage->oldest);
	jw_time_or_null(json, "newest", coverage->newest);
	jw_end_object(json);
}

void header_write_window(int64_t now, const struct query *query,
			 const struct source_coverage *coverage, struct json_writer *json)
{
	jw_time(json, "now", now);
	jw_time_or_null(json, "from", coverage->range.from);
	jw_time_or_null(json, "to", coverage->range.to);
	if (query)
		write_coverage(query, coverage, json);
}

void header_write(const struct reply_header *header, struct json_writer *json)
{
	const struct query_extent *extent = header->extent;

	jw_string(json, "kind", header->kind ? header->kind->name : NULL);
	jw_string(json, "unit", header->unit);
	if (header->kind)
		jw_kind_traits(json, header->kind);
	header_write_window(header->now, header->query, &extent->coverage, json);
	jw_number(json, "total", extent->total.weight);
	jw_int(json, "samples", (int64_t)extent->total.samples);
	if (header->kind && header_has_events(header)) {
		jw_string(json, "event", header->kind->event);
		jw_number(json, "events",
			  (header->events ? &header->events->counted.extent : extent)->events);
	}
	jw_number(json, "idle_hidden", extent->idle_hidden);
	if (extent->interpreted)
		jw_bool(json, "interpreted", true);
	if (header->whole_run)
		jw_bool(json, "whole_run", true);
}

/* Only the gaps within the range that is stated: the rest of the window is not claimed. */
static void describe_gaps(const struct source_coverage *coverage, struct buf *out)
{
	int64_t missing = 0;
	size_t count = 0;

	vec_for_each(gap, &coverage->gaps) {
		int64_t length =
			MIN(gap->to, coverage->range.to) - MAX(gap->from, coverage->range.from);

		missing += MAX(length, 0);
		count += length > 0;
	}
	if (count && coverage->covered)
		buf_printf(out, SEPARATOR "not collecting for %s (%zu gap%s)",
			   format_duration((double)missing).text, count, count == 1 ? "" : "s");
}

void header_describe(const struct reply_header *header, struct buf *out)
{
	const struct query_extent *extent = header->extent;
	const struct source_coverage *coverage = &extent->coverage;
	int64_t unit =
		coverage->range.to - coverage->range.from < 10 * SECOND && !coverage->coarse ?
			MILLISECOND :
			SECOND;
	AUTO(buf) struct buf blur = {};
	uint64_t lost = 0;

	if (!header->query)
		return;
	buf_printf(out, "%s to %s", format_time(time_floor(coverage->range.from, unit)).text,
		   format_time(time_floor(coverage->range.to, unit)).text);
	if (extent->total.weight == 0 && coverage->oldest)
		buf_printf(out, SEPARATOR "nothing matches; the store holds %s to %s",
			   format_time(coverage->oldest).text, format_time(coverage->newest).text);
	describe_gaps(coverage, out);
	describe_blur(header->query, coverage, &blur);
	if (blur.size)
		buf_printf(out, SEPARATOR "%s", buf_text(&blur));
	if (coverage->evicted_until)
		buf_printf(out, SEPARATOR "the size cap evicted data up to %s",
			   format_time(time_floor(coverage->evicted_until, SECOND)).text);
	if (coverage->paused)
		buf_printf(out, SEPARATOR "paused for %s, over which samples are spread evenly",
			   format_duration((double)coverage->paused).text);
	vec_for_each(loss, &coverage->losses)
		lost += loss->count;
	if (lost)
		buf_printf(out, SEPARATOR "%" PRIu64 " sample%s lost", lost, lost == 1 ? "" : "s");
	if (coverage->thinned)
		buf_add_text(out, SEPARATOR "thinned: narrow frames are estimates");
	vec_for_each(name, &coverage->folded)
		if (query_uses_label(header->query, *name))
			buf_printf(out, SEPARATOR "some values of %s are folded into " LABEL_FOLDED,
				   *name);
	if (coverage->wrong_clocks)
		buf_printf(out, SEPARATOR "wrong clock on %" PRIu64 " host%s",
			   coverage->wrong_clocks, coverage->wrong_clocks == 1 ? "" : "s");
	if (extent->idle_hidden > 0)
		buf_printf(out, SEPARATOR "%s of idle time left out",
			   format_duration(extent->idle_hidden).text);
}
