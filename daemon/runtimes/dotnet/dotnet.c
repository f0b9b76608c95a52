#include "runtimes/dotnet/dotnet.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/dotnet/file.h"
#include "runtimes/dotnet/names.h"
#include "runtimes/dotnet/packages.h"
#include "runtimes/dotnet/stacks.h"
#include "runtimes/images.h"
#include "runtimes/sharing.h"
#include "targets/launch.h"

#define MAX_PACKAGES 4096
#define MAX_MISSES   200 /* with no method read at all, the layout is taken to be another */

static struct {
	struct id_cache names;
	struct sharing sharing;
} shared = { .names = DOTNET_NAMES_EMPTY, .sharing.caches = { &shared.names } };

static void take_packages(struct runtime_process *process, UNUSED struct cursor request,
			  struct cursor reply)
{
	struct dotnet_process *clr = process->data;

	while (cursor_left(&reply) && clr->packages.count < MAX_PACKAGES)
		map_insert(&clr->packages, cursor_u64(&reply), NULL);
}

/* Beside Shop.dll, or beside the executable Shop that starts it, is Shop.deps.json. */
static char *find_packages_file(struct process_ids ids)
{
	UNLOCKED;
	AUTO(launch) struct launch launch = launch_read(ids);
	AUTO_FREE char *assembly = launch_find_assembly(&launch);

	return assembly ? xasprintf("%.*s.deps.json", (int)(strlen(assembly) - strlen(".dll")),
				    assembly) :
			  NULL;
}

static void begin_process(struct runtime_process *process)
{
	const struct dotnet_file *file = process->file->data;
	struct dotnet_process *clr = process->data = xcalloc(1, sizeof(*clr));

	clr->names = &shared.names;
	clr->secret = sharing_join(&shared.sharing);
	clr->major = file->major;

	AUTO_FREE char *packages =
		process->record ? find_packages_file(process->record->ids) : NULL;

	if (packages)
		runtime_parse_file(process, packages, dotnet_parse_packages, cursor_over(NULL, 0),
				   take_packages);
}

static int describe(struct runtime_process *process, void *words, struct error *err)
{
	const struct dotnet_file *file = process->file->data;
	struct dotnet_description *description = words;
	const struct dotnet_process *clr = process->data;
	uint64_t variables = process->bias + file->variables, first;
	char version[64];

	if (clr && clr->misses >= MAX_MISSES) {
		snprintf(version, sizeof(version), ".NET %u.%u.%u", file->major, file->minor,
			 file->patch);
		process->rejected = false;
		return runtime_fail_check(err, version, ".NET's");
	}
	if (!runtime_read(process, variables, &first, sizeof(first))) {
		if (errno != EPERM)
			return -EAGAIN;
		error_fill(err, -EPERM, ".NET's memory cannot be read, so its stacks are native");
		return error_hint(err, "give the daemon CAP_SYS_PTRACE");
	}
	/* The map of ranges is the first variable, and g_pSuspensionThread one of the next. */
	*description = (struct dotnet_description){
		.range_map = variables,
		.suspender = variables + sizeof(uint64_t) * (file->major < 10 ? 18 : 17),
		.thread_frame = file->major == 8 ? 16 : 8,
	};
	if (!clr)
		begin_process(process);
	return 0;
}

static void forget_process(struct runtime_process *process)
{
	struct dotnet_process *clr = process->data;

	if (!clr)
		return;
	sharing_leave(&shared.sharing);
	map_free(&clr->packages);
	free(clr);
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	const struct dotnet_process *clr = process->data;
	struct dotnet_code code;

	if (!clr || size != sizeof(code))
		return;
	memcpy(&code, data, size);
	dotnet_names_learn(process, code);
	process->rejected = clr->misses >= MAX_MISSES;
}

/* For what the cache has dropped since BPF sent it. */
static void prepare(struct runtime_process *process, const struct stack_frame *frames, size_t count)
{
	for (size_t i = 0; process->data && i < count; i++) {
		struct dotnet_code code = dotnet_frame_code(&frames[i]);

		if (code.head && !dotnet_names_know(process, &frames[i]))
			runtime_ask(process, &code, sizeof(code));
	}
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	if (process->data)
		dotnet_names_name(process, frame, profile);
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	id_cache_trim(&shared.names, clock_monotonic());
}

const struct runtime dotnet_runtime = {
	.id = RUNTIME_DOTNET,
	.name = "dotnet",
	.file_size = sizeof(struct dotnet_file),
	.recognise = dotnet_recognise,
	.describe = describe,
	.forget_process = forget_process,
	.receive = receive,
	.prepare = prepare,
	.name_frame = name_frame,
	.tidy_stack = dotnet_tidy_stack,
	.end_bucket = end_bucket,
};
