#include "diff/grown_line.h"

#include "base/text.h"
#include "diff/narrowing.h"
#include "languages/layer.h"
#include "query/scan.h"

#define MAX_LOOKED_UP 5
/* Lines are counted from the start of their function, which may be this long. */
#define MAX_LINES 512
/* How far an edit within the function may have moved the lines after it. */
#define MAX_MOVE 32

/* The weight beneath each line of one function on one side. */
struct line_weights {
	double of[MAX_LINES];
	uint32_t start;
};

void findings_find_owners(struct diff *diff)
{
	const struct profile *tree = diff->pair.tree;
	AUTO_FREE uint32_t *answerers = profile_answerers(tree, NULL);

	vec_for_each(finding, &diff->findings) {
		uint32_t frame = tree->nodes.items[answerers[finding->node]].frame;

		if (finding->frame != PROFILE_NONE &&
		    frame_layer(&tree->frames.items[finding->frame]) == LAYER_OWN)
			frame = finding->frame;
		if (finding->frame != PROFILE_NONE && frame != PROFILE_NONE &&
		    frame_layer(&tree->frames.items[frame]) == LAYER_OWN)
			finding->owner = &tree->frames.items[frame];
	}
}

static bool is_function(const struct frame *frame, const struct frame *function)
{
	return frame->file && function->file &&
	       text_equal(frame_plain_name(frame), frame_plain_name(function)) &&
	       text_equal(path_base(frame->file), path_base(function->file));
}

/* The lowest of a function's lines that has weight, or UINT32_MAX. */
static uint32_t first_line(const struct profile *stacks, const struct frame *function)
{
	uint32_t first = UINT32_MAX;

	vec_for_each(frame, &stacks->frames)
		if (frame->at && is_function(frame, function))
			first = MIN(first, frame->at);
	return first;
}

/* In a recursion, the innermost call is the one whose line was running. `first` stands in for the
 * function's start where a profile does not give it, as those of Go before 1.20 do not. */
static void weigh_lines(const struct profile *stacks, const struct frame *function, uint32_t first,
			struct line_weights *lines)
{
	AUTO_FREE uint32_t *innermost = xcalloc(stacks->nodes.count, sizeof(*innermost));

	for (uint32_t i = 1; i < stacks->nodes.count; i++) {
		const struct node *node = &stacks->nodes.items[i];
		const struct frame *frame;

		innermost[i] = is_function(profile_node_frame(stacks, i), function) ?
				       i :
				       innermost[node->parent];
		frame = innermost[i] ? profile_node_frame(stacks, innermost[i]) : NULL;
		if (!frame || !frame->at || frame->at - (frame->line ?: first) >= MAX_LINES)
			continue;
		lines->start = frame->line ?: first;
		lines->of[frame->at - lines->start] += node->weight;
	}
}

/* One way to lay the base's lines over the target's: those from `first` on have moved. */
struct alignment {
	int first, move;
};

static double base_weight_at(const struct line_weights *base, struct alignment laid, int line)
{
	int from = line < laid.first + MIN(laid.move, 0) ? line : line - laid.move;

	return (from == line || from >= laid.first) && from < MAX_LINES ? base->of[from] : 0;
}

/* How much of the base's weight the target has too, line for line. */
static double overlap(const struct line_weights lines[SIDES], double scale, struct alignment laid)
{
	double sum = 0;

	for (int line = 0; line < MAX_LINES; line++)
		sum += MIN(scale * base_weight_at(&lines[BASE], laid, line),
			   lines[TARGET].of[line]);
	return sum;
}

/* 0 unless most of the base's lines are found again, and one line has much of the growth. */
static uint32_t find_grown(const struct line_weights lines[SIDES], double scale)
{
	struct alignment best = {};
	double most = 1.1 * overlap(lines, scale, best), before = 0, growth = 0, largest = 0;
	int grown = 0;

	for (int first = 0; first < MAX_LINES; first++) {
		for (int move = -MIN(first, MAX_MOVE);
		     lines[BASE].of[first] > 0 && move <= MAX_MOVE; move++) {
			double sum = overlap(lines, scale, (struct alignment){ first, move });

			best = sum > most ? (struct alignment){ first, move } : best;
			most = MAX(most, sum);
		}
	}
	for (int line = 0; line < MAX_LINES; line++) {
		double more =
			lines[TARGET].of[line] - scale * base_weight_at(&lines[BASE], best, line);

		before += scale * lines[BASE].of[line];
		growth += MAX(more, 0);
		grown = more > largest ? line : grown;
		largest = MAX(largest, more);
	}
	if (overlap(lines, scale, best) < 0.7 * before || largest <= 0.4 * growth)
		return 0;
	return lines[TARGET].start + grown;
}

static bool wants_line(const struct cause *finding)
{
	return finding->measure == MEASURE_WEIGHT && finding->cost > 0 && finding->owner &&
	       finding->owner->file;
}

static int read_lines(struct source *source, const struct query *query, struct window span,
		      struct profile **ret, struct error *err)
{
	AUTO(narrowed) struct narrowed lined = narrowed_from(query, query->kind, "");
	AUTO(scan) struct scan scan = { .query = &lined.query,
					.window = span,
					.detail = SOURCE_MERGED };

	lined.query.lines = true;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	*ret = MOVE(scan.result.stacks);
	return 0;
}

int findings_find_lines(struct diff *diff, struct source *source, const struct query queries[SIDES],
			struct error *err)
{
	AUTO(profile) struct profile *base = NULL;
	AUTO(profile) struct profile *target = NULL;
	const struct side *sides = diff->pair.sides;

	for (size_t i = 0; i < MIN(diff->findings.count, MAX_LOOKED_UP); i++) {
		struct cause *finding = &diff->findings.items[i];
		struct line_weights lines[SIDES] = {};
		uint32_t first;

		if (!wants_line(finding))
			continue;
		if (!base &&
		    (read_lines(source, &queries[BASE], sides[BASE].span, &base, err) < 0 ||
		     read_lines(source, &queries[TARGET], sides[TARGET].span, &target, err) < 0))
			return error_code(err->code);
		first = MIN(first_line(base, finding->owner), first_line(target, finding->owner));
		weigh_lines(base, finding->owner, first, &lines[BASE]);
		weigh_lines(target, finding->owner, first, &lines[TARGET]);
		finding->line = find_grown(lines, queries[BASE].kind->level ? 1 : diff->scale);
	}
	return 0;
}
