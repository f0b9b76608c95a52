#include "query/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/namesakes.h"

#define HEAP_LIMIT_KIB	   16384
#define STEPS_A_CLOCK_READ 16384
/* For one name. PCRE2's own match limit starts again at each position, so it bounds nothing. */
#define MAX_STEPS 20000000

struct pattern {
	char *text;
	char *literal; /* the one text that it matches, if it is of the form ^text$ */
	pcre2_code *code;
	pcre2_match_data *data;
	pcre2_match_context *context;
	struct map answers;
	struct buf subject;

	const struct budget *budget;
	uint64_t steps, step_limit;
};

static int on_step(UNUSED pcre2_callout_block *block, void *context)
{
	struct pattern *pattern = context;
	struct error late;

	if (++pattern->steps % STEPS_A_CLOCK_READ)
		return 0;
	if (pattern->steps > pattern->step_limit || budget_check(pattern->budget, 0, &late) < 0)
		return PCRE2_ERROR_CALLOUT;
	return 0;
}

static char *find_literal(const char *text)
{
	AUTO(buf) struct buf literal = {};

	if (*text++ != '^')
		return NULL;
	for (; *text && !strchr(".*+?()[]{}|^$", *text); text++) {
		if (*text == '\\' && (!*++text || isalnum((unsigned char)*text)))
			return NULL;
		buf_add_char(&literal, *text);
	}
	return text_equal(text, "$") ? xstrdup(buf_text(&literal)) : NULL;
}

int pattern_compile(const char *text, enum pattern_anchor anchor, struct pattern **ret,
		    struct error *err)
{
	AUTO(pattern) struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	uint32_t options = PCRE2_UTF | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY |
			   PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
	PCRE2_UCHAR reason[160];
	PCRE2_SIZE offset;
	int code;

	if (anchor == PATTERN_WHOLE)
		options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
	pattern->text = xstrdup(text);
	pattern->literal = find_literal(text);
	pattern->code =
		pcre2_compile((PCRE2_SPTR)text, strlen(text), options, &code, &offset, NULL);
	if (!pattern->code) {
		pcre2_get_error_message(code, reason, sizeof(reason));
		error_fill(err, -EINVAL, "'%.120s' is not a regular expression: %s at offset %zu",
			   text, (const char *)reason, offset);
		return error_hint(err, "put a backslash before each of .*+?()[]{}|^$\\ that stands "
				       "for itself");
	}
	pattern->data = pcre2_match_data_create(1, NULL);
	pattern->context = pcre2_match_context_create(NULL);
	if (!pattern->data || !pattern->context)
		return error_set(err, -ENOMEM, "out of memory for a regular expression");
	pcre2_set_callout(pattern->context, on_step, pattern);
	pcre2_set_heap_limit(pattern->context, HEAP_LIMIT_KIB);
	*ret = MOVE(pattern);
	return 0;
}

void pattern_free(struct pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_context_free(pattern->context);
	pcre2_match_data_free(pattern->data);
	pcre2_code_free(pattern->code);
	map_free(&pattern->answers);
	buf_free(&pattern->subject);
	free(pattern->text);
	free(pattern->literal);
	free(pattern);
}

const char *pattern_text(const struct pattern *pattern)
{
	return pattern->text;
}

static int run(struct pattern *pattern, const char *name)
{
	struct buf *subject = &pattern->subject;
	int result;

	pattern->step_limit = pattern->steps + MAX_STEPS;
	result = pcre2_match(pattern->code, (PCRE2_SPTR)name, strlen(name), 0, 0, pattern->data,
			     pattern->context);
	if (result > PCRE2_ERROR_UTF8_ERR1 || result < PCRE2_ERROR_UTF8_ERR21)
		return result;
	for (subject->size = 0; *name;)
		utf8_add(subject, utf8_next(&name));
	return pcre2_match(pattern->code, (PCRE2_SPTR)subject->data, subject->size, 0, 0,
			   pattern->data, pattern->context);
}

int pattern_matches(struct pattern *pattern, const char *name, const struct budget *budget,
		    struct error *err)
{
	uint64_t key = hash_string(name, 0);
	const struct map_entry *known = map_find(&pattern->answers, key);
	int result;

	if (known)
		return (int)known->value;
	pattern->budget = budget;
	result = run(pattern, name);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
		if (budget_check(budget, 0, err) < 0)
			error_prefix(err, "matching '%.120s'", pattern->text);
		else
			error_fill(err, -EINVAL,
				   "the regular expression '%.120s' backtracks too much",
				   pattern->text);
		return error_hint(err, "use a simpler pattern, with no repetition inside another");
	}
	map_insert(&pattern->answers, key, NULL)->value = result >= 0;
	return result >= 0;
}

int pattern_matches_frame(struct pattern *pattern, const struct frame *frame,
			  const struct budget *budget, struct error *err)
{
	if (pattern->literal && frame_answers_to(frame, pattern->literal))
		return 1;
	return pattern_matches(pattern, frame->name, budget, err) ?:
		       (frame->plain ? pattern_matches(pattern, frame->plain, budget, err) : 0);
}
