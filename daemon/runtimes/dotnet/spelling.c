#include "runtimes/dotnet/spelling.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define DIGITS "0123456789"

static void add_part(struct dotnet_spelling *spelling, const char *text, size_t length)
{
	if (!length)
		return;
	if (spelling->name.size)
		buf_add_char(&spelling->name, '.');
	buf_add(&spelling->name, text, length);
}

/* It stays 0 for as long as each number is. */
static void add_to_twin(struct dotnet_spelling *spelling, uint32_t number)
{
	spelling->twin = spelling->twin * 64 + number;
}

/* The bracket that closes the one at the start; NULL if there is none. */
static const char *find_closing(const char *name, const char *end)
{
	size_t depth = 0;

	for (const char *at = name; *name == '<' && at < end; at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth)
			return at;
	}
	return NULL;
}

/* A made-up name is <OWNER>, a letter for its kind, and more. The owner may be made up too. */
static void add_member(struct dotnet_spelling *spelling, const char *name, const char *end)
{
	const char *closing = find_closing(name, end);

	if (!closing || closing == name + 1 || closing + 1 == end) {
		add_part(spelling, name, end - name);
		return;
	}

	const char *rest = closing + 1;
	AUTO_FREE char *suffix = xstrndup(rest, end - rest);

	add_member(spelling, name + 1, closing);
	if (text_after(suffix, "b__")) {
		/* The last number counts the lambdas in the owner. */
		add_part(spelling, "<lambda>", strlen("<lambda>"));
		add_to_twin(spelling, strtoul(strrchr(suffix, '_') + 1, NULL, 10));
	} else if (text_after(suffix, "g__")) {
		add_part(spelling, suffix + strlen("g__"), strcspn(suffix + strlen("g__"), "|"));
	}
}

size_t dotnet_state_machine_stem(const char *name)
{
	const char *closing = find_closing(name, name + strlen(name));

	return closing && closing > name + 1 && closing[1] == 'd' ? closing + 2 - name : 0;
}

void dotnet_spell_namespace(struct dotnet_spelling *spelling, const char *name)
{
	add_part(spelling, name, strlen(name));
}

void dotnet_spell_type(struct dotnet_spelling *spelling, const char *name, uint32_t earlier)
{
	const char *closing = find_closing(name, name + strlen(name));
	const char *arity = strchrnul(closing ?: name, '`');

	spelling->is_resumable = dotnet_state_machine_stem(name);
	if (spelling->is_resumable) {
		add_member(spelling, name, arity);
		add_to_twin(spelling, earlier);
		return;
	}
	/* It holds lambdas and the variables that they capture. */
	if (text_after(name, "<>c"))
		return;
	/* A type that is private to its file is <FILE>F, a hash, two underscores and its name. */
	if (closing && closing[1] == 'F' && strstr(closing, "__") && strstr(closing, "__") < arity)
		name = strstr(closing, "__") + 2;
	add_part(spelling, name, arity - name);
	add_to_twin(spelling, *arity ? strtoul(arity + 1, NULL, 10) : 0);
}

void dotnet_spell_method(struct dotnet_spelling *spelling, const char *name, uint32_t earlier)
{
	spelling->is_resumable = spelling->is_resumable && text_equal(name, "MoveNext");
	if (!spelling->is_resumable)
		add_member(spelling, name, name + strlen(name));
	spelling->twin += earlier;
}

void dotnet_spell_dynamic(struct dotnet_spelling *spelling, const char *name)
{
	buf_add_text(&spelling->name, "DynamicClass.");
	while (*name) {
		size_t digits = strspn(name, DIGITS);

		if (!digits || (name[digits] && name[digits] != '_'))
			buf_add(&spelling->name, name, digits ?: 1);
		name += digits ?: 1;
	}
}
