#include "options/config.h"

#include <ini.h>

#include "base/alloc.h"
#include "base/text.h"

#define CONFIG_MAX_SIZE MIB(1)
#define CONFIG_MAX_LINE 4096

struct config_parse {
	const char *rest;
	int line;
	config_setter set;
	void *context;
	struct error *err;
	bool failed;
};

/* Feeding inih a line at a time is the only way to know the line that its handler is called for. */
static char *next_line(char *into, int size, void *context)
{
	struct config_parse *parse = context;
	size_t length = strcspn(parse->rest, "\r\n");

	if (parse->failed || !*parse->rest)
		return NULL;
	parse->line++;
	if (length >= (size_t)size) {
		error_fill(parse->err, -EINVAL, "the line is longer than %d bytes", size - 1);
		parse->failed = true;
		return NULL;
	}
	*(char *)mempcpy(into, parse->rest, length) = '\0';
	parse->rest += length;
	parse->rest += *parse->rest == '\r';
	parse->rest += *parse->rest == '\n';
	return into;
}

static char *unquoted(const char *value)
{
	size_t length = strlen(value);

	if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0])
		return xstrndup(value + 1, length - 2);
	return xstrdup(value);
}

/* Word processors and web pages put these in; in a path or a label they would pass unseen. */
static int check_typography(const char *text, struct error *err)
{
	while (*text) {
		uint32_t c = utf8_next(&text);

		if (c == REPLACEMENT_CHARACTER) {
			error_fill(err, -EINVAL, "the line is not valid UTF-8");
			return error_hint(err, "save the file as UTF-8");
		}
		if (c == 0xa0 || c == 0x200b || c == 0xfeff || (c >= 0x2018 && c <= 0x201e)) {
			error_fill(err, -EINVAL,
				   "the line holds U+%04X, a typographic space or quote", c);
			return error_hint(err, "type it again with plain spaces and quotes");
		}
	}
	return 0;
}

static int apply_key(struct config_parse *parse, const char *section, const char *key,
		     const char *text)
{
	AUTO_FREE char *value = unquoted(text);

	if (*section) {
		error_fill(parse->err, -EINVAL, "'%s' is under [%s], but the file has no sections",
			   key, section);
		return error_hint(parse->err, "remove the line [%s]", section);
	}
	if (check_typography(key, parse->err) < 0 || check_typography(value, parse->err) < 0)
		return -EINVAL;
	if (text_after(value, "~/")) {
		error_fill(parse->err, -EINVAL, "'%s' starts with ~, which only a shell expands",
			   key);
		return error_hint(parse->err, "write the whole path");
	}
	return parse->set(parse->context, key, value, parse->err);
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
	struct config_parse *parse = context;

	parse->failed = apply_key(parse, section, key, value) < 0;
	return !parse->failed;
}

int config_read(const char *path, config_setter set, void *context, struct error *err)
{
	AUTO(buf) struct buf text = {};
	struct config_parse parse = { .set = set, .context = context, .err = err };
	int bad_line;

	if (buf_read_file(&text, path, CONFIG_MAX_SIZE, err) < 0)
		return error_wrap(err, "bad config file");
	parse.rest = buf_text(&text);
	if (strlen(parse.rest) != text.size) {
		error_fill(err, -EINVAL, "%s holds NUL bytes, as a UTF-16 file does", path);
		return error_hint(err, "save it as UTF-8");
	}
	ini_max_line = CONFIG_MAX_LINE;
	ini_allow_multiline = false;
	ini_inline_comment_prefixes = ";#";
	ini_stop_on_first_error = true;
	bad_line = ini_parse_stream(next_line, &parse, on_key, &parse);
	if (parse.failed)
		return error_wrap(err, "%s:%d", path, parse.line);
	if (bad_line) {
		error_fill(err, -EINVAL, "%s:%d: expected 'key = value'", path, bad_line);
		return error_hint(err, "write a switch as 'no-offcpu = yes', and start a comment "
				       "with #");
	}
	return 0;
}
