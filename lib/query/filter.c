#include "query/filter.h"

#include "profile/namesakes.h"

enum { FOCUSED = 1, IGNORED = 2, VISIBLE = 4, HOLDS_FUNCTION = 8 };

/* Sets *ret to an array by frame, which is all false for no pattern. */
static int mark_frames(struct pattern *pattern, const struct profile *profile,
		       const struct budget *budget, bool **ret, struct error *err)
{
	AUTO_FREE bool *marks = xcalloc(profile->frames.count + 1, sizeof(*marks));

	for (size_t i = 0; pattern && i < profile->frames.count; i++) {
		int found = pattern_matches_frame(pattern, &profile->frames.items[i], budget, err);

		if (found < 0)
			return found;
		marks[i] = found;
	}
	*ret = MOVE(marks);
	return 0;
}

int frame_filter_mark(const struct frame_filter *filter, const struct profile *profile,
		      const struct budget *budget, struct filter_marks *marks, struct error *err)
{
	AUTO_FREE uint8_t *states = xcalloc(profile->nodes.count, sizeof(*states));
	AUTO_FREE bool *focused = NULL;
	AUTO_FREE bool *ignored = NULL;

	if (mark_frames(filter->focus, profile, budget, &focused, err) < 0 ||
	    mark_frames(filter->ignore, profile, budget, &ignored, err) < 0 ||
	    mark_frames(filter->hide, profile, budget, &marks->hidden, err) < 0)
		return error_code(err->code);
	marks->kept = xcalloc(profile->nodes.count, sizeof(*marks->kept));
	marks->kept[PROFILE_ROOT] = !filter->focus && !filter->function;
	states[PROFILE_ROOT] =
		(filter->focus ? 0 : FOCUSED) | (filter->function ? 0 : HOLDS_FUNCTION);
	for (size_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		states[i] = states[node->parent] | (focused[node->frame] ? FOCUSED : 0) |
			    (ignored[node->frame] ? IGNORED : 0) |
			    (marks->hidden[node->frame] ? 0 : VISIBLE);
		if (filter->function && !marks->hidden[node->frame] &&
		    frame_answers_to(&profile->frames.items[node->frame], filter->function))
			states[i] |= HOLDS_FUNCTION;
		marks->kept[i] = states[i] == (FOCUSED | VISIBLE | HOLDS_FUNCTION);
	}
	return 0;
}

int frame_filter_apply(const struct frame_filter *filter, const struct profile *profile,
		       const struct budget *budget, struct profile **ret, struct error *err)
{
	AUTO(profile) struct profile *copy = profile_new(profile->unit);
	AUTO(profile_copier) struct profile_copier copier = { .into = copy, .from = profile };
	AUTO(filter_marks) struct filter_marks marks = {};

	if (frame_filter_mark(filter, profile, budget, &marks, err) < 0)
		return error_code(err->code);
	copier.hidden = marks.hidden;
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (marks.kept[i] && (node->weight != 0 || node->samples))
			profile_add(copy, profile_copy_stack(&copier, i), node->weight,
				    node->samples);
	}
	*ret = MOVE(copy);
	return 0;
}

void frame_filter_free(struct frame_filter *filter)
{
	pattern_free(MOVE(filter->focus));
	pattern_free(MOVE(filter->ignore));
	pattern_free(MOVE(filter->hide));
}

void filter_marks_free(struct filter_marks *marks)
{
	free(MOVE(marks->kept));
	free(MOVE(marks->hidden));
}

int profile_search(const struct profile *profile, struct pattern *pattern, uint32_t zoom,
		   const struct budget *budget, struct search_result *ret, struct error *err)
{
	enum { MATCHED = 1, IN_PATH = 2, MATCHED_IN_PATH = 4 };
	AUTO_FREE uint8_t *states = xcalloc(profile->nodes.count, sizeof(*states));
	AUTO_FREE bool *matches = NULL;

	if (mark_frames(pattern, profile, budget, &matches, err) < 0)
		return error_code(err->code);
	*ret = (struct search_result){};
	for (size_t i = 0; i < profile->frames.count && ret->name_count < SEARCH_NAMES_MAX; i++)
		if (matches[i])
			ret->names[ret->name_count++] = profile->frames.items[i].name;
	states[zoom] = IN_PATH;
	for (size_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		states[i] |= states[node->parent];
		if (matches[node->frame])
			states[i] |= states[i] & IN_PATH ? MATCHED | MATCHED_IN_PATH : MATCHED;
		if (states[i] & MATCHED)
			ret->matched += node->weight;
		if (states[i] & MATCHED_IN_PATH)
			ret->matched_in_path += node->weight;
	}
	return 0;
}
