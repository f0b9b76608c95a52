#include "targets/host.h"

#include <dirent.h>
#include <fnmatch.h>

struct host host_open(void)
{
	struct host host = { .roots = { vantage_of_daemon(),
					vantage_of_process((struct process_ids){ .pid = 1 }) } };
	struct vantage *first_process = &host.roots[1];

	first_process->reads_all = true;
	host.count =
		first_process->root < 0 || vantage_same_root(host.roots, first_process) ? 1 : 2;
	return host;
}

void host_free(struct host *host)
{
	for (size_t i = 0; i < ARRAY_SIZE(host->roots); i++)
		vantage_free(&host->roots[i]);
}

static int open_first(const struct host *host, const char *path,
		      int (*locate)(const struct vantage *vantage, const char *path))
{
	int fd = -1;

	for (size_t i = 0; i < host->count && fd < 0; i++)
		fd = locate(&host->roots[i], path);
	return fd;
}

int host_file(const struct host *host, const char *path)
{
	return open_first(host, path, locate_regular);
}

int host_folder(const struct host *host, const char *path)
{
	return open_first(host, path, locate_folder);
}

host_names host_list(const struct host *host, const char *folder, const char *pattern,
		     struct arena *memory)
{
	AUTO_CLOSE int fd = host_folder(host, folder);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);
	host_names names = {};

	if (!list)
		return names;
	fd = -1;
	for (const struct dirent *entry; (entry = readdir(list));)
		if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
			vec_push(&names,
				 arena_strndup(memory, entry->d_name, strlen(entry->d_name)));
	closedir(list);
	return names;
}
