#include "api/diff_reply.h"

#include <math.h>

#include "api/memory.h"
#include "api/params.h"
#include "base/text.h"
#include "diff/words.h"
#include "report/markdown.h"

enum { AS_JSON, AS_SVG, AS_FOLDED, AS_MARKDOWN };

/* A fraction, or a percentage with its sign. */
static int read_limit(const char *text, double *limit, struct error *err)
{
	bool percent = text_ends_with(text, "%");
	AUTO_FREE char *number = xstrndup(text, strlen(text) - percent);

	if (parse_number(number, limit, err) < 0) {
		error_prefix(err, "bad 'fail_over'");
		return error_hint(err, "give a fraction such as 0.05");
	}
	*limit /= percent ? 100 : 1;
	return 0;
}

int diff_read_format(const struct api_request *request, struct diff_format *format,
		     struct error *err)
{
	static const char *const names[] = { "json", "svg", "folded", "markdown", NULL };
	const char *limit = api_param(request, "fail_over");

	format->view = -1;
	format->limit = NAN;
	if (api_param_choice(request, "format", names, &format->format, err) < 0 ||
	    api_param_choice(request, "view", diff_view_names, &format->view, err) < 0 ||
	    params_read_write_options(request, &format->options, NULL, err) < 0)
		return -EINVAL;
	return limit ? read_limit(limit, &format->limit, err) : 0;
}

/* Estimates have no use for fifteen digits. */
static void write_estimate(struct json_writer *json, const char *key, double value)
{
	jw_number(json, key, round(value * 1e6) / 1e6);
}

/* Calls are counted, and a way to wait uses no core. */
static void write_costs(const struct diff *diff, const struct cause *cause,
			struct json_writer *json)
{
	static const char *const keys[SIDES][3] = {
		{ "base", "base_cores", "base_per_request" },
		{ "target", "target_cores", "target_per_request" },
	};
	bool waiting = cause->measure != MEASURE_WEIGHT;

	for (int side = 0; side < SIDES; side++) {
		const struct amount *own = &cause->amount.of[side];
		double amount = cause->measure == MEASURE_CALLS ? own->samples : own->weight;

		jw_number(json, keys[side][0], amount);
		write_estimate(json, keys[side][1], waiting ? NAN : diff_cores(diff, side, amount));
		write_estimate(json, keys[side][2],
			       diff_knows_work(diff) ? amount / diff->pair.sides[side].work : NAN);
	}
	write_estimate(json, "cost", cause->cost);
	write_estimate(json, "cost_cores", waiting ? NAN : diff_cores(diff, TARGET, cause->cost));
}

static void write_cause(const struct diff *diff, const struct cause *cause,
			struct json_writer *json)
{
	static const char *const statuses[] = { "changed", "new", "vanished" };
	static const char *const measures[] = { "weight", "calls", "lock_time" };

	jw_object(json, NULL);
	jw_string(json, "function", cause_name(diff, cause));
	jw_string(json, "direction", cause->cost > 0 ? "regressed" : "improved");
	write_estimate(json, "change", cause->change);
	write_estimate(json, "low", cause->low);
	write_estimate(json, "high", cause->high);
	jw_string(json, "scope", cause->subtree ? "subtree" : "self");
	jw_string(json, "status", statuses[cause->status]);
	jw_string(json, "measure", measures[cause->measure]);
	jw_string(json, "own_function", cause->owner ? cause->owner->name : NULL);
	jw_string(json, "file",
		  cause->owner && cause->owner->file ? frame_path(cause->owner) : NULL);
	jw_number(json, "line", cause->line ?: NAN);
	jw_string(json, "peer", *cause->peer ? cause->peer : NULL);
	write_costs(diff, cause, json);
	jw_stack(json, "path", diff->pair.tree, cause->node);
	jw_end_object(json);
}

static void write_causes(const struct diff *diff, const char *key, const cause_vec *causes,
			 struct json_writer *json)
{
	jw_array(json, key);
	vec_for_each(cause, causes)
		write_cause(diff, cause, json);
	jw_end_array(json);
}

