#include "targets/launch.h"

#include "base/cursor.h"
#include "base/text.h"
#include "targets/proc.h"

#define MAX_COMMAND_LINE KIB(256)
#define MAX_TRIED	 3 /* arguments that could be the script */

/* Where a link of /proc leads, as seen from `root`; NULL if it cannot be read. */
static char *read_link(const char *link, const char *root)
{
	char path[PATH_MAX] = {};

	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return NULL;
	return xstrdup(root && root[1] ? text_after(path, root) ?: path : path);
}

struct launch launch_read(struct process_ids ids)
{
	AUTO_FREE char *root_link = xasprintf("/proc/%d/root", ids.pid);
	AUTO_FREE char *working_link = xasprintf("/proc/%d/cwd", ids.pid);
	AUTO_FREE char *executable_link = xasprintf("/proc/%d/exe", ids.pid);
	struct launch launch = { .vantage = vantage_of_process(ids),
				 .root = read_link(root_link, NULL) };
	AUTO_FREE char *working = read_link(working_link, launch.root);
	struct cursor arguments;

	if (!working)
		return launch;
	launch.working = xasprintf("%s/", working);
	launch.executable = read_link(executable_link, launch.root);
	if (launch.vantage.root < 0 ||
	    !proc_read(ids.pid, "cmdline", MAX_COMMAND_LINE, &launch.line))
		return launch;
	arguments = cursor_over(launch.line.data, launch.line.size);
	while (cursor_left(&arguments))
		vec_push(&launch.arguments, cursor_string(&arguments));
	return launch;
}

void launch_free(struct launch *launch)
{
	vantage_free(&launch->vantage);
	free(launch->root);
	free(launch->working);
	free(launch->executable);
	vec_free(&launch->arguments);
	buf_free(&launch->line);
}

static char *find(const struct launch *launch, const char *argument,
		  int (*locate)(const struct vantage *, const char *))
{
	AUTO_FREE char *path = xasprintf("%s%s", *argument == '/' ? "" : launch->working, argument);
	AUTO_JOB_CLOSE int fd = locate(&launch->vantage, path);
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);

	return fd < 0 ? NULL : read_link(link, launch->root);
}

char *launch_find_file(const struct launch *launch, const char *argument)
{
	return find(launch, argument, locate_regular);
}

char *launch_find_folder(const struct launch *launch, const char *argument)
{
	return find(launch, argument, locate_folder);
}

char *launch_find_script(const struct launch *launch)
{
	for (size_t i = 1, tried = 0; i < launch->arguments.count && tried < MAX_TRIED; i++) {
		const char *argument = launch->arguments.items[i];
		char *script;

		/* After these options, the program is not a file on the command line. */
		if (text_lists("-c -e -m -p", ' ', argument))
			break;
		/* These name a file that is loaded before the program. */
		i += text_lists("-r --require --import --loader", ' ', argument);
		if (*argument == '-')
			continue;
		script = launch_find_file(launch, argument);
		if (script)
			return script;
		tried++;
	}
	return NULL;
}

char *launch_find_assembly(const struct launch *launch)
{
	AUTO_FREE char *beside =
		launch->executable ? xasprintf("%s.dll", launch->executable) : NULL;

	if (!beside || !text_equal(path_base(launch->executable), "dotnet"))
		return beside ? launch_find_file(launch, beside) : NULL;
	vec_for_each(argument, &launch->arguments)
		if (text_ends_with(*argument, ".dll"))
			return launch_find_file(launch, *argument);
	return NULL;
}

const char *launch_option(const struct launch *launch, const char *names)
{
	for (size_t i = 1; i < launch->arguments.count; i++) {
		const char *argument = launch->arguments.items[i];
		size_t length = strcspn(argument, "=");
		AUTO_FREE char *name = xstrndup(argument, length);

		if (!length || !text_lists(names, ' ', name))
			continue;
		if (argument[length])
			return argument + length + 1;
		return i + 1 < launch->arguments.count ? launch->arguments.items[i + 1] : NULL;
	}
	return NULL;
}
