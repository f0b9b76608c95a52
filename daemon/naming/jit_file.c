#include "naming/jit_file.h"

#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"
#include "naming/jit_map.h"
#include "targets/locate.h"
#include "targets/proc.h"

#define PIECE KIB(64)

/* File times come from a coarser clock, and start times in /proc are coarser still. */
#define TIME_SLACK (20 * MILLISECOND)

#define DUMP_MAGIC	   0x4a695444
#define DUMP_HEADER_SIZE   40
#define RECORD_HEADER_SIZE 16
#define RECORD_START	   (RECORD_HEADER_SIZE + 40 + JIT_MAX_NAME) /* as much as is read of one */
#define RECORD_LOAD	   0
#define RECORD_MOVE	   1

struct jit_writer {
	pid_t own_pid; /* in its own PID namespace */
	uid_t real, effective;
	int64_t started;
};

static bool read_writer(pid_t pid, struct jit_writer *ret)
{
	AUTO(buf) struct buf text = {};
	const char *pids;
	char *end;

	if (!proc_read(pid, "status", MIB(1), &text))
		return false;
	pids = proc_status_field(buf_text(&text), "NSpid");
	ret->own_pid = *pids ? atoi(memrchr(pids, '\t', strcspn(pids, "\n")) ?: "0") : pid;
	ret->started = proc_start_time(pid, NULL) + clock_wall() - clock_read(CLOCK_BOOTTIME);
	ret->real = strtoul(proc_status_field(text.data, "Uid"), &end, 10);
	ret->effective = strtoul(end, NULL, 10);
	return true;
}

/* A file's owner can set any time. */
static int64_t modified_at(const struct stat *status)
{
	return CLAMP(status->st_mtim.tv_sec, 0, INT64_MAX / SECOND - 1) * SECOND +
	       status->st_mtim.tv_nsec;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
static struct jit_file accept_file(int opened, enum jit_format format,
				   const struct jit_writer *writer)
{
	AUTO_JOB_CLOSE int fd = opened;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    (status.st_uid != 0 && status.st_uid != writer->real &&
	     status.st_uid != writer->effective) ||
	    modified_at(&status) < writer->started - TIME_SLACK)
		return (struct jit_file){ .fd = -1 };
	return (struct jit_file){ MOVE_FD(fd), format, status.st_ino };
}

/* A JIT maps its dump, so that perf can find it. */
static bool is_dump(const char *path, const void *name)
{
	return text_after(path_base(path), name);
}

struct jit_file jit_file_find(pid_t pid, struct process_ids ids, bool or_dump)
{
	struct jit_file file = { .fd = -1 };
	struct jit_writer writer;

	if (!read_writer(pid, &writer))
		return file;

	AUTO(vantage) struct vantage vantage = vantage_of_process(ids);
	AUTO_FREE char *map = xasprintf("/tmp/perf-%d.map", writer.own_pid);
	AUTO_FREE char *dump = xasprintf("jit-%d.dump", writer.own_pid);

	/* The thread that was sampled may have ended. */
	if (vantage.root < 0)
		vantage = vantage_of_process(
			(struct process_ids){ pid, ids.uid, ids.gid, ids.payer });
	file = accept_file(locate_regular_no_link(&vantage, map), JIT_PERF_MAP, &writer);
	if (file.fd < 0 && or_dump)
		file = accept_file(locate_mapped(pid, is_dump, dump), JIT_DUMP, &writer);
	return file;
}

bool jit_file_measure(const struct jit_file *file, uint64_t *size, int64_t *time)
{
	struct stat status;

	job_await_mount(file_mount(file->fd));
	if (fstat(file->fd, &status) < 0)
		return false;
	*size = status.st_size;
	*time = clock_monotonic() - MAX(clock_wall() - modified_at(&status), 0);
	return true;
}

