/* The server's errors name the API's parameters. Here those become the command's flags. */
#include "errors.h"

#include "base/text.h"
#include "terminal.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz_"

static const struct flag *flag_for(const struct command *command, const char *param, size_t length)
{
	AUTO_FREE char *name = xstrndup(param, length);
	const char *rest = command ? command->flags : "";
	const struct flag *flag;

	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	while ((flag = command_next_flag(&rest)) && !text_equal(flag->name, name))
		;
	return flag;
}

/* An error may quote the user's own words, which must stay as they are. */
enum wording {
	WORDS_OF_USER, /* only "bad 'from'" and 'base_from' are parameters */
	WORDS_QUOTED,  /* so is any 'from' */
	WORDS_GIVEN,   /* and so are base_from and from=now */
};

/* Adds the word at the start of `text`, as a flag if it is a parameter. Returns what follows. */
static const char *add_word(struct buf *out, const struct command *command, const char *text,
			    enum wording wording)
{
	bool quoted = *text == '\'';
	const char *name = text + quoted, *end = name + strspn(name, NAME_LETTERS);
	const struct flag *flag = flag_for(command, name, end - name);
	bool compound = memchr(name, '_', end - name);

	if (flag && quoted && *end == '\'' &&
	    (wording != WORDS_OF_USER || compound || text_ends_with(buf_text(out), "bad "))) {
		buf_printf(out, "--%s", flag->name);
		return end + 1;
	}
	if (flag && !quoted && wording == WORDS_GIVEN && (compound || *end == '=')) {
		buf_printf(out, "--%s%s", flag->name, *end == '=' ? " " : "");
		return end + (*end == '=');
	}
	end = strchrnul(text, ' ');
	end += *end == ' ';
	buf_add(out, text, end - text);
	return end;
}

static void add_naming_flags(struct buf *out, const struct command *command, const char *text,
			     enum wording wording)
{
	while (*text)
		text = add_word(out, command, text, wording);
}

void print_error(const struct invocation *invocation, const struct error *err)
{
	const char *message = err->message, *hint = err->hint;
	const struct command *command = invocation->command;
	bool of_parameter =
		*message == '\'' && flag_for(command, message + 1, strcspn(message + 1, "'"));
	AUTO(buf) struct buf line = {};

	add_naming_flags(&line, command, message, of_parameter ? WORDS_QUOTED : WORDS_OF_USER);
	if (*hint)
		buf_add_text(&line, "; ");
	add_naming_flags(&line, command, hint,
			 text_after(hint, "give ")	  ? WORDS_GIVEN :
			 text_after(hint, "did you mean") ? WORDS_OF_USER :
							    WORDS_QUOTED);
	print_note("%s", buf_text(&line));
}
