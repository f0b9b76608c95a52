/* Names the file offsets on standard input, as addr2line would, by the daemon's own path.
 * Each line of output is one offset's frames as NAME:LINE, outermost first. The last is the
 * status as JSON. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "naming/symbols.h"

typedef VEC(uint64_t) offset_vec;

static const char *status(struct symbols *symbols, struct buf *text)
{
	struct json_writer json = { .out = text };

	text->size = 0;
	jw_object(&json, NULL);
	symbols_status(symbols, &json);
	jw_end_object(&json);
	return buf_text(text);
}

/* Lets go of the lock while it waits. */
static void wait_until_idle(struct symbols *symbols, struct monitor *lock)
{
	AUTO(buf) struct buf text = {};

	while (!strstr(status(symbols, &text), "\"pending\":0")) {
		monitor_leave(lock);
		usleep(1000);
		monitor_enter(lock);
	}
}

static void name_all(struct symbols *symbols, struct mapped_file *file, const offset_vec *offsets,
		     FILE *out)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	struct named_offset named;

	vec_for_each(offset, offsets) {
		symbols_name(symbols, file, *offset, profile, &named);
		for (uint32_t i = 0; out && i < named.count; i++) {
			const struct frame *frame = &profile->frames.items[named.frames[i]];

			fprintf(out, "%s%s:%u", i ? "\t" : "", frame->name, frame->at);
		}
		if (out)
			fputc('\n', out);
	}
}

int main(int argc, char **argv)
{
	static struct files files;
	AUTO(buf) struct buf text = {};
	AUTO_FREE offset_vec offsets = {};
	struct mapped_file *file = files_meet(&files, 1, VDSO_KEY + 1);
	struct worker_pool *workers;
	struct symbols *symbols;
	struct error err;
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;

	if (workers_new(&workers, &err) < 0 || file_identify(fd, &file->identity, &err) < 0) {
		fprintf(stderr, "usage: symbols_bench FILE <OFFSETS: %s\n", err.message);
		return 1;
	}
	for (uint64_t offset; scanf("%" SCNx64, &offset) == 1;)
		vec_push(&offsets, offset);
	file->path = argv[1];
	file->stamp = mapped_stamp(NULL, fd);
	file_debug_links(fd, &file->links);
	files.jobs = jobs_new();
	symbols = symbols_new(&(struct symbols_options){}, &files, workers);

	HOLD(jobs_lock(files.jobs));
	symbols_add(symbols, file, fd);
	wait_until_idle(symbols, jobs_lock(files.jobs));
	/* Huge DWARF is read only for what a bucket asked for. */
	name_all(symbols, file, &offsets, NULL);
	symbols_end_bucket(symbols);
	wait_until_idle(symbols, jobs_lock(files.jobs));
	name_all(symbols, file, &offsets, stdout);
	puts(status(symbols, &text));
	return 0;
}
