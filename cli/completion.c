/* Shell completion, written from the tables so that it cannot fall behind them. */
#include <stdio.h>

#include "base/text.h"
#include "command.h"
#include "formats/format.h"

static bool takes_file(const struct flag *flag)
{
	return flag->value && text_equal(flag->value, "FILE");
}

static void print_choices(const struct flag *flag)
{
	if (!text_equal(flag->value, "FORMAT")) {
		printf("%s", flag->choices ?: "");
		return;
	}
	for (const struct format *format = formats; format->name; format++)
		if (format->write)
			printf("%s ", format->name);
}

static void print_bash_command(const struct command *command)
{
	const char *rest = command->flags;
	const struct flag *flag;

	printf("\t%s)\n\t\tcase $previous in\n", command->name);
	while ((flag = command_next_flag(&rest))) {
		if (!flag->value)
			continue;
		printf("\t\t--%s", flag->name);
		if (flag->letter)
			printf(" | -%c", flag->letter);
		if (takes_file(flag)) {
			printf(") return ;;\n");
			continue;
		}
		printf(") compopt +o default 2>/dev/null; words='");
		print_choices(flag);
		printf("' ;;\n");
	}
	printf("\t\t*) [[ $current == -* ]] && words='");
	for (rest = command->flags; (flag = command_next_flag(&rest));)
		printf("--%s ", flag->name);
	printf("' ;;\n\t\tesac ;;\n");
}

static void print_bash(void)
{
	printf("_smolder() {\n"
	       "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
	       "\tlocal command=${COMP_WORDS[1]} words=\n"
	       "\t[[ $COMP_CWORD == 1 || $previous == help ]] && command=\n"
	       "\tcase $command in\n");
	for (const struct command *command = commands; command->name; command++)
		print_bash_command(command);
	printf("\t'') words='");
	for (const struct command *command = commands; command->name; command++)
		printf("%s ", command->name);
	printf("' ;;\n\tesac\n"
	       "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
	       "}\ncomplete -o default -F _smolder smolder\n");
}

/* Within single quotes, and within the brackets or colons of a specification. */
static void print_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			printf("'\\''");
		else
			printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
	}
}

static void print_zsh_flag(const struct flag *flag)
{
	printf(" \\\n\t\t\t%s", flag->repeats ? "'*'" : "");
	if (flag->letter)
		printf("{-%c,--%s}'[", flag->letter, flag->name);
	else
		printf("'--%s[", flag->name);
	print_zsh_text(flag->help);
	printf("]");
	if (takes_file(flag)) {
		printf(":FILE:_files");
	} else if (flag->value) {
		printf(":%s:(", flag->value);
		print_choices(flag);
		printf(")");
	}
	printf("'");
}

static void print_zsh(void)
{
	printf("#compdef smolder\n\nif ((CURRENT == 2)); then\n\tlocal -a names=(\n");
	for (const struct command *command = commands; command->name; command++) {
		printf("\t\t'%s:", command->name);
		print_zsh_text(command->summary);
		printf("'\n");
	}
	printf("\t)\n\t_describe command names\nelse\n\tshift words\n\t((CURRENT--))\n"
	       "\tcase $words[1] in\n");
	for (const struct command *command = commands; command->name; command++) {
		const char *rest = command->flags;

		printf("\t%s)\n\t\t_arguments -S", command->name);
		for (const struct flag *flag; (flag = command_next_flag(&rest));)
			print_zsh_flag(flag);
		if (command->runs_program)
			printf(" '*::command:_normal'");
		else if (strstr(command->arguments, "FILE"))
			printf(" '*:file:_files'");
		printf(" ;;\n");
	}
	printf("\tesac\nfi\n");
}

int command_completion(const struct invocation *invocation, struct error *err)
{
	const char *shell = invocation->arguments.items[0];

	if (text_equal(shell, "bash"))
		print_bash();
	else if (text_equal(shell, "zsh"))
		print_zsh();
	else
		return error_set(err, -EINVAL, "there is completion for bash and zsh, not '%.80s'",
				 shell);
	return EXIT_DONE;
}
