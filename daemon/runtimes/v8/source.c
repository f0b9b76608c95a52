#include "runtimes/v8/source.h"

#include "base/map.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/places.h"

#define MAX_METHODS	65536
#define MAX_STARTS	65536
#define MAX_NAMES_BYTES KIB(256)

enum state {
	IN_CODE,
	IN_WORD,
	AFTER_SLASH,
	IN_LINE_COMMENT,
	IN_BLOCK_COMMENT,
	IN_STRING,
	IN_TEMPLATE,
	IN_REGEXP,
	IN_REGEXP_SET,
};

enum header_stage { NO_HEADER, AFTER_KEYWORD, BEFORE_BODY };

/* Tokens other than punctuation. */
enum { TOKEN_VALUE = 1, TOKEN_WORD, TOKEN_PROPERTY, TOKEN_ASSIGNMENT };

#define TEMPLATE_CLOSER '`' /* for the `}` that goes back to a template */

static bool is_word_part(uint16_t c)
{
	if (c < 0x80)
		return (uint16_t)((c | 0x20) - 'a') < 26 || (uint16_t)(c - '0') < 10 || c == '_' ||
		       c == '$';
	return c != 0xa0 && c != 0xfeff && c != 0x2028 && c != 0x2029;
}

static bool word_is(const struct v8_word *word, const char *text)
{
	if (word->length != strlen(text))
		return false;
	for (size_t i = 0; i < word->length; i++) {
		if (word->units[i] != (uint8_t)text[i])
			return false;
	}
	return true;
}

static void copy_word(struct v8_word *to, const struct v8_word *from)
{
	to->position = from->position;
	to->length = from->length;
	memcpy(to->units, from->units, from->length * sizeof(*from->units));
}

static bool word_is_any(const struct v8_word *word, const char *const *texts)
{
	while (*texts && !word_is(word, *texts))
		texts++;
	return *texts != NULL;
}

/* Only a parser can be sure. After `)` it is taken to divide, and after `}` not to. */
static bool slash_divides(const struct v8_source *source)
{
	static const char *const keywords[] = { "return", "typeof", "case", "in",	  "of",
						"else",	  "do",	    "void", "throw",	  "yield",
						"await",  "delete", "new",  "instanceof", NULL };

	if (source->token != TOKEN_WORD)
		return source->token == TOKEN_VALUE || source->token == TOKEN_PROPERTY ||
		       source->token == ')' || source->token == ']';
	return !word_is_any(&source->last_word, keywords);
}

static struct v8_definition define(const struct v8_word *word, uint32_t what)
{
	struct v8_definition definition = { word->position, .what = what };

	for (size_t i = 0; i < word->length; i++)
		definition.hash = v8_name_hash(definition.hash, word->units[i]);
	return definition;
}

static void lead_with_word(struct v8_source *source)
{
	const struct v8_word *word = &source->word;

	source->candidate = (struct v8_start){ word->position, source->lead };
	source->candidate_name = source->name;
	if (word_is(word, "function") || word_is(word, "async"))
		return;
	source->name = define(word, 0);
	source->lead = hash_bytes(word->units, word->length * sizeof(*word->units),
				  source->token == '.' && source->in_chain ? source->lead : 0);
}

static void add_start(struct v8_source *source)
{
	if (source->starts.count == MAX_STARTS)
		return;
	source->candidate_name.what = source->candidate.position;
	vec_push(&source->starts, source->candidate);
	vec_push(&source->definitions, source->candidate_name);
}

/* A class with no name of its own takes that of what it is assigned to. */
static void end_word(struct v8_source *source)
{
	bool is_property = source->token == '.' || source->token == '#';

	if (source->header.stage == AFTER_KEYWORD) {
		source->header.stage = BEFORE_BODY;
		if (!word_is(&source->word, "extends"))
			copy_word(&source->header.name, &source->word);
	} else if (!is_property && word_is(&source->word, "class")) {
		source->header.stage = AFTER_KEYWORD;
		source->header.depth = source->depth;
		source->header.name.length = 0;
		if (source->token == TOKEN_ASSIGNMENT)
			copy_word(&source->header.name, &source->last_word);
	}
	lead_with_word(source);
	copy_word(&source->last_word, &source->word);
	source->token = is_property ? TOKEN_PROPERTY : TOKEN_WORD;
}

