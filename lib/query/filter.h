/* Choosing stacks and frames by name, with pprof's meaning of focus, ignore and hide. */
#pragma once

#include "profile/profile.h"
#include "query/pattern.h"

/* Any of them may be NULL. */
struct frame_filter {
	struct pattern *focus;	/* keeps only the stacks that have a matching frame */
	struct pattern *ignore; /* drops those stacks */
	struct pattern *hide;	/* takes matching frames out, and drops a stack that has no other */
	const char *function;	/* keeps only the stacks that also show the function of this name */
};

/* What a filter says of one profile. */
struct filter_marks {
	bool *kept;   /* by node: whether the stack that ends there passes */
	bool *hidden; /* by frame */
};

static inline bool frame_filter_is_set(const struct frame_filter *filter)
{
	return filter->focus || filter->ignore || filter->hide || filter->function;
}

/* `marks` needs freeing even after a failure. */
MUST_CHECK int frame_filter_mark(const struct frame_filter *filter, const struct profile *profile,
				 const struct budget *budget, struct filter_marks *marks,
				 struct error *err);

/* A copy with only what passes. */
MUST_CHECK int frame_filter_apply(const struct frame_filter *filter, const struct profile *profile,
				  const struct budget *budget, struct profile **ret,
				  struct error *err);

void frame_filter_free(struct frame_filter *filter);
void filter_marks_free(struct filter_marks *marks);
DEFINE_AUTO_VALUE(filter_marks, filter_marks_free);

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
