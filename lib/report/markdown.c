#include "report/markdown.h"

#include <math.h>

#include "base/text.h"
#include "diff/words.h"

static void add_escaped(struct buf *out, const char *text)
{
	AUTO(buf) struct buf printable = {};

	text_add_printable(&printable, text);
	for (const char *at = buf_text(&printable); *at; at++) {
		/* An underscore within a word is no emphasis, and names are full of them. */
		bool inner = *at == '_' && at > printable.data && at[-1] != ' ' && at[-1] != '_';

		if (*at == '<' || *at == '&')
			buf_add_text(out, *at == '<' ? "&lt;" : "&amp;");
		else
			buf_printf(out, "%s%c", !inner && strchr("\\`*_[]|~#@$", *at) ? "\\" : "",
				   *at);
	}
}

/* A code span in a table's cell. */
static void add_code(struct buf *out, const char *text)
{
	AUTO(buf) struct buf printable = {};

	text_add_printable(&printable, text);
	buf_add_char(out, '`');
	for (const char *at = buf_text(&printable); *at; at++)
		buf_printf(out, "%s%c", *at == '|' ? "\\" : "", *at == '`' ? '\'' : *at);
	buf_add_char(out, '`');
}

static void add_amount(const struct diff *diff, int side, double weight, struct buf *out)
{
	double cores = diff_cores(diff, side, weight);

	if (isnan(cores))
		add_escaped(out, words_weight(diff, weight).text);
	else
		buf_printf(out, "%.3g %s", cores, diff->pair.sides[side].kind->rate);
	buf_add_text(out, " |");
}

static void add_scope(const struct diff *diff, const struct cause *cause, struct buf *out)
{
	AUTO(buf) struct buf scope = {};

	if (cause->measure == MEASURE_CALLS)
		buf_printf(&scope, "calls to %s", cause->peer);
	else if (cause->measure == MEASURE_LOCK_TIME)
		buf_add_text(&scope, "waiting for locks");
	else
		buf_add_text(&scope, cause->subtree ? "with its callees" : "own code");
	words_add_place(diff, cause, &scope);
	add_escaped(out, buf_text(&scope));
}

static void add_cause(const struct diff *diff, const struct cause *cause, struct buf *out)
{
	buf_add_text(out, "| ");
	add_code(out, cause_name(diff, cause));
	buf_add_text(out, " | ");
	add_scope(diff, cause, out);
	buf_add_text(out, " | ");
	if (cause->status == CAUSE_CHANGED)
		buf_printf(out, "**%s** | %s to %s |", words_change(cause->change).text,
			   words_change(cause->low).text, words_change(cause->high).text);
	else
		buf_printf(out, "**%s** | |", cause->status == CAUSE_NEW ? "new" : "vanished");
	for (int side = 0; side < SIDES; side++) {
		buf_add_char(out, ' ');
		if (cause->measure == MEASURE_CALLS)
			buf_printf(out, "%.3g a request |", cause->per_request[side]);
		else if (cause->measure == MEASURE_LOCK_TIME)
			buf_printf(out, "%s a request |",
				   format_duration(cause->per_request[side]).text);
		else
			add_amount(diff, side, cause->amount.of[side].weight, out);
	}
	buf_add_char(out, '\n');
}

static void add_causes(const struct diff *diff, const char *heading, const cause_vec *causes,
		       struct buf *out)
{
	if (!causes->count)
		return;
	buf_printf(out, "\n### %s\n\n", heading);
	buf_printf(out,
		   "| Function | Scope | Change %s | 95%% interval | Base | Target |\n"
		   "|---|---|--:|--:|--:|--:|\n",
		   diff_knows_work(diff) ? "for each request" : "at equal load");
	vec_for_each(cause, causes)
		add_cause(diff, cause, out);
}

static void add_sides(const struct diff *diff, struct buf *out)
{
	buf_add_text(out,
		     "\n### Data\n\n| Side | Selection | Samples | Cost |\n|---|---|--:|--:|\n");
	for (int i = 0; i < SIDES; i++) {
		const struct side *side = &diff->pair.sides[i];

		buf_printf(out, "| %s | ", i == BASE ? "Base" : "Target");
		add_code(out, side->name);
		if (side->duration)
			buf_printf(out, ", %s to %s", format_time(side->span.from).text,
				   format_time(side->span.to).text);
		buf_printf(out, " | %.0f | ", side->total.samples);
		add_amount(diff, i, side->total.weight, out);
		buf_add_char(out, '\n');
	}
	if (isfinite(diff->load_ratio))
		buf_printf(out, "\nLoad ratio: %.2f.", diff->load_ratio);
	if (isfinite(diff->detectable))
		buf_printf(out, " Smallest change that this data could show: %s.",
			   words_percent(diff->detectable).text);
	buf_add_char(out, '\n');
}

void markdown_write(const struct diff *diff, const struct regression_gate *gate, struct buf *out)
{
	buf_printf(out, "## Profile comparison: %s\n", verdict_name(diff->verdict));
	if (gate) {
		buf_printf(out, "\n**Gate at %s: %s.** ", words_percent(gate->limit).text,
			   gate_result_name(gate->result));
		add_escaped(out, gate->reason);
		buf_add_char(out, '\n');
	}
	/* A lone finding is often both the gate's reason and the whole summary. */
	if (!gate || strncmp(gate->reason, diff->summary, strlen(diff->summary) - 1) != 0) {
		buf_add_char(out, '\n');
		add_escaped(out, diff->summary);
		buf_add_char(out, '\n');
	}
	add_causes(diff, "Findings", &diff->findings, out);
	add_causes(diff, "Shifts, which may be only noise or a new mix of requests", &diff->shifts,
		   out);
	add_sides(diff, out);
	vec_for_each(warning, &diff->warnings) {
		buf_add_text(out, "\n> ");
		add_escaped(out, *warning);
		buf_add_char(out, '\n');
	}
}
