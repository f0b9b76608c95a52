#include "naming/jit.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "naming/jit_tidy.h"
#include "targets/locate.h"
#include "targets/proc.h"

#define MAX_PROCESSES	 1024
#define MAX_OPEN	 64
#define MAX_READ	 MIB(16) /* for each process and bucket */
#define MAX_SEARCH_PAUSE 32	 /* buckets */
#define IDLE_BUCKETS	 60

/* A bucket has been named within this long of its end, so the next has no older samples. */
#define NAMING_DELAY (2 * SECOND)

/* File times come from a coarser clock, and start times in /proc are coarser still. */
#define TIME_SLACK (20 * MILLISECOND)

struct source {
	int fd; /* kept while the process has samples, so that its last ones can be named */
	ino_t inode;
	uint64_t offset, tail_hash;
	off_t size; /* when it was last looked at */
};

struct process {
	pid_t pid;
	struct jit_map map;
	struct source sources[JIT_FORMAT_COUNT];
	uint64_t watched_in, read_in, used_in; /* buckets */
	uint64_t next_dump_search, dump_search_pause;
};

struct jit_names {
	size_t budget, open;
	struct map processes;
	uint64_t bucket;
	struct buf scratch;
};

struct owner {
	pid_t own_pid; /* in its own PID namespace */
	uid_t real, effective;
	int64_t started;
};

struct jit_names *jit_names_new(size_t budget)
{
	struct jit_names *jit = xcalloc(1, sizeof(*jit));

	jit->budget = budget ?: JIT_DEFAULT_BUDGET;
	jit->bucket = 1;
	return jit;
}

static bool read_owner(pid_t pid, struct owner *ret)
{
	AUTO(buf) struct buf text = {};
	const char *uids, *pids;

	if (!proc_read(pid, "status", MIB(1), &text))
		return false;
	uids = strstr(buf_text(&text), "\nUid:");
	pids = strstr(buf_text(&text), "\nNSpid:");
	ret->own_pid = pids ? atoi(memrchr(pids, '\t', strcspn(pids + 1, "\n") + 1) ?: "0") : pid;
	ret->started = proc_start_time(pid, NULL) + clock_wall() - clock_read(CLOCK_BOOTTIME);
	return uids && sscanf(uids, "\nUid: %u %u", &ret->real, &ret->effective) == 2;
}

/* A JIT maps its dump, so that perf can find it. */
static bool is_dump(const char *path, const void *name)
{
	return text_after(path_base(path), name);
}

static int open_dump(struct jit_names *jit, struct process *process, const struct owner *owner)
{
	AUTO_FREE char *name = xasprintf("jit-%d.dump", owner->own_pid);
	int fd;

	if (jit->bucket < process->next_dump_search)
		return -1;
	fd = locate_mapped(process->pid, is_dump, name);
	process->dump_search_pause =
		fd >= 0 ? 0 : CLAMP(2 * process->dump_search_pause, 1, MAX_SEARCH_PAUSE);
	process->next_dump_search = jit->bucket + process->dump_search_pause;
	return fd;
}

static int open_perf_map(pid_t pid, const struct owner *owner)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", owner->own_pid);
	AUTO_CLOSE int root = locate_root(pid);

	return root >= 0 ? locate_regular_no_link(root, path) : -1;
}

/* A file's owner can set any time. */
static int64_t modified_at(const struct stat *status)
{
	return CLAMP(status->st_mtim.tv_sec, 0, INT64_MAX / SECOND - 1) * SECOND +
	       status->st_mtim.tv_nsec;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
static void adopt(struct jit_names *jit, struct source *source, int opened,
		  const struct owner *owner)
{
	AUTO_CLOSE int fd = opened;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    (status.st_uid != 0 && status.st_uid != owner->real &&
	     status.st_uid != owner->effective) ||
	    modified_at(&status) < owner->started - TIME_SLACK)
		return;
	if (status.st_ino != source->inode)
		source->offset = source->size = 0;
	source->inode = status.st_ino;
	source->fd = MOVE_FD(fd);
	jit->open++;
}

static void open_sources(struct jit_names *jit, struct process *process)
{
	struct source *map = &process->sources[JIT_PERF_MAP], *dump = &process->sources[JIT_DUMP];
	struct owner owner;

	if (map->fd >= 0 || dump->fd >= 0 || !read_owner(process->pid, &owner))
		return;
	adopt(jit, map, open_perf_map(process->pid, &owner), &owner);
	if (map->fd < 0)
		adopt(jit, dump, open_dump(jit, process, &owner), &owner);
}

static void close_sources(struct jit_names *jit, struct process *process)
{
	for (size_t i = 0; i < JIT_FORMAT_COUNT; i++)
		if (process->sources[i].fd >= 0) {
			close(MOVE_FD(process->sources[i].fd));
			jit->open--;
		}
}

static struct process *find_process(struct jit_names *jit, pid_t pid, uint64_t image)
{
	uint64_t key = hash_bytes(&pid, sizeof(pid), image);
	struct process *process = map_pointer(&jit->processes, key);

