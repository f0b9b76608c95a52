#include "query/selector.h"

#include <ctype.h>

#include "base/text.h"
#include "query/pattern.h"

static const char *const operator_texts[] = {
	[MATCH_EQUAL] = "=",
	[MATCH_NOT_EQUAL] = "!=",
	[MATCH_PATTERN] = "=~",
	[MATCH_NOT_PATTERN] = "!~",
};

struct parser {
	const char *text, *at;
	struct error *err;
};

static int expected(const struct parser *parser, const char *what)
{
	error_fill(parser->err, -EINVAL, "expected %s at character %td of '%.200s'", what,
		   parser->at - parser->text + 1, parser->text);
	return error_hint(parser->err, "write it like {service=\"api\",thread=~\"worker.*\"}");
}

static void skip_spaces(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
}

static bool take(struct parser *parser, const char *token)
{
	const char *rest;

	skip_spaces(parser);
	rest = text_after(parser->at, token);
	if (rest)
		parser->at = rest;
	return rest;
}

static int parse_name(struct parser *parser, struct buf *name)
{
	const char *start;

	skip_spaces(parser);
	start = parser->at;
	while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
		buf_add_char(name, *parser->at++);
	if (!name->size)
		return expected(parser, "a label's name");
	if (*parser->at && strchr(".-/", *parser->at)) {
		size_t length = strcspn(start, "=!~ ,}");

		error_fill(parser->err, -EINVAL, "'%.*s' is not a label name", (int)MIN(length, 80),
			   start);
		return error_hint(parser->err, "did you mean '%s'?",
				  label_name_of(start, length).text);
	}
	return label_check_name(buf_text(name), parser->err);
}

static int parse_operator(struct parser *parser, enum match_operator *ret)
{
	/* Backwards, so that "=~" is tried before "=". */
	for (size_t i = ARRAY_SIZE(operator_texts); i-- > 0;) {
		if (take(parser, operator_texts[i])) {
			*ret = i;
			return 0;
		}
	}
	return expected(parser, "=, !=, =~ or !~");
}

/* \xNN is a byte; \uNNNN and \UNNNNNNNN are characters. */
static int parse_code(struct parser *parser, struct buf *value)
{
	char kind = *parser->at++;
	size_t length = kind == 'x' ? 2 : kind == 'u' ? 4 : 8;
	char digits[9] = {};
	unsigned long code;

	if (strspn(parser->at, "0123456789abcdefABCDEF") < length)
		return expected(parser, "hexadecimal digits");
	code = strtoul(memcpy(digits, parser->at, length), NULL, 16);
	if (code == 0 || code > 0x10ffff)
		return expected(parser, "a character that a label can hold");
	parser->at += length;
	if (kind == 'x')
		buf_add_char(value, (char)code);
	else
		utf8_add(value, code);
	return 0;
}

/* An escape that means nothing in a string keeps its backslash, so "\d+" and "\\d+" both work. */
static int parse_escape(struct parser *parser, struct buf *value)
{
	static const char written[] = "\\\"'nrt", meant[] = "\\\"'\n\r\t";
	const char *simple = *parser->at ? strchr(written, *parser->at) : NULL;

	if (simple) {
		buf_add_char(value, meant[simple - written]);
		parser->at++;
	} else if (*parser->at && strchr("xuU", *parser->at)) {
		return parse_code(parser, value);
	} else {
		buf_add_char(value, '\\');
	}
	return 0;
}

static int parse_string(struct parser *parser, struct buf *value)
{
	char quote;

	skip_spaces(parser);
	quote = *parser->at;
	if (quote != '"' && quote != '\'' && quote != '`')
		return expected(parser, "a value in quotes");
	for (parser->at++; *parser->at != quote;) {
		char c = *parser->at;

		if (!c)
			return expected(parser, "a closing quote");
		parser->at++;
		if (c != '\\' || quote == '`')
			buf_add_char(value, c);
		else if (parse_escape(parser, value) < 0)
			return -EINVAL;
	}
	parser->at++;
	return 0;
}

