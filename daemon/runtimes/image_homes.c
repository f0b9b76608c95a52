/* Finds the folders that runtimes/homes.h calls a process's homes. */
#include "base/text.h"
#include "runtimes/images.h"
#include "targets/locate.h"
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

/* Interpreters follow links to their script, so a deploy's `current` link is not in its path. */
static char *find_script(const struct vantage *vantage, const char *root, const char *working,
			 const char *argument)
{
	AUTO_FREE char *path = xasprintf("%s%s", *argument == '/' ? "" : working, argument);
	AUTO_CLOSE int fd = locate_regular(vantage, path);
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);

	return fd < 0 ? NULL : read_link(link, root);
}

/* After these options, the program is not a file on the command line. */
static bool ends_search(const char *argument)
{
	return strlen(argument) == 2 && *argument == '-' && strchr("cemp", argument[1]);
}

static char *find_script_folder(struct process_ids ids, const char *root, const char *working)
{
	AUTO(vantage) struct vantage vantage = vantage_of_process(ids);
	AUTO(buf) struct buf line = {};

	if (vantage.root < 0 || !proc_read(ids.pid, "cmdline", MAX_COMMAND_LINE, &line))
		return NULL;

	struct cursor arguments = cursor_over(line.data, line.size);

	cursor_string(&arguments);
	for (int tried = 0; tried < MAX_TRIED && cursor_left(&arguments);) {
		const char *argument = cursor_string(&arguments);

		if (ends_search(argument))
			break;
		if (*argument == '-')
			continue;

		AUTO_FREE char *script = find_script(&vantage, root, working, argument);

		if (script)
			return xstrndup(script, (size_t)(path_base(script) - script));
		tried++;
	}
	return NULL;
}

static void find_folders(struct process_ids ids, char *folders[static 2])
{
	UNLOCKED;
	AUTO_FREE char *root_link = xasprintf("/proc/%d/root", ids.pid);
	AUTO_FREE char *working_link = xasprintf("/proc/%d/cwd", ids.pid);
	AUTO_FREE char *root = read_link(root_link, NULL);
	AUTO_FREE char *working = read_link(working_link, root);

	if (!working)
		return;
	folders[0] = xasprintf("%s/", working);
	folders[1] = find_script_folder(ids, root, folders[0]);
}

void runtime_find_homes(struct runtime_process *process)
{
	char *folders[2] = {};

	if (process->homes.folders[0])
		return;
	find_folders(process->record->ids, folders);
	memcpy(process->homes.folders, folders, sizeof(folders));
}
