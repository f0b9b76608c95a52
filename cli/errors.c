#include "errors.h"

#include "base/text.h"
#include "terminal.h"

/* The flag that a quoted parameter at the start of `text` stands for, as in 'base_from'. */
static const struct flag *quoted_flag(const struct command *command, const char *text)
{
	AUTO_FREE char *name = xstrndup(text + 1, strcspn(text + 1, "'"));
	const char *rest = command ? command->flags : "";
	const struct flag *flag;

	if (text[0] != '\'' || !text[1 + strlen(name)])
		return NULL;
	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	while ((flag = command_next_flag(&rest)) && !text_equal(flag->name, name))
		;
	return flag;
}

/* Other quoted words may be the user's own, so only those after `lead` are taken for parameters. */
static void add_naming_flags(struct buf *out, const struct command *command, const char *text,
			     const char *lead)
{
	for (const char *at; (at = strcasestr(text, lead));) {
		const struct flag *flag = quoted_flag(command, at += strlen(lead));

		buf_add(out, text, at - text);
		text = at;
		if (flag) {
			buf_printf(out, "--%s", flag->name);
			text += strlen(flag->name) + 2;
		}
	}
	buf_add_text(out, text);
}

void print_error(const struct invocation *invocation, const struct error *err)
{
	AUTO(buf) struct buf line = {};

	add_naming_flags(&line, invocation->command, err->message, "bad ");
	if (*err->hint)
		buf_add_text(&line, "; ");
	add_naming_flags(&line, invocation->command, err->hint, "give ");
	print_note("%s", buf_text(&line));
}
