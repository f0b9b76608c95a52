#include "query/code_rules.h"

#include "languages/layer.h"

int code_rules_add(struct code_rules *rules, const char *pattern, bool own, struct error *err)
{
	struct code_rule rule = { .own = own };

	if (pattern_compile(pattern, PATTERN_ANYWHERE, &rule.pattern, err) < 0)
		return error_code(err->code);
	vec_push(&rules->list, rule);
	return 0;
}

/* 1, 0 or an error. A script's module is only its service's name, so it is not looked at. */
static int rule_matches(const struct code_rule *rule, const struct frame *frame,
			const struct budget *budget, struct error *err)
{
	const char *const texts[] = { frame_plain_name(frame), frame->file,
				      frame->kind == FRAME_JIT ? NULL : frame->module };
	int found = 0;

	for (size_t i = 0; !found && i < ARRAY_SIZE(texts); i++)
		found = texts[i] ? pattern_matches(rule->pattern, texts[i], budget, err) : 0;
	return found;
}

int code_rules_apply(const struct code_rules *rules, struct profile *profile,
		     const struct budget *budget, struct error *err)
{
	profile_guess_layers(profile);
	vec_for_each(frame, &profile->frames) {
		int found = 0;

		for (size_t i = 0; !found && i < rules->list.count; i++) {
			found = rule_matches(&rules->list.items[i], frame, budget, err);
			if (found < 0)
				return found;
			if (found)
				frame_set_own(frame, rules->list.items[i].own);
		}
	}
	return 0;
}

void code_rules_free(struct code_rules *rules)
{
	vec_for_each(rule, &rules->list)
		pattern_free(rule->pattern);
	vec_free(&rules->list);
}
