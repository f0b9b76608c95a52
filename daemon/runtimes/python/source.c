#include "runtimes/python/source.h"

#include <ctype.h>

#define MAX_DEPTH 100 /* the parser's own limit on indentation */
#define MAX_NAME  200
#define TAB_STOP  8

struct scope {
	const char *name; /* NULL for a statement that defines nothing */
	size_t length, indent;
	bool is_function;
};

struct scanner {
	struct cursor text;
	uint32_t line;
};

static int peek(const struct scanner *scanner)
{
	return cursor_left(&scanner->text) ? *scanner->text.at : 0;
}

static int next(struct scanner *scanner)
{
	int c = cursor_u8(&scanner->text);

	if (c == '\r' && peek(scanner) == '\n')
		c = cursor_u8(&scanner->text);
	scanner->line += c == '\n';
	return c;
}

static bool take_pair(struct scanner *scanner, int quote)
{
	struct cursor *text = &scanner->text;

	return cursor_left(text) >= 2 && text->at[0] == quote && text->at[1] == quote &&
	       cursor_take(text, 2);
}

/* Even in a raw string, a backslash keeps the next character from ending it. */
static void skip_string(struct scanner *scanner, int quote)
{
	bool triple = take_pair(scanner, quote);

	for (int c; (c = next(scanner));) {
		if (c == '\\')
			next(scanner);
		else if (c == quote && (!triple || take_pair(scanner, quote)))
			return;
	}
}

/* To the end of the logical line. */
static void skip_statement(struct scanner *scanner)
{
	int depth = 0;

	for (int c; (c = next(scanner)) && (c != '\n' || depth > 0);) {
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

static size_t skip_blanks(struct scanner *scanner)
{
	size_t column = 0;

	while (peek(scanner) == ' ' || peek(scanner) == '\t' || peek(scanner) == '\f') {
		int c = next(scanner);

		column = c == ' ' ? column + 1 : c == '\t' ? (column / TAB_STOP + 1) * TAB_STOP : 0;
	}
	return column;
}

static void take_word(struct scanner *scanner, struct scope *word)
{
	word->name = (const char *)scanner->text.at;
	for (word->length = 0;
	     isalnum(peek(scanner)) || peek(scanner) == '_' || peek(scanner) > 127; word->length++)
		next(scanner);
	skip_blanks(scanner);
}

static bool is_named(const struct scope *scope, const char *name)
{
	return scope->name && scope->length == strlen(name) &&
	       memcmp(scope->name, name, scope->length) == 0;
}

static struct scope read_statement(struct scanner *scanner, size_t indent)
{
	struct scope scope = { .indent = indent };

	take_word(scanner, &scope);
	if (is_named(&scope, "async"))
		take_word(scanner, &scope);
	scope.is_function = is_named(&scope, "def");
	if (scope.is_function || is_named(&scope, "class"))
		take_word(scanner, &scope);
	else
		scope.name = NULL;
	skip_statement(scanner);
	return scope;
}

static void add_scopes(const struct scope *scopes, size_t depth, struct buf *out)
{
	for (size_t i = 0; i < depth; i++) {
		buf_add(out, scopes[i].name, MIN(scopes[i].length, MAX_NAME));
		buf_add_text(out, scopes[i].is_function ? ".<locals>." : ".");
	}
}

/* A definition's first line is that of its first decorator. A lambda or a comprehension, whose
 * name is in angle brackets, belongs to the scope of its statement. */
bool python_source_qualify(struct cursor source, uint32_t line, const char *name, struct buf *out)
{
	struct scanner scanner = { source, 1 };
	struct scope scopes[MAX_DEPTH];
	size_t depth = 0;

	while (peek(&scanner) && depth < MAX_DEPTH) {
		size_t indent = skip_blanks(&scanner);
		int first = peek(&scanner);
		struct scope statement = read_statement(&scanner, indent);

		if (first == '#' || first == '\n' || first == '\r')
			continue;
		while (depth && scopes[depth - 1].indent >= indent)
			depth--;
		if ((scanner.line > line || !peek(&scanner)) && (first != '@' || *name == '<')) {
			if (*name != '<' && !is_named(&statement, name))
				return false;
			add_scopes(scopes, depth, out);
			return true;
		}
		if (statement.name)
			scopes[depth++] = statement;
	}
	return false;
}
