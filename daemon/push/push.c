#include "push/push.h"

#include <stdio.h>

#include "base/text.h"

static void take_hidden_label(struct push *push, const char *name, const char *value)
{
	if (text_equal(name, "__name__"))
		snprintf(push->family, sizeof(push->family), "%s", value);
	else if (text_equal(name, "__delta__"))
		push->is_delta = text_equal(value, "false"); /* "do not work out a delta" */
	else if (text_equal(name, "__session_id__"))
		push->session = hash_string(value, 0);
}

int push_set_label(struct push *push, const char *name, const char *value, struct error *err)
{
	struct label_name fit = label_name_of(name, strlen(name));

	if (!*name)
		return error_set(err, -EINVAL, "the label with the value '%.80s' has no name",
				 value);
	push->from_sdk |= text_equal(name, "otel.scope.name");
	if (text_after(fit.text, "__")) {
		take_hidden_label(push, name, value);
		return 0;
	}
	if (push->labels.pairs.count == PUSH_MAX_LABELS)
		return error_set(err, -E2BIG, "there are more labels than the limit of %d",
				 PUSH_MAX_LABELS);
	/* `service` is the application's name, so a tag of that name needs another. */
	if (text_equal(fit.text, "service_name"))
		labels_set(&push->labels, "service", value);
	else
		labels_set(&push->labels, text_equal(name, "service") ? "service_tag" : fit.text,
			   value);
	return 0;
}

static char *trimmed(char *text)
{
	char *end = text + strlen(text);

	while (end > text && end[-1] == ' ')
		*--end = '\0';
	return text + strspn(text, " ");
}

static int refuse_name(const char *text, struct error *err)
{
	error_fill(err, -EINVAL, "'%.120s' is not a name with labels", text);
	return error_hint(err, "write shop, or shop{env=prod,zone=a}");
}

/* As in Pyroscope, a value has no quotes, and cannot hold a comma or a closing brace. */
int push_set_name(struct push *push, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = trimmed(copy);
	char *name = strsep(&rest, "{");

	if (rest && !text_ends_with(rest, "}"))
		return refuse_name(text, err);
	if (rest)
		rest[strlen(rest) - 1] = '\0';
	labels_set(&push->labels, "service", trimmed(name));
	for (char *value; (value = strsep(&rest, ","));) {
		name = trimmed(strsep(&value, "="));
		if (!value && *name)
			return refuse_name(text, err);
		if (value && push_set_label(push, name, trimmed(value), err) < 0)
			return error_code(err->code);
	}
	return *labels_get(&push->labels, "service") ? 0 : refuse_name(text, err);
}

void push_free(struct push *push)
{
	labels_free(&push->labels);
	json_decref(MOVE(push->type_config));
}
