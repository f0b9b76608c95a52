#include <stdio.h>

#include "base/version.h"
#include "errors.h"
#include "terminal.h"

static int run(struct invocation *invocation, int argc, char **argv, struct error *err)
{
	if (invocation_parse(invocation, argc, argv, err) < 0)
		return -EINVAL;
	if (flag_value(invocation, "version")) {
		puts("smolder " SMOLDER_VERSION);
		return EXIT_DONE;
	}
	if (!invocation->command) {
		print_overview();
		return flag_value(invocation, "help") ? EXIT_DONE : EXIT_USAGE;
	}
	if (flag_value(invocation, "help")) {
		print_command_help(invocation->command);
		return EXIT_DONE;
	}
	return invocation->command->run(invocation, err);
}

int main(int argc, char **argv)
{
	struct error err = {};
	AUTO(invocation) struct invocation invocation = {};
	int status = run(&invocation, argc, argv, &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_errno(&err, "cannot write to standard output");
	if (status >= 0)
		return status;
	print_error(&invocation, &err);
	return status == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
}