static void open_bracket(struct v8_source *source, uint8_t closer, uint32_t class_name)
{
	if (source->depth == V8_SOURCE_MAX_DEPTH) {
		source->confused = true;
		return;
	}
	source->open[source->depth].closer = closer;
	source->open[source->depth++].class_name = class_name;
}

static void open_brace(struct v8_source *source)
{
	const struct v8_word *name = &source->header.name;
	uint32_t class_name = 0;

	if (source->header.stage != NO_HEADER && source->header.depth == source->depth) {
		source->header.stage = NO_HEADER;
		if (name->length && source->class_names.size < MAX_NAMES_BYTES) {
			class_name = source->class_names.size + 1;
			vec_push(&source->definitions,
				 define(name, V8_RENAMED_CLASS | (class_name - 1)));
			v8_add_utf16(&source->class_names, name->units, name->length);
			buf_add_char(&source->class_names, 0);
		}
	}
	open_bracket(source, '}', class_name);
}

static void open_parenthesis(struct v8_source *source, bool follows_word)
{
	static const char *const conditions[] = { "if",	   "for",  "while", "switch",
						  "catch", "with", "await", NULL };
	uint32_t class_name = source->depth ? source->open[source->depth - 1].class_name : 0;
	const char *scope = class_name ? source->class_names.data + class_name - 1 : "";

	if (class_name && source->methods.count < MAX_METHODS)
		vec_push(&source->methods, (struct v8_method){ source->position, class_name - 1 });
	open_bracket(source, ')', 0);
	source->open[source->depth - 1].start =
		(struct v8_start){ source->position, hash_string(scope, source->lead) };
	source->open[source->depth - 1].name = source->name;
	source->open[source->depth - 1].is_condition =
		follows_word && !class_name && word_is_any(&source->last_word, conditions);
}

static enum state close_bracket(struct v8_source *source, uint16_t c)
{
	uint8_t closer = source->depth ? source->open[--source->depth].closer : 0;

	if (closer == ')') {
		source->candidate = source->open[source->depth].start;
		source->candidate_name = source->open[source->depth].name;
		source->is_condition = source->open[source->depth].is_condition;
	}
	if (source->depth < source->header.depth)
		source->header.stage = NO_HEADER;
	if (closer == TEMPLATE_CLOSER && c == '}')
		return IN_TEMPLATE;
	source->confused |= closer != c;
	return IN_CODE;
}

static enum state take_punctuation(struct v8_source *source, uint16_t c)
{
	bool follows_name = source->token == TOKEN_WORD || source->token == TOKEN_PROPERTY;
	bool follows_word = source->token == TOKEN_WORD;

	if (c == '{' ? source->token == ')' && !source->is_condition :
		       c == '>' && source->previous == '=')
		add_start(source);
	if (c == '{' || c == '}' || c == ';')
		source->lead = 0;
	source->in_chain = follows_name;
	/* Then `class` was only the name of a property. */
	if (source->header.stage == AFTER_KEYWORD && c != '{')
		source->header.stage = NO_HEADER;
	source->token = c;
	switch (c) {
	case '"':
	case '\'':
		source->quote = c;
		return IN_STRING;
	case '`':
		return IN_TEMPLATE;
	case '{':
		open_brace(source);
		break;
	case '(':
		open_parenthesis(source, follows_word);
		break;
	case '[':
		open_bracket(source, ']', 0);
		break;
	case '}':
	case ')':
	case ']':
		return close_bracket(source, c);
	case '=':
		source->token = follows_name ? TOKEN_ASSIGNMENT : c;
		break;
	case '+':
	case '-':
		source->token = source->previous == c ? TOKEN_VALUE : c;
		break;
	case '!':
		return source->position == 1 && source->previous == '#' ? IN_LINE_COMMENT : IN_CODE;
	default:
		break;
	}
	return IN_CODE;
}

