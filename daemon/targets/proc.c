#include "targets/proc.h"

#include <stdio.h>

#include "base/text.h"
#include "targets/jobs.h"

#define START_TIME_FIELD 22

bool proc_read(pid_t pid, const char *name, size_t limit, struct buf *out)
{
	job_await_process(pid);
	return procfs_read(pid, name, limit, out);
}

const char *proc_status_field(const char *status, const char *name)
{
	AUTO_FREE char *start = xasprintf("\n%s:", name);
	const char *line = strstr(status, start);

	return line ? line + strlen(start) : "";
}

int64_t proc_tick(void)
{
	return SECOND / sysconf(_SC_CLK_TCK);
}

int64_t proc_start_time(pid_t pid, char *comm)
{
	AUTO(buf) struct buf text = {};
	const char *first =
		proc_read(pid, "stat", KIB(4), &text) ? strchr(buf_text(&text), '(') : NULL;
	const char *time = first ? procfs_stat_field(first, START_TIME_FIELD) : NULL;

	if (time && comm)
		snprintf(comm, PROC_NAME_SIZE, "%.*s", (int)(strrchr(first, ')') - first - 1),
			 first + 1);
	return time ? strtoll(time, NULL, 10) * proc_tick() : -1;
}
