/* It looks only for two keywords. One in a comment or a string counts too, which does no harm. */
#include "runtimes/php/closures.h"

#include <ctype.h>

#include "base/map.h"
#include "bpf/runtimes/script_function.h"

#define MAX_SOURCE_BYTES MIB(2)

static bool is_in_word(uint8_t c)
{
	return isalnum(c) || c == '_' || c == '$' || c >= 0x80;
}

/* Moves past the word at the cursor, if there is one. */
static struct cursor take_word(struct cursor *text)
{
	const uint8_t *start = text->at;

	while (cursor_left(text) && is_in_word(*text->at))
		cursor_u8(text);
	return cursor_over(start, text->at - start);
}

static bool word_is(struct cursor word, const char *keyword)
{
	return cursor_left(&word) == strlen(keyword) &&
	       strncasecmp((const char *)word.at, keyword, strlen(keyword)) == 0;
}

uint32_t php_closure_twin(struct cursor source, uint32_t line)
{
	uint64_t place = 0;

	for (uint32_t at = 1; cursor_left(&source) && at <= line;) {
		struct cursor word = take_word(&source), rest = source;

		if (!cursor_left(&word))
			at += cursor_u8(&source) == '\n';
		if (!word_is(word, "function") && !word_is(word, "fn"))
			continue;
		while (cursor_left(&rest) && (isspace(*rest.at) || *rest.at == '&'))
			cursor_u8(&rest);
		word = take_word(&rest);
		while (cursor_left(&rest) && isspace(*rest.at))
			cursor_u8(&rest);
		if (cursor_u8(&rest) != '(')
			continue;
		if (cursor_left(&word))
			place = hash_bytes(word.at, cursor_left(&word), 0);
		else if (place++, at == line)
			return (uint32_t)place % INT32_MAX + 1;
	}
	return 0;
}

int php_find_closure(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		     struct error *err)
{
	AUTO(buf) struct buf source = {};
	struct script_function function;

	cursor_read(&request, &function, sizeof(function));
	if (buf_read_fd(&source, files[0], MAX_SOURCE_BYTES, err) < 0)
		return error_code(err->code);

	uint32_t twin = php_closure_twin(cursor_over(source.data, source.size), function.line);

	buf_add(reply, &twin, sizeof(twin));
	return 0;
}