static void add_entry(struct buf *out, struct jit_change change, const char *name, size_t length)
{
	buf_add_varint(out, change.offset);
	buf_add_varint(out, change.start);
	buf_add_varint(out, change.size);
	buf_add_varint(out, change.moved_from);
	buf_add_blob(out, name, MIN(length, JIT_MAX_NAME));
}

/* A line is "START SIZE name", in hexadecimal. Returns the bytes used. */
static size_t read_lines(struct buf *out, uint64_t offset, char *text, size_t size)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
		struct jit_change change = { .offset = offset + (line - text) };
		char *rest;

		*end = '\0';
		change.start = strtoull(line, &rest, 16);
		change.size = *rest == ' ' ? strtoull(rest, &rest, 16) : 0;
		if (*rest == ' ' && change.size)
			add_entry(out, change, rest + 1, strcspn(rest + 1, "\r"));
	}
	return line == text && size == PIECE ? size : (size_t)(line - text);
}

static void read_record(struct buf *out, uint64_t offset, uint32_t type, struct cursor record)
{
	struct jit_change change = { .offset = offset };

	cursor_take(&record, RECORD_HEADER_SIZE + 16); /* and pid, tid, vma */
	if (type == RECORD_MOVE)
		change.moved_from = cursor_u64(&record);
	change.start = cursor_u64(&record);
	change.size = cursor_u64(&record);
	cursor_u64(&record); /* code_index */
	if (type == RECORD_MOVE)
		add_entry(out, change, "", 0);
	else if (type == RECORD_LOAD)
		add_entry(out, change, (const char *)record.at,
			  strnlen((const char *)record.at, cursor_left(&record)));
}

/* Returns the bytes used, which may pass the piece's end: a record's code is skipped, not read. */
static uint64_t read_records(struct buf *out, uint64_t offset, const char *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint64_t used = 0;

	if (offset == 0) {
		if (size < DUMP_HEADER_SIZE || cursor_u32(&cursor) != DUMP_MAGIC)
			return 0;
		cursor_u32(&cursor); /* version */
		used = cursor_u32(&cursor);
	}
	while (used + RECORD_HEADER_SIZE <= size) {
		uint32_t type, total;

		cursor_seek(&cursor, used);
		type = cursor_u32(&cursor);
		total = cursor_u32(&cursor);
		if (total < RECORD_HEADER_SIZE || used + MIN(total, RECORD_START) > size)
			break;
		read_record(out, offset + used, type,
			    cursor_over(bytes + used, MIN(total, RECORD_START)));
		used += total;
	}
	return used;
}

/* HotSpot's jcmd writes its map anew in the same file, so what was read last must still be there.
 */
static uint64_t hash_tail(int fd, uint64_t offset)
{
	char tail[128];
	size_t size = MIN(offset, sizeof(tail));
	ssize_t got = pread(fd, tail, size, (off_t)(offset - size));

	return hash_bytes(tail, MAX(got, 0), 0);
}

int jit_file_decode(struct cursor request, int files[WORKER_FILES], struct buf *reply,
		    UNUSED struct error *err)
{
	AUTO_FREE char *piece = xmalloc(PIECE);
	struct jit_request asked;
	struct jit_progress *at = &asked.from;

	cursor_read(&request, &asked, sizeof(asked));
	if (asked.format == JIT_PERF_MAP && hash_tail(files[0], at->offset) != at->tail_hash)
		at->offset = 0;
	buf_add(reply, at, sizeof(*at));
	for (uint64_t done = 0, used = 1; done < asked.max_bytes && used; done += PIECE) {
		ssize_t got = pread(files[0], piece, PIECE, (off_t)at->offset);

		if (got <= 0)
			break;
		used = asked.format == JIT_PERF_MAP ? read_lines(reply, at->offset, piece, got) :
						      read_records(reply, at->offset, piece, got);
		at->offset += used;
	}
	at->tail_hash = hash_tail(files[0], at->offset);
	memcpy(reply->data, at, sizeof(*at));
	return 0;
}
