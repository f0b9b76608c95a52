#include "naming/packages.h"

#include <dirent.h>

#include "base/alloc.h"
#include "base/text.h"
#include "targets/locate.h"

#define DPKG_LISTS "/var/lib/dpkg/info"
#define MAX_LIST   MIB(4)
#define MAX_TOTAL  MIB(64)

static bool has_folder(const struct vantage *root, const char *path)
{
	AUTO_CLOSE int fd = locate_folder(root, path);

	return fd >= 0;
}

/* With a merged /usr, a list may still give /lib for /usr/lib. */
static bool lists_path(const struct vantage *folder, const char *name, const char *path,
		       size_t *total)
{
	AUTO_CLOSE int fd = locate_regular(folder, name);
	AUTO_FREE char *line = xasprintf("\n%s\n", path);
	AUTO_FREE char *unmerged = xasprintf("\n%s\n", text_after(path, "/usr") ?: path);
	AUTO(buf) struct buf list = {};
	struct error ignored;
	bool whole = fd >= 0 && buf_read_fd(&list, fd, MAX_LIST, &ignored) == 0;

	*total += list.size + KIB(1);
	return whole && (strstr(buf_text(&list), line) || strstr(buf_text(&list), unmerged));
}

/* Searches the lists whose names hold `hint`. A list is NAME.list or NAME:ARCHITECTURE.list. */
static char *dpkg_owner(const struct vantage *root, const char *path, const char *hint)
{
	int fd = locate_folder(root, DPKG_LISTS);
	DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
	struct vantage lists = *root;
	const struct dirent *entry;
	char *owner = NULL;
	size_t total = 0;

	if (!folder)
		return NULL;
	lists.root = fd;
	while (!owner && total < MAX_TOTAL && (entry = readdir(folder)))
		if (text_ends_with(entry->d_name, ".list") && strcasestr(entry->d_name, hint) &&
		    lists_path(&lists, entry->d_name, path, &total))
			owner = xstrndup(entry->d_name,
					 MIN(strcspn(entry->d_name, ":"),
					     strlen(entry->d_name) - strlen(".list")));
	closedir(folder);
	return owner;
}

/* Most debug packages are made automatically. A few older ones have names of their own. */
static void add_debian_package(const char *owner, struct buf *out)
{
	const char *python = text_after(owner, "lib") ?: owner;

	if (text_equal(owner, "libc6"))
		buf_add_text(out, "libc6-dbg");
	else if (text_after(python, "python3."))
		buf_printf(out, "%.*s-dbg", (int)strcspn(python, "-"), python);
	else
		buf_printf(out, "%s-dbgsym (from the distribution's debug archive)", owner);
}

static void find_package(const struct vantage *root, const char *path, struct buf *out)
{
	AUTO_FREE char *hint = xstrndup(path_base(path), MIN(strcspn(path_base(path), ".-_"), 5U));
	AUTO_FREE char *owner = NULL;

	if (text_after(path, "/usr/local/") ||
	    !(text_after(path, "/usr/") || text_after(path, "/lib") || text_after(path, "/bin/") ||
	      text_after(path, "/sbin/")))
		return;
	/* Most packages are named much as their files are, which saves reading every list. */
	owner = dpkg_owner(root, path, hint)		    ?:
			dpkg_owner(root, path, "coreutils") ?:
							      dpkg_owner(root, path, "");
	if (owner)
		add_debian_package(owner, out);
	else if (has_folder(root, "/etc/yum.repos.d"))
		buf_printf(out, "its debuginfo package (dnf debuginfo-install $(rpm -qf %s))",
			   path);
	else if (has_folder(root, "/etc/apk"))
		buf_printf(out, "the -dbg package of its owner (apk info --who-owns %s)", path);
}

void debug_package_for(struct process_ids ids, const char *path, struct buf *out)
{
	AUTO(vantage) struct vantage root = vantage_of_process(ids);

	if (root.root < 0)
		vantage_use_host(&root);
	find_package(&root, path, out);
}