void diff_write_verdict(const struct diff *diff, struct json_writer *json)
{
	jw_string(json, "verdict", verdict_name(diff->verdict));
	jw_string(json, "summary", diff->summary);
	jw_string(json, "method", diff->by_windows ? "windows" : "counting");
	jw_bool(json, "concurrent", diff->concurrent);
	write_estimate(json, "load_ratio", diff->load_ratio);
	write_estimate(json, "total_change", diff->total.change);
	write_estimate(json, "detectable", diff->detectable);
	write_estimate(json, "detectable_typical", diff->detectable_typical);
	jw_number(json, "seconds_until_10_percent", ceil(diff->seconds_until_reach));
	jw_string(json, "requests",
		  diff->counted		? "counted" :
		  diff_knows_work(diff) ? "given" :
					  NULL);
	write_estimate(json, "drift", diff->drift);
	jw_int(json, "earlier_pairs", diff->variation.pairs);
	jw_number(json, "needed", diff->needed);
	write_causes(diff, "findings", &diff->findings, json);
	write_causes(diff, "shifts", &diff->shifts, json);
	jw_memory_comparison(json, "memory", &diff->memory);
	jw_array(json, "warnings");
	vec_for_each(warning, &diff->warnings)
		jw_string(json, NULL, *warning);
	jw_end_array(json);
}

static void write_gate(const struct regression_gate *gate, struct json_writer *json)
{
	if (!gate) {
		jw_string(json, "gate", NULL);
		return;
	}
	jw_object(json, "gate");
	jw_number(json, "limit", gate->limit);
	jw_string(json, "result", gate_result_name(gate->result));
	jw_string(json, "reason", gate->reason);
	jw_end_object(json);
}

static void write_sides(const struct diff *diff, const struct reply_header headers[SIDES],
			struct json_writer *json)
{
	for (int i = 0; i < SIDES; i++) {
		const struct side *side = &diff->pair.sides[i];

		jw_object(json, i == BASE ? "base" : "target");
		header_write(&headers[i], json);
		jw_string(json, "selector", side->name);
		write_estimate(json, "cores", diff_cores(diff, i, side->total.weight));
		jw_number(json, "seconds", side->duration ? to_seconds(side->duration) : NAN);
		jw_number(json, "work", side->work ?: NAN);
		jw_int(json, "windows", side->parts[CUT_TIME]);
		jw_int(json, "host_groups", side->parts[CUT_HOST]);
		jw_end_object(json);
	}
}

static void write_picture(const struct diff *diff, const struct reply_header headers[SIDES],
			  enum diff_view view, struct write_options options, struct buf *out)
{
	AUTO_FREE char *title = xasprintf("Comparison: %s", verdict_name(diff->verdict));
	AUTO(buf) struct buf subtitle = {};

	for (int i = 0; i < SIDES; i++) {
		const char *name = diff->pair.sides[i].name;

		buf_add_text(&subtitle, i == BASE ? "base " : "\ntarget ");
		if (!text_equal(name, "{}"))
			buf_printf(&subtitle, "%s ", name);
		header_describe(&headers[i], &subtitle);
	}
	buf_add_char(&subtitle, '\n');
	text_add_printable(&subtitle, diff->summary);
	options.title = options.title ?: title;
	options.subtitle = buf_text(&subtitle);
	graph_write_svg(diff, view, &options, out);
}

static int choose_view(const struct diff *diff, int asked, enum diff_view *view, struct error *err)
{
	if (asked == VIEW_REQUEST && !diff_knows_work(diff)) {
		error_fill(err, -EINVAL,
			   "bad 'view': the cost for each request needs request counts");
		return error_hint(err, "give base_work and target_work, or use view=load");
	}
	*view = asked >= 0 ? asked : diff_knows_work(diff) ? VIEW_REQUEST : VIEW_LOAD;
	return 0;
}

int diff_write_reply(const struct diff *diff, const struct reply_header headers[SIDES],
		     const struct diff_format *format, struct api_reply *reply, struct error *err)
{
	struct regression_gate judged =
		isnan(format->limit) ? (struct regression_gate){} : diff_gate(diff, format->limit);
	const struct regression_gate *gate = isnan(format->limit) ? NULL : &judged;
	enum diff_view view = VIEW_LOAD;
	struct json_writer json;

	if (choose_view(diff, format->view, &view, err) < 0)
		return -EINVAL;
	switch (format->format) {
	case AS_SVG:
		reply->content_type = "image/svg+xml";
		write_picture(diff, headers, view, format->options, &reply->body);
		return 0;
	case AS_FOLDED:
		reply->content_type = "text/plain; charset=utf-8";
		return graph_write_folded(diff, format->view < 0 ? 1 : graph_scale(diff, view),
					  &format->options, &reply->body, err);
	case AS_MARKDOWN:
		reply->content_type = "text/markdown; charset=utf-8";
		markdown_write(diff, gate, &reply->body);
		return 0;
	default:
		json = api_begin_json(reply);
		diff_write_verdict(diff, &json);
		write_gate(gate, &json);
		write_sides(diff, headers, &json);
		graph_write_json(diff, view, &format->options, &json);
		return api_end_json(&json);
	}
}