	if (!process && jit->processes.count < MAX_PROCESSES) {
		process = map_insert(&jit->processes, key, NULL)->pointer =
			xmalloc(sizeof(*process));
		*process =
			(struct process){ .pid = pid, .sources = { { .fd = -1 }, { .fd = -1 } } };
	}
	if (process)
		process->used_in = jit->bucket;
	return process;
}

/* Returns false if it has no file open. */
static bool note_growth(struct process *process)
{
	struct source *source =
		&process->sources[process->sources[JIT_PERF_MAP].fd >= 0 ? JIT_PERF_MAP : JIT_DUMP];
	struct stat status;

	if (source->fd < 0 || fstat(source->fd, &status) < 0)
		return false;
	if (status.st_size != source->size) {
		int64_t age = MAX(clock_wall() - modified_at(&status), 0);

		jit_map_date(&process->map, status.st_size, clock_monotonic() - age);
		source->size = status.st_size;
		process->read_in = 0;
	}
	return true;
}

bool jit_names_watch(struct jit_names *jit, pid_t pid, uint64_t image)
{
	struct process *process = find_process(jit, pid, image);

	if (process && process->watched_in != jit->bucket && jit->open < MAX_OPEN) {
		process->watched_in = jit->bucket;
		open_sources(jit, process);
	}
	return process && note_growth(process);
}

/* HotSpot's jcmd writes its map anew in the same file, so what was read last must still be there.
 */
static uint64_t hash_tail(const struct source *source)
{
	char tail[128];
	size_t size = MIN(source->offset, sizeof(tail));
	ssize_t got = pread(source->fd, tail, size, (off_t)(source->offset - size));

	return hash_bytes(tail, MAX(got, 0), 0);
}

static void catch_up(struct jit_names *jit, struct process *process)
{
	size_t others = jit_names_bytes(jit) - jit_map_bytes(&process->map);
	size_t room = jit->budget - MIN(others, jit->budget);

	open_sources(jit, process);
	note_growth(process);
	process->read_in = jit->bucket;
	for (enum jit_format format = 0; format < JIT_FORMAT_COUNT && room >= KIB(256); format++) {
		struct source *source = &process->sources[format];

		if (source->fd < 0)
			continue;
		if (format == JIT_PERF_MAP && hash_tail(source) != source->tail_hash)
			source->offset = 0;
		source->offset = jit_map_read(&process->map, format, source->fd, source->offset,
					      MAX_READ, MIN(room, jit->budget / 2));
		source->tail_hash = hash_tail(source);
	}
	if (jit->open > MAX_OPEN)
		close_sources(jit, process);
}

void jit_names_name(struct jit_names *jit, pid_t pid, uint64_t image, uint64_t address,
		    int64_t time, struct profile *profile, struct named_offset *ret)
{
	struct process *process = find_process(jit, pid, image);
	struct frame frame = { .name = "[jit]", .kind = FRAME_JIT };
	const char *name;

	if (process && process->read_in != jit->bucket)
		catch_up(jit, process);
	name = process ? jit_map_find(&process->map, address, time) : NULL;
	if (name)
		frame = jit_tidy(name, &jit->scratch);
	ret->naming = name ? NAMING_NAMED : NAMING_NO_JIT_MAP;
	ret->frames[0] = profile_frame(profile, &frame);
	ret->count = 1;
}

static bool forget(struct map_entry *entry, void *jit)
{
	struct process *process = entry->pointer;

	close_sources(jit, process);
	jit_map_free(&process->map);
	free(process);
	return true;
}

static bool forget_if_gone(struct map_entry *entry, void *context)
{
	struct jit_names *jit = context;
	struct process *process = entry->pointer;
	bool exited = kill(process->pid, 0) < 0 && errno == ESRCH;

	/* One that exited just now may have samples in the bucket that has begun. */
	if (process->used_in + (exited ? 0 : IDLE_BUCKETS) < jit->bucket)
		return forget(entry, jit);
	jit_map_forget_before(&process->map, clock_monotonic() - NAMING_DELAY);
	if (!exited) {
		close_sources(jit, process);
		if (process->used_in == jit->bucket && jit->open < MAX_OPEN)
			open_sources(jit, process);
	}
	return false;
}

void jit_names_end_bucket(struct jit_names *jit)
{
	map_remove_if(&jit->processes, forget_if_gone, jit);
	jit->bucket++;
}

size_t jit_names_bytes(const struct jit_names *jit)
{
	size_t bytes = map_bytes(&jit->processes);

	map_for_each(entry, &jit->processes)
		bytes += sizeof(struct process) +
			 jit_map_bytes(&((struct process *)entry->pointer)->map);
	return bytes;
}

void jit_names_free(struct jit_names *jit)
{
	if (!jit)
		return;
	map_remove_if(&jit->processes, forget, jit);
	map_free(&jit->processes);
	buf_free(&jit->scratch);
	free(jit);
}
