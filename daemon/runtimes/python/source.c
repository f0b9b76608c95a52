#include "runtimes/python/source.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

#define MAX_DEPTH 100 /* the parser's own limit on indentation */
#define MAX_NAME  200
#define TAB_STOP  8

struct python_scope {
	const char *name; /* NULL for a statement that defines nothing */
	size_t length, indent;
	bool is_function;
	uint64_t key; /* a hash of its qualified name */
};

/* A `def`, a `class`, a `lambda`, or the `for` of a comprehension. */
struct python_definition {
	uint64_t key;
	uint32_t line;
};

struct python_scanner {
	struct cursor text;
	uint32_t line;
	uint64_t scope_key; /* of the statement in hand */
	VEC(struct python_definition) definitions;
};

static int peek(const struct python_scanner *scanner)
{
	return cursor_left(&scanner->text) ? *scanner->text.at : 0;
}

static int next(struct python_scanner *scanner)
{
	int c = cursor_u8(&scanner->text);

	if (c == '\r' && peek(scanner) == '\n')
		c = cursor_u8(&scanner->text);
	scanner->line += c == '\n';
	return c;
}

static bool take_pair(struct python_scanner *scanner, int quote)
{
	struct cursor *text = &scanner->text;

	return cursor_left(text) >= 2 && text->at[0] == quote && text->at[1] == quote &&
	       cursor_take(text, 2);
}

/* Even in a raw string, a backslash keeps the next character from ending it. */
static void skip_string(struct python_scanner *scanner, int quote)
{
	bool triple = take_pair(scanner, quote);

	for (int c; (c = next(scanner));) {
		if (c == '\\')
			next(scanner);
		else if (c == quote && (!triple || take_pair(scanner, quote)))
			return;
	}
}

static bool is_word_part(int c)
{
	return isalnum(c) || c == '_' || c > 127;
}

static bool is_named(const struct python_scope *scope, const char *name)
{
	return scope->name && scope->length == strlen(name) &&
	       memcmp(scope->name, name, scope->length) == 0;
}

static struct python_scope take_word(struct python_scanner *scanner)
{
	struct python_scope word = { .name = (const char *)scanner->text.at };

	for (; is_word_part(peek(scanner)); word.length++)
		next(scanner);
	return word;
}

static uint64_t define(struct python_scanner *scanner, const struct python_scope *word)
{
	uint64_t key = hash_bytes(word->name, word->length, scanner->scope_key);

	vec_push(&scanner->definitions, { key, scanner->line });
	return key;
}

/* To the end of the logical line. */
static void skip_statement(struct python_scanner *scanner)
{
	int depth = 0;

	for (;;) {
		struct python_scope word = take_word(scanner);

		if (is_named(&word, "lambda") || (depth > 0 && is_named(&word, "for")))
			define(scanner, &word);

		int c = next(scanner);

		if (!c || (c == '\n' && depth <= 0))
			return;
		if (c == '\\')
			next(scanner);
		else if (c == '"' || c == '\'')
			skip_string(scanner, c);
		else if (c == '(' || c == '[' || c == '{')
			depth++;
		else if (c == ')' || c == ']' || c == '}')
			depth--;
		while (c == '#' && peek(scanner) && peek(scanner) != '\n')
			next(scanner);
	}
}

static size_t skip_blanks(struct python_scanner *scanner)
{
	size_t column = 0;

	while (peek(scanner) == ' ' || peek(scanner) == '\t' || peek(scanner) == '\f') {
		int c = next(scanner);

		column = c == ' ' ? column + 1 : c == '\t' ? (column / TAB_STOP + 1) * TAB_STOP : 0;
	}
	return column;
}

static bool take_keyword(struct python_scanner *scanner, const char *keyword)
{
	struct cursor before = scanner->text;
	struct python_scope word = take_word(scanner);

	if (is_named(&word, keyword) && skip_blanks(scanner))
		return true;
	scanner->text = before;
	return false;
}

static struct python_scope read_statement(struct python_scanner *scanner, size_t indent)
{
	struct python_scope scope = {};

	take_keyword(scanner, "async");

	bool is_function = take_keyword(scanner, "def");

	if (is_function || take_keyword(scanner, "class")) {
		scope = take_word(scanner);
		scope.key = define(scanner, &scope);
	}
	scope.is_function = is_function;
	scope.indent = indent;
	skip_statement(scanner);
	return scope;
}

static void add_scopes(const struct python_scope *scopes, size_t depth, struct buf *out)
{
	for (size_t i = 0; i < depth; i++) {
		buf_add(out, scopes[i].name, MIN(scopes[i].length, MAX_NAME));
		buf_add_text(out, scopes[i].is_function ? ".<locals>." : ".");
	}
}

static uint32_t find_twin(const struct python_scanner *scanner, uint64_t key, uint32_t line)
{
	uint32_t all = 0, before = 0;

	vec_for_each(definition, &scanner->definitions) {
		all += definition->key == key;
		before += definition->key == key && definition->line < line;
	}
	return all > 1 ? before + 1 : 0;
}

/* A definition's first line is that of its first decorator. A lambda or a comprehension, whose
 * name is in angle brackets, belongs to the scope of its statement. */
bool python_source_find(struct cursor source, uint32_t line, const char *name, struct buf *scope,
			uint32_t *twin)
{
	const char *word = *name != '<' ? name : text_equal(name, "<lambda>") ? "lambda" : "for";
	struct python_scanner scanner = { source, .line = 1 };
	struct python_scope scopes[MAX_DEPTH];
	bool found = false;
	uint64_t key = 0;
	size_t depth = 0;

	while (peek(&scanner) && depth < MAX_DEPTH) {
		size_t indent = skip_blanks(&scanner);
		int first = peek(&scanner);

		if (first == '#' || first == '\n' || first == '\r') {
			skip_statement(&scanner);
			continue;
		}
		while (depth && scopes[depth - 1].indent >= indent)
			depth--;
		scanner.scope_key = depth ? scopes[depth - 1].key : 0;

		struct python_scope statement = read_statement(&scanner, indent);

		if (!found && (scanner.line > line || !peek(&scanner)) &&
		    (first != '@' || *name == '<')) {
			found = *name == '<' || is_named(&statement, name);
			if (!found)
				break;
			add_scopes(scopes, depth, scope);
			key = hash_bytes(word, strlen(word), scanner.scope_key);
		}
		if (statement.name)
			scopes[depth++] = statement;
	}
	if (found)
		*twin = find_twin(&scanner, key, line);
	vec_free(&scanner.definitions);
	return found;
}
