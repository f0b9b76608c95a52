/* Flags may stand anywhere, even before the command, and are never abbreviated: a new flag must not
 * change what an old command line means. */
#include "base/text.h"
#include "command.h"

struct words {
	char **at, **end;
};

/* A flag as typed: --name, --name=value, -x or -xvalue. */
struct typed_flag {
	char name[64];
	char letter;
	const char *value;
};

static bool is_flag(const char *word)
{
	return word[0] == '-' && word[1];
}

static struct typed_flag split_flag(const char *word)
{
	struct typed_flag typed = {};
	size_t length = strcspn(word, "=");

	if (word[1] != '-')
		return (struct typed_flag){ .letter = word[1], .value = word[2] ? word + 2 : NULL };
	/* The API's own spelling, --group_by, is as good as --group-by. */
	for (size_t i = 2; i < length && i - 1 < sizeof(typed.name); i++)
		typed.name[i - 2] = (char)(word[i] == '_' ? '-' : word[i]);
	typed.value = word[length] ? word + length + 1 : NULL;
	return typed;
}

static int find_flag(const struct command *command, const char *word,
		     const struct typed_flag *typed, const struct flag **ret, struct error *err)
{
	struct suggestion suggestion = { .typed = typed->name };
	const char *rest = command ? command->flags : "help version";

	while ((*ret = command_next_flag(&rest))) {
		if (typed->letter ? (*ret)->letter == typed->letter :
				    text_equal((*ret)->name, typed->name))
			return 0;
		suggestion_offer(&suggestion, (*ret)->name);
	}
	error_fill(err, -EINVAL, "'%s' has no flag %.*s", command ? command->name : "smolder",
		   (int)MIN(strcspn(word, "="), 80), word);
	if (suggestion.best && !typed->letter)
		return error_hint(err, "did you mean --%s?", suggestion.best);
	return error_hint(err, "see 'smolder help%s%s'", command ? " " : "",
			  command ? command->name : "");
}

static int take_flag(struct invocation *invocation, struct words *words, struct error *err)
{
	const char *word = *words->at++;
	struct typed_flag typed = split_flag(word);
	const struct flag *flag;

	if (find_flag(invocation->command, word, &typed, &flag, err) < 0)
		return -EINVAL;
	if (!flag->value && typed.value)
		return error_set(err, -EINVAL, "--%s takes no value", flag->name);
	if (flag->value && !typed.value) {
		if (words->at == words->end)
			return error_set(err, -EINVAL, "--%s needs a value: %s", flag->name,
					 flag->value);
		typed.value = *words->at++;
	}
	vec_push(&invocation->flags, { flag, typed.value ?: "1" });
	return 0;
}

/* The first word that is neither a flag nor a flag's value. */
static char **find_command_word(struct words words)
{
	for (; words.at < words.end && is_flag(*words.at); words.at++) {
		struct typed_flag typed = split_flag(*words.at);
		const struct flag *flag = flag_find(typed.name, strlen(typed.name));

		if (flag && flag->value && !typed.value)
			words.at++;
	}
	return words.at < words.end ? words.at : NULL;
}

static int check_argument_count(const struct invocation *invocation, struct error *err)
{
	const struct command *command = invocation->command;
	size_t count = invocation->arguments.count;

	if (!command || flag_value(invocation, "help"))
		return 0;
	if (count < command->min_arguments)
		error_fill(err, -EINVAL, "'%s' needs %s", command->name, command->arguments);
	else if (count > command->max_arguments)
		error_fill(err, -EINVAL, "'%s' does not expect '%.80s'", command->name,
			   invocation->arguments.items[command->max_arguments]);
	else
		return 0;
	return error_hint(err, "see 'smolder help %s'", command->name);
}

int invocation_parse(struct invocation *invocation, int argc, char **argv, struct error *err)
{
	struct words words = { argv + 1, argv + argc };
	char **command_word = find_command_word(words);
	bool flags_ended = false;

	if (command_word && command_find(*command_word, &invocation->command, err) < 0)
		return -EINVAL;
	while (words.at < words.end) {
		if (words.at == command_word) {
			words.at++;
		} else if (!flags_ended && text_equal(*words.at, "--")) {
			flags_ended = true;
			words.at++;
		} else if (!flags_ended && is_flag(*words.at)) {
			if (take_flag(invocation, &words, err) < 0)
				return -EINVAL;
		} else {
			vec_push(&invocation->arguments, *words.at++);
			flags_ended |= invocation->command && invocation->command->runs_program;
		}
	}
	return check_argument_count(invocation, err);
}

void invocation_free(struct invocation *invocation)
{
	vec_free(&invocation->flags);
	vec_free(&invocation->arguments);
}
