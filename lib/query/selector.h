/* Prometheus label selectors: {service="api",thread=~"worker.*",wait!="idle"}.
 * A selector remembers what its patterns said, so one thread uses it at a time. */
#pragma once

#include "base/budget.h"
#include "profile/labels.h"

#define SELECTOR_MAX_MATCHERS 64

enum match_operator { MATCH_EQUAL, MATCH_NOT_EQUAL, MATCH_PATTERN, MATCH_NOT_PATTERN };

struct matcher {
	char *name, *value;
	enum match_operator relation;
	struct pattern *pattern; /* for the last two operators; anchored at both ends */
};

void matcher_free(struct matcher *matcher);

/* All zeroes selects everything. */
struct selector {
	VEC(struct matcher) matchers;
};

/* Adds the matchers in `text`, which may be NULL, and may leave out its braces. */
MUST_CHECK int selector_parse(struct selector *selector, const char *text, struct error *err);
void selector_require(struct selector *selector, const char *name, const char *value);

/* 1 or 0; negative if a pattern ran out of time. */
MUST_CHECK int selector_matches(const struct selector *selector, const struct labels *labels,
				const struct budget *budget, struct error *err);

bool selector_mentions(const struct selector *selector, const char *name);
void selector_format(const struct selector *selector, struct buf *out);
void selector_free(struct selector *selector);
DEFINE_AUTO_VALUE(selector, selector_free);

/* Sets the labels of a selector that uses only '='. */
MUST_CHECK int labels_parse(struct labels *labels, const char *text, struct error *err);
