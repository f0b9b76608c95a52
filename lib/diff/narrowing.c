#include "diff/narrowing.h"

#include "base/text.h"

struct narrowed narrowed_from(const struct query *query, const struct kind *kind,
			      const char *dropped)
{
	struct narrowed narrowed = { { .kind = kind,
				       .window = query->window,
				       .taken_until = query->taken_until,
				       .except = query->except,
				       .hide_idle = query->hide_idle,
				       .filter.rules = query->filter.rules,
				       .budget = query->budget } };

	vec_for_each(matcher, &query->selector.matchers)
		if (!text_lists(dropped, ' ', matcher->name))
			vec_push(&narrowed.query.selector.matchers, *matcher);
	return narrowed;
}

void narrowed_require(struct narrowed *narrowed, const char *name, const char *value)
{
	vec_push(&narrowed->query.selector.matchers,
		 { .name = (char *)name, .value = (char *)value, .relation = MATCH_EQUAL });
}

void narrowed_group_by(struct narrowed *narrowed, const char *name)
{
	vec_push(&narrowed->query.group_by, (char *)name);
}

void narrowed_free(struct narrowed *narrowed)
{
	vec_free(&narrowed->query.selector.matchers);
	vec_free(&narrowed->query.group_by);
}

const char *query_fixed_value(const struct query *query, const char *name)
{
	vec_for_each(matcher, &query->selector.matchers)
		if (matcher->relation == MATCH_EQUAL && text_equal(matcher->name, name))
			return matcher->value;
	return NULL;
}
