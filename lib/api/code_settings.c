#include "api/code_settings.h"

#include <ctype.h>

#include "base/text.h"
#include "languages/layer.h"
#include "languages/spelling.h"

enum { FIELD_PATH, FIELD_LINE, FIELD_SERVICE, FIELD_RELEASE, FIELD_COUNT };

static const char *const fields[FIELD_COUNT] = { "{path}", "{line}", "{service}", "{release}" };

/* The field that the text starts with, or FIELD_COUNT. */
static int field_at(const char *text)
{
	int field = 0;

	while (field < FIELD_COUNT && !text_after(text, fields[field]))
		field++;
	return field;
}

int code_settings_add_rule(struct code_settings *settings, const char *pattern, bool own,
			   struct error *err)
{
	AUTO(code_rules) struct code_rules trial = {};

	if (code_rules_add(&trial, pattern, own, err) < 0)
		return error_code(err->code);
	vec_push(&settings->rules, { xstrdup(pattern), own });
	return 0;
}

static bool is_web_address(const char *text)
{
	return text_after(text, "https://") || text_after(text, "http://");
}

int code_settings_add_link(struct code_settings *settings, const char *text, struct error *err)
{
	const char *equals = is_web_address(text) ? NULL : strchr(text, '=');
	const char *url = equals ? equals + 1 + strspn(equals + 1, " ") : text;
	size_t length = equals ? (size_t)(equals - text) : 0;

	if (!is_web_address(url) || !strstr(url, fields[FIELD_PATH])) {
		error_fill(err, -EINVAL, "it is not an http:// or https:// URL with {path} in it");
		return error_hint(err,
				  "write it like "
				  "https://git.example.com/shop/blob/{release}/{path}#L{line}");
	}
	for (const char *at = url; (at = strchr(at, '{')); at++) {
		if (field_at(at) == FIELD_COUNT) {
			error_fill(err, -EINVAL, "there is no field %.*s}", (int)strcspn(at, "}"),
				   at);
			return error_hint(err, "use {path}, {line}, {service} or {release}");
		}
	}
	while (length && strchr("/ ", text[length - 1]))
		length--;
	vec_push(&settings->links,
		 { xasprintf("%.*s%s", (int)length, text, equals ? "/" : ""), xstrdup(url) });
	return 0;
}

int code_settings_give_rules(const struct code_settings *settings, struct code_rules *rules,
			     struct error *err)
{
	vec_for_each(rule, &settings->rules)
		if (code_rules_add(rules, rule->pattern, rule->own, err) < 0)
			return error_code(err->code);
	return 0;
}

static void add_escaped(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (isalnum((unsigned char)*text) || strchr("-._~/", *text))
			buf_add_char(out, *text);
		else
			buf_printf(out, "%%%02X", (unsigned char)*text);
	}
}

static bool fill_in(const char *url, const char *const values[FIELD_COUNT], struct buf *out)
{
	out->size = 0;
	while (*url) {
		int field = field_at(url);

		if (field == FIELD_COUNT) {
			buf_add_char(out, *url++);
			continue;
		}
		if (!*values[field])
			return false;
		add_escaped(out, values[field]);
		url += strlen(fields[field]);
	}
	return true;
}

/* What follows the folder in a path, or NULL. "shop/" is not in "/srv/workshop/a.py". */
static const char *after_folder(const char *path, const char *folder)
{
	for (const char *at = path; (at = strstr(at, folder)); at++)
		if (at == path || at[-1] == '/' || *folder == '/')
			return at + strlen(folder);
	return NULL;
}

bool code_settings_link(const struct code_settings *settings, const struct frame *frame,
			const struct build *build, struct buf *out)
{
	AUTO_FREE char *line = xasprintf("%u", frame->at);
	AUTO(buf) struct buf path = {};
	const char *values[FIELD_COUNT] = { [FIELD_LINE] = line,
					    [FIELD_SERVICE] = build ? build->service : "",
					    [FIELD_RELEASE] = build ? build->release : "" };

	frame_source_path(frame, &path);
	vec_for_each(link, &settings->links) {
		if (*link->folder)
			values[FIELD_PATH] = after_folder(frame->file ?: "", link->folder);
		else if (frame_layer(frame) == LAYER_OWN)
			values[FIELD_PATH] = buf_text(&path) + (*buf_text(&path) == '/');
		if (values[FIELD_PATH])
			return fill_in(link->url, values, out);
	}
	return false;
}

void code_settings_free(struct code_settings *settings)
{
	vec_for_each(rule, &settings->rules)
		free(rule->pattern);
	vec_for_each(link, &settings->links) {
		free(link->folder);
		free(link->url);
	}
	vec_free(&settings->rules);
	vec_free(&settings->links);
}
