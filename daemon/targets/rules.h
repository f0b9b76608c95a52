/* The config's rules, which set a process's service or leave it out. The first that matches wins.
 * A pattern is a PCRE2 regular expression that must match all of its field. */
#pragma once

#include "targets/settings.h"

/* What a rule can look at. None is NULL. */
struct rule_subject {
	const char *exe; /* a path; a pattern may match its last part instead */
	const char *comm, *cgroup, *service;
};

enum rule_outcome { RULE_NO_MATCH, RULE_SERVICE, RULE_EXCLUDE };

struct rules;

/* -EINVAL, naming the rule, for an unknown field or a bad pattern. Needs no privilege. */
MUST_CHECK int rules_new(const struct process_rule *list, size_t count, struct rules **ret,
			 struct error *err);
void rules_free(struct rules *rules);
DEFINE_AUTO(rules, rules_free);

/* For RULE_SERVICE it appends the service, with $1 to $9 replaced by the pattern's groups. */
enum rule_outcome rules_apply(struct rules *rules, const struct rule_subject *subject,
			      struct buf *service);
