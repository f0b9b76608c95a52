/* The user's rules for whose code a function is, for where the guess in languages/layer.h is wrong.
 * A rule is a pattern that is looked for in a function's name, its source file and its module. */
#pragma once

#include "profile/profile.h"
#include "query/pattern.h"

struct code_rule {
	struct pattern *pattern;
	bool own; /* otherwise what it matches is a library's */
};

/* The first that matches wins. All zeroes is none. */
struct code_rules {
	VEC(struct code_rule) list;
};

MUST_CHECK int code_rules_add(struct code_rules *rules, const char *pattern, bool own,
			      struct error *err);

/* Sets the layer of every frame: by the rules, and otherwise by the guess. */
MUST_CHECK int code_rules_apply(const struct code_rules *rules, struct profile *profile,
				const struct budget *budget, struct error *err);

void code_rules_free(struct code_rules *rules);
DEFINE_AUTO_VALUE(code_rules, code_rules_free);
