#include "query/filter.h"

#include "languages/layer.h"
#include "profile/namesakes.h"

/* What a stack holds. The last two move up two bits for a stack that loses its interpreter. */
enum { FOCUSED = 1, IGNORED = 2, VISIBLE = 4, HOLDS_FUNCTION = 8 };
#define INTERPRETED_SHIFT 2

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

static void mark_interpreted(const struct profile *profile, struct filter_marks *marks)
{
	marks->interpreted = xcalloc(profile->nodes.count, sizeof(bool));
	marks->hidden[1] = xcalloc(profile->frames.count + 1, sizeof(bool));
	for (size_t i = 0; i < profile->frames.count; i++)
		marks->hidden[1][i] =
			marks->hidden[0][i] || frame_is_under_language(&profile->frames.items[i]);
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		marks->interpreted[i] = marks->interpreted[node->parent] ||
					(!marks->hidden[0][node->frame] &&
					 frame_is_interpreted(&profile->frames.items[node->frame]));
	}
}

/* What each frame adds to the state of a stack. */
static int find_frame_states(const struct frame_filter *filter, const struct profile *profile,
			     const struct budget *budget, const struct filter_marks *marks,
			     uint8_t *states, struct error *err)
{
	AUTO_FREE bool *focused = NULL;
	AUTO_FREE bool *ignored = NULL;

	if (mark_frames(filter->focus, profile, budget, &focused, err) < 0 ||
	    mark_frames(filter->ignore, profile, budget, &ignored, err) < 0)
		return error_code(err->code);
	for (size_t i = 0; i < profile->frames.count; i++) {
		bool wanted = !filter->function ||
			      frame_answers_to(&profile->frames.items[i], filter->function);
		uint8_t shown = VISIBLE | (wanted ? HOLDS_FUNCTION : 0);

		states[i] = (focused[i] || !filter->focus ? FOCUSED : 0) |
			    (ignored[i] ? IGNORED : 0) | (marks->hidden[0][i] ? 0 : shown);
		if (marks->interpreted && !marks->hidden[1][i])
			states[i] |= shown << INTERPRETED_SHIFT;
	}
	return 0;
}

int frame_filter_mark(const struct frame_filter *filter, const struct profile *profile,
		      const struct budget *budget, struct filter_marks *marks, struct error *err)
{
	AUTO_FREE uint8_t *states = xcalloc(profile->nodes.count, sizeof(*states));
	AUTO_FREE uint8_t *by_frame = xcalloc(profile->frames.count + 1, sizeof(*by_frame));

	if (mark_frames(filter->hide, profile, budget, &marks->hidden[0], err) < 0)
		return error_code(err->code);
	if (filter->own_code)
		marks->ends = profile_answerers(profile, marks->hidden[0]);
	if (filter->hide_interpreter && profile_is_interpreted(profile))
		mark_interpreted(profile, marks);
	if (find_frame_states(filter, profile, budget, marks, by_frame, err) < 0)
		return error_code(err->code);
	marks->kept = xcalloc(profile->nodes.count, sizeof(*marks->kept));
	marks->kept[PROFILE_ROOT] = !filter->focus && !filter->function;
	for (size_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		int shift = marks->interpreted && marks->interpreted[i] ? INTERPRETED_SHIFT : 0;
		int shown;

		states[i] = states[node->parent] | by_frame[node->frame];
		shown = states[marks->ends ? marks->ends[i] : i] >> shift;
		marks->kept[i] = (states[i] & (FOCUSED | IGNORED)) == FOCUSED &&
				 (shown & VISIBLE) && (shown & HOLDS_FUNCTION);
	}
	return 0;
}

struct filter_copier filter_copier_make(const struct filter_marks *marks,
					const struct profile *from, struct profile *into,
					const bool *unlined)
{
	struct filter_copier copier = { .marks = marks };

	for (size_t i = 0; i < ARRAY_SIZE(copier.copiers); i++)
		copier.copiers[i] = (struct profile_copier){
			.into = into, .from = from, .hidden = marks->hidden[i], .unlined = unlined
		};
	return copier;
}

uint32_t filter_copy_stack(struct filter_copier *copier, uint32_t beneath, uint32_t node)
{
	const struct filter_marks *marks = copier->marks;
	struct profile_copier *chosen =
		&copier->copiers[marks->interpreted && marks->interpreted[node]];

	chosen->beneath = beneath;
	return profile_copy_stack(chosen, marks->ends ? marks->ends[node] : node);
}

bool filter_copier_has_shown(const struct filter_copier *copier, uint32_t frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(copier->copiers); i++)
		if (copier->copiers[i].frames.count && copier->copiers[i].frames.items[frame])
			return true;
	return false;
}

void filter_copier_free(struct filter_copier *copier)
{
	profile_copier_free(&copier->copiers[0]);
	profile_copier_free(&copier->copiers[1]);
}

int frame_filter_apply(const struct frame_filter *filter, const struct profile *profile,
		       const struct budget *budget, struct profile **ret, struct error *err)
{
	AUTO(profile) struct profile *copy = profile_new(profile->unit);
	AUTO(filter_marks) struct filter_marks marks = {};
	AUTO(filter_copier) struct filter_copier copier = {};

	if (frame_filter_mark(filter, profile, budget, &marks, err) < 0)
		return error_code(err->code);
	copier = filter_copier_make(&marks, profile, copy, NULL);
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (marks.kept[i] && (node->weight != 0 || node->samples))
			profile_add(copy, filter_copy_stack(&copier, PROFILE_ROOT, i), node->weight,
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
	code_rules_free(&filter->rules);
}

void filter_marks_free(struct filter_marks *marks)
{
	free(MOVE(marks->kept));
	free(MOVE(marks->ends));
	free(MOVE(marks->interpreted));
	free(MOVE(marks->hidden[0]));
	free(MOVE(marks->hidden[1]));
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
