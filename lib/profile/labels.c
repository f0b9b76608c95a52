#include "profile/labels.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"

/* Cuts between characters, never within one. */
static char *copy_value(const char *value)
{
	const char *end = value;

	for (const char *next = value; *next; end = next) {
		utf8_next(&next);
		if (next - value > LABEL_VALUE_MAX)
			break;
	}
	return xstrndup(value, end - value);
}

void labels_set(struct labels *labels, const char *name, const char *value)
{
	struct label fresh = {};
	struct label *pairs = labels->pairs.items;
	size_t at = 0;

	/* Copied first, since the arguments may be this set's own strings. */
	if (value && *value)
		fresh = (struct label){ xstrdup(name), copy_value(value) };
	while (at < labels->pairs.count && strcmp(pairs[at].name, name) < 0)
		at++;
	if (at < labels->pairs.count && text_equal(pairs[at].name, name)) {
		free(pairs[at].name);
		free(pairs[at].value);
		vec_remove(&labels->pairs, at);
	}
	if (!fresh.name)
		return;
	vec_push(&labels->pairs, fresh);
	pairs = labels->pairs.items;
	memmove(pairs + at + 1, pairs + at, (labels->pairs.count - 1 - at) * sizeof(*pairs));
	pairs[at] = fresh;
}

const char *labels_get(const struct labels *labels, const char *name)
{
	vec_for_each(pair, &labels->pairs)
		if (text_equal(pair->name, name))
			return pair->value;
	return "";
}

void labels_merge(struct labels *into, const struct labels *from)
{
	vec_for_each(pair, &from->pairs)
		labels_set(into, pair->name, pair->value);
}

uint64_t labels_hash(const struct labels *labels)
{
	uint64_t hash = 0;

	vec_for_each(pair, &labels->pairs)
		hash = hash_string(pair->value, hash_string(pair->name, hash));
	return hash;
}

void label_quote(const char *value, struct buf *out)
{
	buf_add_char(out, '"');
	for (; *value; value++) {
		if (*value == '"' || *value == '\\' || *value == '\n')
			buf_add_char(out, '\\');
		buf_add(out, *value == '\n' ? "n" : value, 1);
	}
	buf_add_char(out, '"');
}

void labels_format(const struct labels *labels, struct buf *out)
{
	buf_add_char(out, '{');
	vec_for_each(pair, &labels->pairs) {
		buf_printf(out, "%s%s=", pair == labels->pairs.items ? "" : ",", pair->name);
		label_quote(pair->value, out);
	}
	buf_add_char(out, '}');
}

int label_check_name(const char *name, struct error *err)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) || name[length] == '_')
		length++;
	if (length > 0 && length <= LABEL_NAME_MAX && !name[length] &&
	    !isdigit((unsigned char)name[0]))
		return 0;
	error_fill(err, -EINVAL, "'%.80s' is not a label name", name);
	return error_hint(err, "use up to %d letters, digits and underscores, with no digit first",
			  LABEL_NAME_MAX);
}

void labels_free(struct labels *labels)
{
	vec_for_each(pair, &labels->pairs) {
		free(pair->name);
		free(pair->value);
	}
	vec_free(&labels->pairs);
}

struct label_name label_name_of(const char *spelt, size_t length)
{
	struct label_name name = {};

	for (size_t i = 0; i < MIN(length, LABEL_NAME_MAX); i++) {
		unsigned char c = spelt[i];

		name.text[i] = (char)(c < 0x80 && (i ? isalnum(c) : isalpha(c)) ? c : '_');
	}
	return name;
}

bool labels_is_own(const struct labels *labels, const char *name)
{
	for (const char *at = labels_get(labels, LABEL_OWN); *at; at += *at == ',') {
		size_t length = strcspn(at, ",");

		if (text_equal(label_name_of(at, length).text, name))
			return true;
		at += length;
	}
	return false;
}

bool labels_set_own(struct labels *labels, const char *spelt, const char *value)
{
	struct label_name name = label_name_of(spelt, strlen(spelt));
	const char *listed = labels_get(labels, LABEL_OWN);
	AUTO_FREE char *longer = xasprintf("%s%s%s", listed, *listed ? "," : "",
					   strchr(spelt, ',') ? name.text : spelt);

	if (!*spelt || strlen(spelt) > LABEL_NAME_MAX || text_equal(name.text, LABEL_OWN))
		return false;
	if (!labels_is_own(labels, name.text)) {
		if (strlen(longer) > LABEL_VALUE_MAX)
			return false;
		labels_set(labels, LABEL_OWN, longer);
	}
	labels_set(labels, name.text, value);
	return true;
}

uint64_t labels_series_hash(const struct labels *labels)
{
	uint64_t hash = 0;

	vec_for_each(pair, &labels->pairs)
		if (!text_equal(pair->name, LABEL_OWN) && !labels_is_own(labels, pair->name))
			hash = hash_string(pair->value, hash_string(pair->name, hash));
	return hash;
}
