#include "naming_support.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "jobs_support.h"
#include "naming/cache.h"

/* Turns the output of `addr2line -afi` into a newline, the address and its lines_at(), for each. It
 * is part of a format. */
#define ONE_LINE_AN_ADDRESS                                                                       \
	"awk '/^0x/ { printf \"\\n%%s\", $0; n = 0; next } n++ %% 2 == 0 { printf \" %%s\", $0; " \
	"next } "                                                                                 \
	"{ sub(/.*:/, \"\"); printf \":%%d\", $0 }'"

char *shell(struct naming_bench *bench, const char *format, ...)
{
	AUTO_FREE char *command = NULL;
	char script[2048];
	va_list arguments;
	struct error err;
	FILE *pipe;

	va_start(arguments, format);
	vsnprintf(script, sizeof(script), format, arguments);
	va_end(arguments);
	command = xasprintf("set -e; W=$PWD/tests/workloads; cd %s; %s", bench->folder, script);
	pipe = popen(command, "r");
	bench->output.size = 0;
	assert_ok(buf_read_fd(&bench->output, fileno(pipe), MIB(16), &err), &err);
	if (pclose(pipe) != 0)
		fail_msg("failed: %s", script);
	return buf_text(&bench->output);
}

static void stop(struct naming_bench *bench)
{
	HOLD(jobs_lock(shared_jobs()));

	map_for_each(entry, &bench->files.by_id) {
		struct mapped_file *file = entry->pointer;

		while (file->references)
			monitor_wait(jobs_lock(shared_jobs()), clock_monotonic() + MILLISECOND);
		symbols_forget(bench->symbols, file);
		free(file->path);
		free(file);
	}
	map_free(&bench->files.by_id);
	if (bench->symbols)
		map_free(&bench->symbols->lenders);
	free(bench->symbols);
	workers_free(bench->workers);
}

void restart_naming(struct naming_bench *bench, uint64_t budget)
{
	struct symbols_options options = { .budget = budget,
					   .debug_dirs = &bench->debug_dir,
					   .debug_dir_count = 1 };
	struct error err;

	stop(bench);
	assert_ok(workers_new(&bench->workers, &err), &err);
	bench->files = (struct files){ .jobs = shared_jobs() };
	bench->symbols = symbols_new(&options, &bench->files, bench->workers);
}

void end_naming_bucket(struct naming_bench *bench)
{
	HOLD(jobs_lock(bench->files.jobs));
	symbols_end_bucket(bench->symbols);
}

int set_up_naming(void **state)
{
	struct naming_bench *bench = *state = xcalloc(1, sizeof(*bench));

	strcpy(bench->folder, "/tmp/smolder-symbols-XXXXXX");
	assert_non_null(mkdtemp(bench->folder));
	bench->user = (struct process_ids){ getpid(), geteuid(), .gid = getegid() };
	bench->debug_dir = xasprintf("%s/debug", bench->folder);
	restart_naming(bench, 0);
	return 0;
}

int tear_down_naming(void **state)
{
	struct naming_bench *bench = *state;

	shell(bench, "rm -r $PWD");
	stop(bench);
	profile_free(bench->profile);
	buf_free(&bench->output);
	buf_free(&bench->chain);
	free(bench->debug_dir);
	free(bench);
	return 0;
}

int64_t naming_status(struct naming_bench *bench, const char *name)
{
	AUTO(buf) struct buf text = {};
	AUTO_FREE char *key = xasprintf("\"%s\":", name);
	HOLD(jobs_lock(bench->files.jobs));

	symbols_status(bench->symbols, &(struct json_writer){ .out = &text });
	return atoll(strstr(buf_text(&text), key) + strlen(key));
}

void settle_naming(struct naming_bench *bench)
{
	while (naming_status(bench, "pending") > 0)
		usleep(1000);
}

