#include "targets/proc.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"

#define START_TIME_FIELD 22

bool proc_read(pid_t pid, const char *name, size_t limit, struct buf *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	struct error ignored;

	return buf_read_file(out, path, limit, &ignored) == 0 && out->size > 0;
}

int64_t proc_tick(void)
{
	return SECOND / sysconf(_SC_CLK_TCK);
}

/* The second field is the name in brackets, which may hold anything. */
int64_t proc_start_time(pid_t pid, char *comm)
{
	AUTO(buf) struct buf text = {};
	const char *first =
		proc_read(pid, "stat", KIB(4), &text) ? strchr(buf_text(&text), '(') : NULL;
	const char *at = first ? strrchr(first, ')') : NULL;

	if (at && comm)
		snprintf(comm, PROC_NAME_SIZE, "%.*s", (int)(at - first - 1), first + 1);
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoll(at, NULL, 10) * proc_tick() : -1;
}