static enum state take_code(struct v8_source *source, uint16_t c)
{
	if (is_word_part(c)) {
		source->word.units[0] = c;
		source->word.position = source->position;
		source->word.length = 1;
		return IN_WORD;
	}
	if (c <= ' ' || c >= 0x80)
		return IN_CODE;
	return c == '/' ? AFTER_SLASH : take_punctuation(source, c);
}

/* In a string, a template or a regular expression. */
static enum state take_literal(struct v8_source *source, enum state state, uint16_t *c)
{
	source->token = TOKEN_VALUE;
	if (state == IN_STRING && *c != source->quote)
		source->lead = source->lead * 31 + *c;
	if (source->escaped || *c == '\\') {
		source->escaped = !source->escaped || *c == '\r';
		*c = 0;
		return state;
	}
	if (state == IN_TEMPLATE) {
		if (*c != '{' || source->previous != '$')
			return *c == '`' ? IN_CODE : state;
		source->token = '{';
		open_bracket(source, TEMPLATE_CLOSER, 0);
		return IN_CODE;
	}
	source->confused |= *c == '\n';
	if (state == IN_STRING)
		return *c == source->quote ? IN_CODE : state;
	if (state == IN_REGEXP_SET)
		return *c == ']' ? IN_REGEXP : state;
	if (*c == '[')
		return IN_REGEXP_SET;
	return *c == '/' ? IN_CODE : state;
}

/* Clears a character that must not pair with the next one. */
static enum state take(struct v8_source *source, uint16_t *c)
{
	switch (source->state) {
	case IN_WORD:
		if (!is_word_part(*c)) {
			end_word(source);
			return take_code(source, *c);
		}
		if (source->word.length < V8_SOURCE_MAX_WORD)
			source->word.units[source->word.length++] = *c;
		return IN_WORD;
	case IN_CODE:
		return take_code(source, *c);
	case AFTER_SLASH:
		if (*c == '/')
			return IN_LINE_COMMENT;
		if (*c == '*') {
			*c = 0;
			return IN_BLOCK_COMMENT;
		}
		if (!slash_divides(source))
			return take_literal(source, IN_REGEXP, c);
		source->token = '/';
		return take_code(source, *c);
	case IN_LINE_COMMENT:
		return *c == '\n' || *c == '\r' ? IN_CODE : IN_LINE_COMMENT;
	case IN_BLOCK_COMMENT:
		return *c == '/' && source->previous == '*' ? IN_CODE : IN_BLOCK_COMMENT;
	default:
		return take_literal(source, source->state, c);
	}
}

void v8_source_add(struct v8_source *source, const uint16_t *units, size_t count)
{
	for (size_t i = 0; i < count && !source->confused; i++, source->position++) {
		uint16_t c = units[i];

		source->state = take(source, &c);
		source->previous = c;
	}
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct v8_start *)a)->position,
		       ((const struct v8_start *)b)->position);
}

static int compare_definitions(const void *a, const void *b)
{
	return COMPARE(((const struct v8_definition *)a)->what,
		       ((const struct v8_definition *)b)->what);
}

static void number_starts(struct v8_source *source)
{
	AUTO(map) struct map all = {};
	AUTO(map) struct map seen = {};

	vec_sort(&source->starts, compare_starts);
	vec_for_each(start, &source->starts)
		map_insert(&all, start->mark + 1ULL, NULL)->value++;
	vec_for_each(start, &source->starts) {
		uint64_t lead = start->mark + 1ULL;
		uint64_t earlier = map_insert(&seen, lead, NULL)->value++;

		start->mark = ((uint32_t)hash_bytes(&earlier, sizeof(earlier), lead) >> 1 ?: 1) |
			      (map_find(&all, lead)->value > 1 ? V8_HAS_TWIN : 0);
	}
}

void v8_source_finish(struct v8_source *source)
{
	if (source->confused || source->depth || source->state > IN_LINE_COMMENT)
		source->methods.count = source->class_names.size = source->starts.count =
			source->definitions.count = 0;
	number_starts(source);
	vec_sort(&source->definitions, compare_definitions);
}

void v8_source_free(struct v8_source *source)
{
	vec_free(&source->methods);
	vec_free(&source->starts);
	vec_free(&source->definitions);
	buf_free(&source->class_names);
}