struct program add_open_program(struct naming_bench *bench, int fd, const char *path,
				const struct file_identity *identity)
{
	uint32_t id = bench->files.by_id.count + 1;
	struct program program = { NULL, *identity };

	{
		HOLD(jobs_lock(bench->files.jobs));
		program.file = files_meet(&bench->files, id, fd < 0 ? VDSO_KEY : VDSO_KEY + id);
		program.file->path = xstrdup(path);
		program.file->user = bench->user;
		program.file->user.payer = bench->payer;
		program.file->identity = *identity;
		if (fd >= 0) {
			program.file->stamp = mapped_stamp(NULL, fd);
			file_debug_links(fd, &program.file->links);
		}
		symbols_add(bench->symbols, program.file, fd);
	}
	settle_naming(bench);
	return program;
}

struct program add_program(struct naming_bench *bench, const char *name)
{
	AUTO_FREE char *path =
		*name == '/' ? xstrdup(name) : xasprintf("%s/%s", bench->folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct file_identity identity;
	struct error err;

	assert_ok(file_identify(fd, &identity, &err), &err);
	return add_open_program(bench, fd, path, &identity);
}

uint64_t offset_of(const struct program *program, uint64_t address)
{
	for (uint32_t i = 0; i < program->identity.segment_count; i++) {
		const struct code_segment *segment = &program->identity.segments[i];

		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	}
	fail_msg("%#lx is in no code segment", address);
	return 0;
}

const char *name_at(struct naming_bench *bench, const struct program *program, uint64_t address)
{
	uint64_t offset = offset_of(program, address);
	HOLD(jobs_lock(bench->files.jobs));

	profile_free(bench->profile);
	bench->profile = profile_new(UNIT_COUNT);
	symbols_name(bench->symbols, program->file, offset, bench->profile, &bench->named);
	bench->chain.size = 0;
	for (uint32_t i = bench->named.count; i-- > 0;)
		buf_printf(&bench->chain, "%s%s",
			   bench->profile->frames.items[bench->named.frames[i]].name, i ? " " : "");
	return buf_text(&bench->chain);
}

uint64_t address_of(struct naming_bench *bench, const char *file, const char *symbol)
{
	uint64_t address = strtoull(shell(bench, "nm %s | grep -F ' %s'", file, symbol), NULL, 16);

	assert_true(address > 0);
	return address;
}

void await_name(struct naming_bench *bench, const struct program *program, uint64_t address,
		const char *expected)
{
	int64_t deadline = clock_monotonic() + MINUTE;

	while (!strstr(name_at(bench, program, address), expected) &&
	       clock_monotonic() < deadline) {
		end_naming_bucket(bench);
		usleep(20000);
	}
	assert_contains(name_at(bench, program, address), expected);
}

size_t compare_with_addr2line(struct naming_bench *bench, const char *name, const char *oracle)
{
	struct program program = add_program(bench, name);
	AUTO_FREE char *lines = xstrdup(shell(
		bench,
		"nm -S -t d %s | awk '/ (main|hot_function|far_function)$/ { for (i = 0; i < $2; "
		"i++) printf \"%%x\\n\", $1 + i }' | addr2line -afi -e %s | " ONE_LINE_AN_ADDRESS,
		oracle, oracle));
	size_t deep = 0;

	for (char *rest = lines + 1, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);

		assert_string_equal(lines_at(bench, &program, address), line + 1);
		deep += bench->named.count == 3;
	}
	return deep;
}

const char *lines_at(struct naming_bench *bench, const struct program *program, uint64_t address)
{
	name_at(bench, program, address);
	bench->chain.size = 0;
	for (uint32_t i = bench->named.count; i-- > 0;)
		buf_printf(&bench->chain, "%s:%u%s", frame_at(bench, i)->name,
			   frame_at(bench, i)->at, i ? " " : "");
	return buf_text(&bench->chain);
}

const struct frame *frame_at(const struct naming_bench *bench, uint32_t depth)
{
	return &bench->profile->frames.items[bench->named.frames[depth]];
}
