#include "query/functions.h"

#include <math.h>

#include "base/text.h"
#include "languages/layer.h"
#include "profile/namesakes.h"
#include "query/tree.h"

#define SUGGESTED_NAME_MAX 120

typedef VEC(const char *) name_vec;

/* The frame that stands for a function is a whole copy of it if there is one, and not an inlined
 * one. Namesakes have been given different names, so frames of one name differ only in that and in
 * their running lines. */
uint32_t *functions_by_frame(const struct profile *profile)
{
	uint32_t *by_frame = xcalloc(profile->frames.count + 1, sizeof(*by_frame));
	AUTO_FREE uint64_t *keys = xcalloc(profile->frames.count + 1, sizeof(*keys));
	const struct frame *frames = profile->frames.items;
	AUTO(map) struct map firsts = {};
	bool added;

	for (uint32_t i = 0; i < profile->frames.count; i++) {
		bool apart = frames[i].kind == FRAME_KERNEL || frames[i].kind == FRAME_LABEL;
		struct map_entry *first;

		keys[i] = hash_string(frames[i].name, apart ? frames[i].kind : FRAME_USER);
		first = map_insert(&firsts, keys[i], &added);
		if (added ||
		    (frames[first->value].kind == FRAME_INLINED && frames[i].kind != FRAME_INLINED))
			first->value = i;
	}
	for (uint32_t i = 0; i < profile->frames.count; i++)
		by_frame[i] = frames[i].kind == FRAME_LABEL ?
				      PROFILE_NONE :
				      (uint32_t)map_find(&firsts, keys[i])->value;
	return by_frame;
}

uint32_t *functions_by_node(const struct profile *profile)
{
	AUTO_FREE uint32_t *by_frame = functions_by_frame(profile);
	uint32_t *by_node = xcalloc(profile->nodes.count, sizeof(*by_node));

	by_node[PROFILE_ROOT] = PROFILE_NONE;
	for (size_t i = 1; i < profile->nodes.count; i++)
		by_node[i] = by_frame[profile->nodes.items[i].frame];
	return by_node;
}

struct ranking {
	const struct profile *profile;
	enum function_order order;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct function_row *a = left, *b = right;
	const struct ranking *ranking = context;
	const struct frame *frames = ranking->profile->frames.items;
	int by_self = COMPARE(b->self.weight, a->self.weight);
	int by_total = COMPARE(b->total.weight, a->total.weight);

	if (by_self || by_total)
		return ranking->order == BY_SELF ? by_self ?: by_total : by_total ?: by_self;
	return strcmp(frames[a->frame].name, frames[b->frame].name);
}

/* Sums the nodes by their keys, which are frames. */
static void sum_by_key(const struct profile *profile, const uint32_t *keys,
		       enum function_order order, function_rows *rows)
{
	size_t frame_count = profile->frames.count;
	AUTO_FREE struct function_row *all = xcalloc(frame_count + 1, sizeof(*all));
	AUTO_FREE struct profile_sum *sums = profile_subtree_sums(profile);
	AUTO_FREE uint32_t *repeats = tree_count_repeats(profile, keys, frame_count);
	struct ranking ranking = { profile, order };

	for (size_t i = 1; i < profile->nodes.count; i++) {
		if (keys[i] == PROFILE_NONE)
			continue;
		all[keys[i]].self.weight += profile->nodes.items[i].weight;
		all[keys[i]].self.samples += profile->nodes.items[i].samples;
		if (repeats[i] == 0) {
			all[keys[i]].total.weight += sums[i].weight;
			all[keys[i]].total.samples += sums[i].samples;
		}
	}
	for (uint32_t i = 0; i < frame_count; i++)
		if (all[i].total.weight > 0)
			vec_push(rows, { i, all[i].self, all[i].total });
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*all), compare_rows, &ranking);
}

void functions_list(const struct profile *profile, enum function_order order, function_rows *rows)
{
	AUTO_FREE uint32_t *keys = functions_by_node(profile);

	sum_by_key(profile, keys, order, rows);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group_row *a = left, *b = right;

	return COMPARE(b->total.weight, a->total.weight) ?: COMPARE(a->node, b->node);
}

