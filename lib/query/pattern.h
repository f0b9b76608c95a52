/* Regular expressions from users (PCRE2), on names that may be any bytes.
 * A pattern remembers its answers, so one thread uses it at a time. */
#pragma once

#include "base/budget.h"
#include "profile/frame.h"

enum pattern_anchor { PATTERN_ANYWHERE, PATTERN_WHOLE };

struct pattern;

MUST_CHECK int pattern_compile(const char *text, enum pattern_anchor anchor, struct pattern **ret,
			       struct error *err);
void pattern_free(struct pattern *pattern);
DEFINE_AUTO(pattern, pattern_free);

/* 1 or 0; negative if it backtracks too much or passes the deadline. A byte that is not UTF-8 is
 * matched as U+FFFD, which is how replies show it. */
MUST_CHECK int pattern_matches(struct pattern *pattern, const char *name,
			       const struct budget *budget, struct error *err);

/* As above, for a frame's name as it is shown or as its program gave it. A pattern that is one
 * whole name, such as ^main \(api\)$, also matches every frame that answers to that name. */
MUST_CHECK int pattern_matches_frame(struct pattern *pattern, const struct frame *frame,
				     const struct budget *budget, struct error *err);

const char *pattern_text(const struct pattern *pattern);
