#include "query/query.h"

#include "base/text.h"

int query_group_by(struct query *query, const char *names, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(names);
	char *rest = copy;

	for (char *name; (name = strsep(&rest, ","));) {
		name += strspn(name, " ");
		for (size_t length = strlen(name); length && name[length - 1] == ' ';)
			name[--length] = '\0';
		if (label_check_name(name, err) < 0)
			return -EINVAL;
		vec_for_each(known, &query->group_by)
			if (text_equal(*known, name))
				return error_set(err, -EINVAL, "'%s' is given twice", name);
		if (query->group_by.count == QUERY_MAX_GROUP_BY)
			return error_set(err, -EINVAL, "at most %d labels can group one query",
					 QUERY_MAX_GROUP_BY);
		vec_push(&query->group_by, xstrdup(name));
	}
	return 0;
}

bool query_uses_label(const struct query *query, const char *name)
{
	vec_for_each(grouped, &query->group_by)
		if (text_equal(*grouped, name))
			return true;
	return selector_mentions(&query->selector, name);
}

void query_free(struct query *query)
{
	vec_for_each(name, &query->group_by)
		free(*name);
	vec_free(&query->group_by);
	selector_free(&query->selector);
	frame_filter_free(&query->filter);
}
