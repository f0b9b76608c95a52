/* Choosing stacks and frames: by name, with pprof's meaning of focus, ignore and hide, and by whose
 * code they are. */
#pragma once

#include "profile/profile.h"
#include "query/code_rules.h"

/* All zeroes lets everything pass. `focus` and `ignore` see each stack whole, and the rest apply in
 * order. */
struct frame_filter {
	struct pattern *focus;	/* keeps only the stacks that have a matching frame */
	struct pattern *ignore; /* drops those stacks */
	struct pattern *hide;	/* takes matching frames out, and drops a stack that has no other */
	const char *function;	/* keeps only the stacks that also show the function of this name */

	bool own_code; /* ends each stack at the frame that answers for it: see layer.h */
	/* From a stack with frames of an interpreted language, takes out the native code that is
	 * not the service's own. */
	bool hide_interpreter;
	struct code_rules rules;
};

/* What a filter says of one profile. */
struct filter_marks {
	bool *kept;	/* by node: whether the stack that ends there passes */
	uint32_t *ends; /* by node: where that stack is cut; NULL if none is */
	/* By node: whether that stack loses its interpreter's frames; NULL if none does. */
	bool *interpreted;
	bool *hidden[2]; /* by frame: in other stacks, and in those */
};

/* Whether it may drop stacks, and so change a total. */
static inline bool frame_filter_is_set(const struct frame_filter *filter)
{
	return filter->focus || filter->ignore || filter->hide || filter->function;
}

/* Whether it may change anything. */
static inline bool frame_filter_reshapes(const struct frame_filter *filter)
{
	return frame_filter_is_set(filter) || filter->own_code || filter->hide_interpreter;
}

/* `marks` needs freeing even after a failure. */
MUST_CHECK int frame_filter_mark(const struct frame_filter *filter, const struct profile *profile,
				 const struct budget *budget, struct filter_marks *marks,
				 struct error *err);

/* A copy with only what passes. It takes the frames' layers as they are, whatever `rules` says. */
MUST_CHECK int frame_filter_apply(const struct frame_filter *filter, const struct profile *profile,
				  const struct budget *budget, struct profile **ret,
				  struct error *err);

void frame_filter_free(struct frame_filter *filter);
DEFINE_AUTO_VALUE(frame_filter, frame_filter_free);
void filter_marks_free(struct filter_marks *marks);
DEFINE_AUTO_VALUE(filter_marks, filter_marks_free);

/* Copies stacks to another profile, as a filter shows them. It borrows all that it is given. */
struct filter_copier {
	const struct filter_marks *marks;
	struct profile_copier copiers[2]; /* one for each of the marks' `hidden` */
};

/* `unlined` is as in struct profile_copier. */
struct filter_copier filter_copier_make(const struct filter_marks *marks,
					const struct profile *from, struct profile *into,
					const bool *unlined);

/* The node of `into`, under `beneath`, for a node of `from`. No weight is copied. */
uint32_t filter_copy_stack(struct filter_copier *copier, uint32_t beneath, uint32_t node);

/* Whether any stack that it has copied shows this frame of `from`. */
bool filter_copier_has_shown(const struct filter_copier *copier, uint32_t frame);

void filter_copier_free(struct filter_copier *copier);
DEFINE_AUTO_VALUE(filter_copier, filter_copier_free);

#define SEARCH_NAMES_MAX 20

struct search_result {
	double matched; /* the weight of the stacks with a matching frame, each once */
	/* The same among the stacks that begin with the path, for frames from its last one down. */
	double matched_in_path;
	/* The first few that matched. They live as long as the profile. */
	const char *names[SEARCH_NAMES_MAX];
	size_t name_count;
};

/* `zoom` is the node where the path ends. */
MUST_CHECK int profile_search(const struct profile *profile, struct pattern *pattern, uint32_t zoom,
			      const struct budget *budget, struct search_result *ret,
			      struct error *err);
