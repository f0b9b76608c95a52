#include <stdio.h>

#include "command.h"
#include "formats/format.h"
#include "terminal.h"

void print_overview(void)
{
	printf("Smolder shows where a Linux host's time went.\n\n");
	printf("Usage: smolder COMMAND [FLAG...]\n\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %s%-12s%s%s\n", style(STYLE_BOLD), command->name, style(STYLE_PLAIN),
		       command->summary);
	printf("\nExamples:\n"
	       "  smolder top --service api --from 1h\n"
	       "  smolder flame --kind wall -o wall.html\n"
	       "  smolder diff --service api\n"
	       "  sudo smolder record -- make\n\n"
	       "'smolder help COMMAND' shows a command's flags.\n"
	       "Exit status: 0 done, 1 failed, 2 wrong usage, 3 regression over the limit,\n"
	       "4 too little data to say.\n");
}

static int flag_width(const struct flag *flag)
{
	return (int)(strlen(flag->name) + 1 + strlen(flag->value ?: ""));
}

static void print_flags(const char *names)
{
	const char *rest = names;
	int width = 0;

	for (const struct flag *flag; (flag = command_next_flag(&rest));)
		width = MAX(width, flag_width(flag));
	for (const struct flag *flag; (flag = command_next_flag(&names));) {
		char letter[] = { '-', flag->letter, ',', '\0' };

		printf("  %-4s--%s %s%*s  %s\n", flag->letter ? letter : "", flag->name,
		       flag->value ?: "", width - flag_width(flag), "", flag->help);
	}
}

static void print_formats(void)
{
	printf("\nFormats:\n");
	for (const struct format *format = formats; format->name; format++)
		if (format->write)
			printf("  %-12s%s (%s)\n", format->name, format->summary, format->endings);
}

void print_command_help(const struct command *command)
{
	printf("%s.\n\nUsage: smolder %s [FLAG...] %s\n\n", command->summary, command->name,
	       command->arguments);
	if (command->description)
		printf("%s\n\n", command->description);
	printf("Flags:\n");
	print_flags(command->flags);
	if (strstr(command->flags, "output") && command->run != command_diff)
		print_formats();
	printf("\nExamples:\n");
	for (const char *line = command->examples; *line; line += strcspn(line, "\n") + 1)
		printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}

int command_help(const struct invocation *invocation, struct error *err)
{
	const struct command *command;

	if (invocation->arguments.count == 0) {
		print_overview();
		return EXIT_DONE;
	}
	if (command_find(invocation->arguments.items[0], &command, err) < 0)
		return -EINVAL;
	print_command_help(command);
	return EXIT_DONE;
}
