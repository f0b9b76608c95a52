#include "targets/rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"

#define MAX_GROUPS  10
#define MATCH_LIMIT 100000 /* a process chooses its own name, and must not stall the collector */

static const struct field {
	const char *name;
	size_t offset;
} fields[] = {
	{ "exe", offsetof(struct rule_subject, exe) },
	{ "comm", offsetof(struct rule_subject, comm) },
	{ "cgroup", offsetof(struct rule_subject, cgroup) },
	{ "service", offsetof(struct rule_subject, service) },
};

struct compiled_rule {
	const struct field *field;
	pcre2_code *pattern;
	char *service;
};

struct rules {
	VEC(struct compiled_rule) list;
	pcre2_match_data *groups;
	pcre2_match_context *limits;
};

static int compile(const struct process_rule *source, struct compiled_rule *ret, struct error *err)
{
	PCRE2_UCHAR reason[160];
	PCRE2_SIZE at;
	int code;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (text_equal(source->field, fields[i].name))
			ret->field = &fields[i];
	if (!ret->field) {
		error_fill(err, -EINVAL, "there is no field '%s'", source->field);
		return error_hint(err, "a rule can match exe, comm, cgroup or service");
	}
	ret->pattern =
		pcre2_compile((PCRE2_SPTR)source->pattern, PCRE2_ZERO_TERMINATED,
			      PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL, &code, &at, NULL);
	if (!ret->pattern) {
		pcre2_get_error_message(code, reason, sizeof(reason));
		error_fill(err, -EINVAL, "%s, at offset %zu", reason, at);
		return error_hint(err, "a pattern is a regular expression, such as backup-.*");
	}
	ret->service = source->service ? xstrdup(source->service) : NULL;
	return 0;
}

int rules_new(const struct process_rule *list, size_t count, struct rules **ret, struct error *err)
{
	AUTO(rules) struct rules *rules = xcalloc(1, sizeof(*rules));

	rules->groups = pcre2_match_data_create(MAX_GROUPS, NULL);
	rules->limits = pcre2_match_context_create(NULL);
	pcre2_set_match_limit(rules->limits, MATCH_LIMIT);
	for (size_t i = 0; i < count; i++)
		if (compile(&list[i], vec_push(&rules->list, {}), err) < 0)
			return error_wrap(err, "bad rule %s=%s", list[i].field, list[i].pattern);
	*ret = MOVE(rules);
	return 0;
}

void rules_free(struct rules *rules)
{
	if (!rules)
		return;
	vec_for_each(rule, &rules->list) {
		pcre2_code_free(rule->pattern);
		free(rule->service);
	}
	vec_free(&rules->list);
	pcre2_match_data_free(rules->groups);
	pcre2_match_context_free(rules->limits);
	free(rules);
}

/* How many groups were set; 0 for no match. */
static size_t match(struct rules *rules, const struct compiled_rule *rule, const char *text)
{
	int groups = pcre2_match(rule->pattern, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
				 rules->groups, rules->limits);

	return groups == 0 ? MAX_GROUPS : MAX(groups, 0);
}

static void expand(const char *template, const char *text, const PCRE2_SIZE *bounds, size_t groups,
		   struct buf *out)
{
	for (const char *at = template; *at; at++) {
		size_t group;

		if (*at != '$' || at[1] < '1' || at[1] > '9') {
			buf_add_char(out, *at);
			continue;
		}
		group = *++at - '0';
		if (group < groups && bounds[2 * group] < bounds[2 * group + 1])
			buf_add(out, text + bounds[2 * group],
				bounds[2 * group + 1] - bounds[2 * group]);
	}
}

enum rule_outcome rules_apply(struct rules *rules, const struct rule_subject *subject,
			      struct buf *service)
{
	vec_for_each(rule, &rules->list) {
		const char *text =
			*(const char *const *)((const char *)subject + rule->field->offset);
		size_t groups = match(rules, rule, text);

		if (groups == 0 && rule->field->offset == offsetof(struct rule_subject, exe)) {
			text = path_base(text);
			groups = match(rules, rule, text);
		}
		if (groups == 0)
			continue;
		if (!rule->service)
			return RULE_EXCLUDE;
		expand(rule->service, text, pcre2_get_ovector_pointer(rules->groups), groups,
		       service);
		return RULE_SERVICE;
	}
	return RULE_NO_MATCH;
}
