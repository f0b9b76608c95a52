/* The client's commands and flags. The two tables feed the parser, help and shell completion. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_REGRESSION, EXIT_UNDECIDED };

struct flag {
	const char *name;
	const char *value; /* what help calls its value; NULL if it takes none */
	const char *help;
	const char *choices; /* values to complete, separated by spaces */
	const char *key;     /* what commands list it as, where another flag has the same name */
	char letter;
	/* It goes to the API as the parameter of the same name, with '_' for '-'. */
	bool forwarded;
	bool repeats; /* otherwise the last one wins */
};

struct given_flag {
	const struct flag *flag;
	const char *value;
};

/* One command line. Its strings are argv's. */
struct invocation {
	const struct command *command;
	VEC(struct given_flag) flags;
	VEC(char *) arguments;
};

struct command {
	const char *name;
	/* Returns an exit status, or an error: -EINVAL exits as wrong usage, the rest as failed. */
	int (*run)(const struct invocation *invocation, struct error *err);
	const char *arguments; /* as help shows them */
	size_t min_arguments, max_arguments;
	bool runs_program; /* flags end at its first argument */
	const char *flags; /* names, separated by spaces */
	const char *summary, *description, *examples;
};

/* Ends with a row that has no name. */
extern const struct command commands[];

MUST_CHECK int command_find(const char *name, const struct command **ret, struct error *err);

/* Steps through a command's flags, from `*rest = command->flags`; NULL at the end. */
const struct flag *command_next_flag(const char **rest);

/* NULL if there is none with that key or name. */
const struct flag *flag_find(const char *key, size_t length);

/* With no command named, `command` stays NULL. */
MUST_CHECK int invocation_parse(struct invocation *invocation, int argc, char **argv,
				struct error *err);
void invocation_free(struct invocation *invocation);
DEFINE_AUTO_VALUE(invocation, invocation_free);

/* The flag's last value, "1" for one that takes none, or NULL if it was not given. */
const char *flag_value(const struct invocation *invocation, const char *name);

void print_overview(void);
void print_command_help(const struct command *command);

#define COMMAND(name) int command_##name(const struct invocation *invocation, struct error *err)
COMMAND(attention);
COMMAND(backup);
COMMAND(capture);
COMMAND(captures);
COMMAND(chart);
COMMAND(completion);
COMMAND(convert);
COMMAND(diff);
COMMAND(events);
COMMAND(flame);
COMMAND(function);
COMMAND(heatmap);
COMMAND(help);
COMMAND(hosts);
COMMAND(import);
COMMAND(imports);
COMMAND(holders);
COMMAND(kinds);
COMMAND(labels);
COMMAND(memory);
COMMAND(record);
COMMAND(release);
COMMAND(releases);
COMMAND(series);
COMMAND(source);
COMMAND(stalls);
COMMAND(status);
COMMAND(top);
COMMAND(waiting);
#undef COMMAND