void groups_list(const struct profile *profile, group_rows *rows)
{
	AUTO_FREE struct profile_sum *sums = profile_subtree_sums(profile);
	AUTO_FREE bool *divided = xcalloc(profile->nodes.count, sizeof(*divided));

	for (uint32_t i = (uint32_t)profile->nodes.count; i-- > 1;) {
		if (profile_node_frame(profile, i)->kind != FRAME_LABEL)
			continue;
		divided[profile->nodes.items[i].parent] = true;
		if (!divided[i] && sums[i].weight > 0)
			vec_push(rows, { i, sums[i] });
	}
	vec_sort(rows, compare_groups);
}

/* Whether `text` is a script's function without its file: "render" for "render (orders.py)". */
static bool is_bare_name(const struct frame *frame, const char *text)
{
	const char *rest = text_after(frame_plain_name(frame), text);

	return rest && text_after(rest, " (");
}

/* Where no function answers to a name, the heaviest with that bare name stands in for it. NULL if
 * there is neither. */
static const char *complete_name(const struct profile *profile, const function_rows *rows,
				 const char *name)
{
	const char *completed = NULL;

	vec_for_each(row, rows) {
		const struct frame *frame = &profile->frames.items[row->frame];

		if (frame_answers_to(frame, name))
			return name;
		if (!completed && is_bare_name(frame, name))
			completed = frame_plain_name(frame);
	}
	return completed;
}

/* Whether nothing follows but an arity, as in Erlang's "total/2", and a file. */
static bool is_end_of_name(const char *rest)
{
	if (*rest == '/' && strspn(rest + 1, "0123456789"))
		rest += 1 + strspn(rest + 1, "0123456789");
	return !*rest || text_after(rest, " (");
}

/* Whether `text` is the last parts of a name: "score" or "Cart.score" for "shop.Cart.score". Ruby's
 * "block in Cart#score" is only a part of that method. */
static bool is_ending(const struct frame *frame, const char *text)
{
	const char *name = frame_plain_name(frame);
	size_t length = strlen(text);

	for (const char *at = name; length && (at = strstr(at, text)); at++)
		if ((at == name || strchr(".:/#\\", at[-1])) && !memmem(name, at - name, " (", 2) &&
		    !memmem(name, at - name, " in ", 4) && is_end_of_name(at + length))
			return true;
	return false;
}

/* Lists the names with this ending, heaviest first: those of own code, if there are any. */
static void list_endings(const struct profile *profile, const function_rows *rows, const char *text,
			 name_vec *names)
{
	AUTO(map) struct map listed = {};
	bool added;

	for (int any = 0; any < 2 && !names->count; any++)
		vec_for_each(row, rows) {
			const struct frame *frame = &profile->frames.items[row->frame];

			if (!is_ending(frame, text) || (!any && frame_layer(frame) != LAYER_OWN))
				continue;
			map_insert(&listed, hash_string(frame_plain_name(frame), 0), &added);
			if (added)
				vec_push(names, frame_plain_name(frame));
		}
}

/* Gives all the functions that answer to the name one key, the heaviest one's. */
static int join_named(const struct profile *profile, const char *name, uint32_t *keys,
		      struct function_detail *detail, struct error *err)
{
	AUTO_FREE bool *named = xcalloc(profile->frames.count + 1, sizeof(*named));
	const struct frame *frames = profile->frames.items;
	uint32_t first = PROFILE_NONE;
	AUTO_FREE function_rows rows = {};
	struct suggestion suggestion = { .typed = name };
	AUTO_FREE name_vec endings = {};
	const char *whole;

	sum_by_key(profile, keys, BY_TOTAL, &rows);
	whole = complete_name(profile, &rows, name);
	if (!whole)
		list_endings(profile, &rows, name, &endings);
	name = whole ?: endings.count == 1 ? endings.items[0] : name;
	vec_for_each(row, &rows) {
		const struct frame *frame = &frames[row->frame];

		if (!frame_answers_to(frame, name) ||
		    (first != PROFILE_NONE &&
		     frame_name_key(frame) != frame_name_key(&frames[first])))
			continue;
		first = first == PROFILE_NONE ? row->frame : first;
		named[row->frame] = true;
		vec_push(&detail->namesakes, *row);
	}
	for (size_t i = 1; i < profile->nodes.count; i++)
		if (keys[i] != PROFILE_NONE && named[keys[i]])
			keys[i] = first;
	if (detail->namesakes.count)
		return 0;
	vec_for_each(row, &rows)
		if (strlen(profile->frames.items[row->frame].name) <= SUGGESTED_NAME_MAX)
			suggestion_offer(&suggestion, profile->frames.items[row->frame].name);
	error_fill(err, -ENOENT, "no stack in this selection holds a function named '%.200s'",
		   name);
	if (endings.count > 1)
		return error_hint(err, "%zu names end so; did you mean '%.90s' or '%.90s'?",
				  endings.count, endings.items[0], endings.items[1]);
	if (suggestion.best)
		return error_hint(err, "did you mean '%s'?", suggestion.best);
	return error_hint(err, "give the whole name, as top lists it");
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct frame *frames = context;
	const struct frame *a = &frames[((const struct function_row *)left)->frame];
	const struct frame *b = &frames[((const struct function_row *)right)->frame];