static int parse_matcher(struct parser *parser, struct selector *selector)
{
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf value = {};
	struct matcher matcher = {};

	if (parse_name(parser, &name) < 0 || parse_operator(parser, &matcher.relation) < 0 ||
	    parse_string(parser, &value) < 0)
		return -EINVAL;
	if (matcher.relation >= MATCH_PATTERN &&
	    pattern_compile(buf_text(&value), PATTERN_WHOLE, &matcher.pattern, parser->err) < 0)
		return error_wrap(parser->err, "label '%s'", buf_text(&name));
	matcher.name = buf_take(&name);
	matcher.value = buf_take(&value);
	vec_push(&selector->matchers, matcher);
	return 0;
}

int selector_parse(struct selector *selector, const char *text, struct error *err)
{
	struct parser parser = { text ?: "", text ?: "", err };
	bool braces = take(&parser, "{");

	do {
		skip_spaces(&parser);
		if (!*parser.at || *parser.at == '}')
			break;
		if (selector->matchers.count >= SELECTOR_MAX_MATCHERS)
			return error_set(err, -EINVAL, "a selector holds at most %d matchers",
					 SELECTOR_MAX_MATCHERS);
		if (parse_matcher(&parser, selector) < 0)
			return error_code(err->code);
	} while (take(&parser, ","));
	if (braces && !take(&parser, "}"))
		return expected(&parser, "',' or '}'");
	skip_spaces(&parser);
	return *parser.at ? expected(&parser, braces ? "the end" : "',' or the end") : 0;
}

void selector_require(struct selector *selector, const char *name, const char *value)
{
	vec_push(&selector->matchers, { .name = xstrdup(name), .value = xstrdup(value) });
}

int selector_matches(const struct selector *selector, const struct labels *labels,
		     const struct budget *budget, struct error *err)
{
	vec_for_each(matcher, &selector->matchers) {
		const char *value = labels_get(labels, matcher->name);
		bool wanted =
			matcher->relation == MATCH_EQUAL || matcher->relation == MATCH_PATTERN;
		int found = matcher->pattern ?
				    pattern_matches(matcher->pattern, value, budget, err) :
				    text_equal(value, matcher->value);

		if (found < 0)
			return found;
		if (found != wanted)
			return 0;
	}
	return 1;
}

bool selector_mentions(const struct selector *selector, const char *name)
{
	vec_for_each(matcher, &selector->matchers)
		if (text_equal(matcher->name, name))
			return true;
	return false;
}

void selector_format(const struct selector *selector, struct buf *out)
{
	buf_add_char(out, '{');
	vec_for_each(matcher, &selector->matchers) {
		buf_printf(out, "%s%s%s", matcher == selector->matchers.items ? "" : ",",
			   matcher->name, operator_texts[matcher->relation]);
		label_quote(matcher->value, out);
	}
	buf_add_char(out, '}');
}

void matcher_free(struct matcher *matcher)
{
	free(matcher->name);
	free(matcher->value);
	pattern_free(matcher->pattern);
}

void selector_free(struct selector *selector)
{
	vec_for_each(matcher, &selector->matchers)
		matcher_free(matcher);
	vec_free(&selector->matchers);
}

int labels_parse(struct labels *labels, const char *text, struct error *err)
{
	AUTO(selector) struct selector selector = {};
	AUTO(labels) struct labels parsed = {};

	if (selector_parse(&selector, text, err) < 0)
		return error_code(err->code);
	vec_for_each(matcher, &selector.matchers) {
		if (matcher->relation != MATCH_EQUAL) {
			error_fill(err, -EINVAL, "the label '%s' cannot be set with %s",
				   matcher->name, operator_texts[matcher->relation]);
			return error_hint(err, "write it like {service=\"api\",release=\"v2\"}");
		}
		if (*labels_get(&parsed, matcher->name))
			return error_set(err, -EINVAL, "the label '%s' is given twice",
					 matcher->name);
		if (strlen(matcher->value) > LABEL_VALUE_MAX)
			return error_set(err, -EINVAL, "the value of '%s' is longer than %d bytes",
					 matcher->name, LABEL_VALUE_MAX);
		labels_set(&parsed, matcher->name, matcher->value);
	}
	labels_merge(labels, &parsed);
	return 0;
}