	return strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->at, b->at);
}

static void list_lines(const struct profile *profile, const uint32_t *functions,
		       struct function_detail *detail)
{
	AUTO_FREE uint32_t *lines = xcalloc(profile->nodes.count, sizeof(*lines));
	AUTO(map) struct map firsts = {};
	bool added;

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		const struct frame *frame = profile_node_frame(profile, i);
		struct map_entry *first;

		lines[i] = PROFILE_NONE;
		detail->holds[i] = detail->holds[profile->nodes.items[i].parent] ||
				   functions[i] == detail->function.frame;
		if (functions[i] != detail->function.frame || !frame->at)
			continue;
		first = map_insert(&firsts, hash_string(frame->file ?: "", frame->at), &added);
		first->value = added ? profile->nodes.items[i].frame : first->value;
		lines[i] = (uint32_t)first->value;
	}
	if (firsts.count)
		sum_by_key(profile, lines, BY_TOTAL, &detail->lines);
	if (detail->lines.count)
		qsort_r(detail->lines.items, detail->lines.count, sizeof(struct function_row),
			compare_lines, profile->frames.items);
}

int function_describe(const struct profile *profile, const char *name, struct function_detail *ret,
		      struct error *err)
{
	AUTO_FREE uint32_t *functions = functions_by_node(profile);
	AUTO_FREE uint32_t *callers = xcalloc(profile->nodes.count, sizeof(*callers));
	AUTO_FREE uint32_t *callees = xcalloc(profile->nodes.count, sizeof(*callees));
	AUTO_FREE function_rows rows = {};
	struct function_detail detail = {};

	if (join_named(profile, name, functions, &detail, err) < 0)
		return -ENOENT;
	detail.function = detail.namesakes.items[0];
	if (detail.namesakes.count == 1)
		vec_free(&detail.namesakes);
	else
		sum_by_key(profile, functions, BY_TOTAL, &rows);
	vec_for_each(row, &rows)
		if (row->frame == detail.function.frame)
			detail.function = *row;
	for (size_t i = 1; i < profile->nodes.count; i++) {
		uint32_t caller = functions[profile->nodes.items[i].parent];

		callers[i] = functions[i] == detail.function.frame ? caller : PROFILE_NONE;
		callees[i] = caller == detail.function.frame ? functions[i] : PROFILE_NONE;
	}
	sum_by_key(profile, callers, BY_TOTAL, &detail.callers);
	sum_by_key(profile, callees, BY_TOTAL, &detail.callees);
	detail.holds = xcalloc(profile->nodes.count, sizeof(bool));
	list_lines(profile, functions, &detail);
	*ret = detail;
	return 0;
}

void function_detail_free(struct function_detail *detail)
{
	vec_free(&detail->namesakes);
	vec_free(&detail->callers);
	vec_free(&detail->callees);
	vec_free(&detail->lines);
	free(MOVE(detail->holds));
}

/* A few heavy samples among many light ones err by far more than their mean weight suggests, so
 * each is taken to be as heavy as the threshold. They may also be few, so this is the longer side
 * of a Poisson count's score interval. With no threshold it is 1.96 * weight / sqrt(samples). */
double sampling_margin(struct profile_sum sum, double threshold)
{
	const double z = 1.96;
	double shift = z * z * threshold / 2;
	double variance;

	if (sum.weight == 0)
		return 0;
	if (!sum.samples)
		return NAN;
	variance = sum.weight * MAX(sum.weight / (double)sum.samples, threshold);
	return round(shift + sqrt(z * z * variance + shift * shift));
}
