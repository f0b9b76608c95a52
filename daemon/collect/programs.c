#include "collect/programs.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/bpf_object.h"
#include "collect/load_log.h"
#include "collect/scope.h"
#include "collect/ticker.h"
#include "profile/capture.h"
#include "unwind/tables.h"

#define MIN_WAIT_BUDGET 100
/* For each CPU, the stacks of waits that captures may take in a second. */
#define CAPTURE_WAIT_BUDGET 2000
/* Threads in one slice of a sweep: the smallest ring holds their stacks, however deep. */
#define SWEEP_SLICE 32
#define DRAIN_BATCH 512

/* Each CPU takes free entries from an LRU map this many at a time, and keeps them to itself. The
 * kernel calls it LOCAL_FREE_TARGET. */
#define LRU_ENTRIES_FOR_A_CPU 128

static uint32_t power_of_two_within(uint64_t wanted, uint32_t low, uint32_t high)
{
	while (low < wanted && low < high)
		low *= 2;
	return low;
}

#define WITH(hook) (1U << (hook))
#define ALWAYS	   (~0U)

/* The programs that stay attached, in the order of attaching. What ends a wait comes before what
 * begins one, so that no stamp goes stale. */
static const struct attachment {
	const char *program;
	unsigned int hooks;   /* with which it is needed */
	bool for_cgroups;     /* and only then */
	unsigned int sockets; /* if any, it is needed only with these hooks for sockets */
	/* It walks user stacks. Such a program runs twice at each event for the moment in which it
	 * is replaced, so the second run must do no harm. */
	bool unwinds;
	const char *tracepoint; /* if its section names none */
} attachments[] = {
	{ "on_sched_exit", .hooks = WITH(HOOK_SCHED_EXIT), .unwinds = true },
	{ "on_perf_sched_in", .hooks = WITH(HOOK_FENTRY), .unwinds = true },
	{ "on_sys_exit", .hooks = WITH(HOOK_SYS_EXIT), .unwinds = true },
	{ "on_waking", .hooks = ~WITH(HOOK_NONE), .unwinds = true },
	{ "on_switch", .hooks = WITH(HOOK_SCHED_EXIT) | WITH(HOOK_FENTRY) },
	{ "on_switch_deferring", .hooks = WITH(HOOK_SYS_EXIT) },
	{ "on_exec", .hooks = ALWAYS },
	{ "on_new_task", .hooks = ALWAYS },
	{ "on_cgroup_change", .hooks = ALWAYS, .for_cgroups = true },
	{ "on_oom_victim", .hooks = ALWAYS },
	{ "on_dying", .hooks = ALWAYS, .unwinds = true, .tracepoint = "signal_deliver" },
	{ "on_dying", .hooks = ALWAYS, .unwinds = true, .tracepoint = "sched_waking" },
	{ "on_kill", .hooks = ALWAYS },
	{ "on_arrival", .hooks = ALWAYS, .sockets = WITH(SOCKETS_TRACEPOINT) },
	{ "on_readable", .hooks = ALWAYS, .sockets = WITH(SOCKETS_FENTRY) },
	{ "probe_readable", .hooks = ALWAYS, .sockets = WITH(SOCKETS_KPROBE) },
	{ "on_tcp_state", .hooks = ALWAYS,
	  .sockets = WITH(SOCKETS_TRACEPOINT) | WITH(SOCKETS_FENTRY) },
	{ "on_probed_state", .hooks = ALWAYS, .sockets = WITH(SOCKETS_KPROBE) },
	{ "probe_sending", .hooks = ALWAYS, .sockets = WITH(SOCKETS_KPROBE), .unwinds = true },
	{ "on_sent", .hooks = ALWAYS, .sockets = WITH(SOCKETS_TRACEPOINT), .unwinds = true },
	{ "on_sending", .hooks = ALWAYS, .sockets = WITH(SOCKETS_FENTRY), .unwinds = true },
};

static bool is_unwinder(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(attachments); i++) {
		if (text_equal(attachments[i].program, name))
			return attachments[i].unwinds;
	}
	return text_equal(name, "on_tick") || text_equal(name, "sweep");
}

static struct bpf_program *find_program(const struct programs *programs, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(
		programs->late && is_unwinder(name) ? programs->late : programs->object, name);

	assert(program);
	return program;
}

static struct bpf_link *attach(const struct programs *programs, const struct attachment *row)
{
	struct bpf_program *program = find_program(programs, row->program);

	return row->tracepoint ? bpf_program__attach_raw_tracepoint(program, row->tracepoint) :
				 bpf_program__attach(program);
}

static struct bpf_map *find_map(const struct programs *programs, const char *name)
{
	struct bpf_map *map = bpf_object__find_map_by_name(programs->object, name);

	assert(map);
	return map;
}

static void choose_programs(const struct programs *programs,
			    const struct collector_options *options, enum wait_hook hook)
{
	for (size_t i = 0; i < ARRAY_SIZE(attachments); i++) {
		const struct attachment *row = &attachments[i];

		bpf_program__set_autoload(find_program(programs, row->program),
					  row->hooks & WITH(hook) &&
						  (row->sockets ?: ALWAYS) &
							  WITH(programs->socket_hook) &&
						  (!row->for_cgroups || options->cgroups.count));
	}
	bpf_program__set_autoload(find_program(programs, "sweep_sockets"), programs->socket_hook);
}

static int create_count_maps(struct programs *programs, uint32_t entries)
{
	for (size_t set = 0; set < ARRAY_SIZE(programs->counts); set++) {
		programs->counts[set] =
			bpf_map_create(BPF_MAP_TYPE_HASH, "counts", sizeof(struct sample_key),
				       sizeof(struct sample_count), entries, NULL);
		if (programs->counts[set] < 0)
			return programs->counts[set];
	}
	return 0;
}

static void size_maps(const struct programs *programs, const struct collector_options *options,
		      uint64_t cpus, uint64_t samples_a_second)
{
	struct bpf_map *map;

	/* The ring holds what comes while the collector names a bucket: about a second's worth. */
	bpf_map__set_max_entries(find_map(programs, "records"),
				 power_of_two_within(samples_a_second * 512, KIB(512), MIB(16)));
	/* A time takes 48 bytes, so this one holds about five seconds' worth. */
	bpf_map__set_max_entries(find_map(programs, "times"),
				 power_of_two_within(samples_a_second * 256, KIB(128), MIB(8)));
	bpf_map__set_max_entries(find_map(programs, "sent_processes"),
				 power_of_two_within(cpus * 128, 4096, 65536));
	bpf_map__set_max_entries(
		find_map(programs, "opened"),
		programs->socket_hook ? power_of_two_within(cpus * 8192, 131072, 524288) : 1);
	bpf_map__set_max_entries(find_map(programs, "scope_cgroups"),
				 MAX(options->cgroups.count, 1));
	if (!options->sample_labels.count)
		bpf_map__set_max_entries(find_map(programs, "label_sources"), 1);
	bpf_map__set_max_entries(find_map(programs, "scope_pids"), MAX(options->pids.count, 1));
	bpf_map__set_max_entries(find_map(programs, "captured_pids"),
				 MAX_RUNNING_CAPTURES * CAPTURE_MAX_PIDS);
	bpf_object__for_each_map(map, programs->object)
	{
		if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
			bpf_map__set_max_entries(map, bpf_map__max_entries(map) +
							      cpus * LRU_ENTRIES_FOR_A_CPU);
	}
}

/* Updating a map of maps returns only when no program can still hold its old value. */
static int install_set(struct programs *programs, uint32_t set, struct error *err)
{
	if (bpf_map_update_elem(bpf_map__fd(find_map(programs, "count_sets")), &set,
				&programs->counts[set], BPF_ANY) < 0)
		return error_errno(err, "cannot install a map of counts");
	return 0;
}

static int connect_maps(struct programs *programs, struct error *err)
{
	void *control = mmap(NULL, sizeof(struct control), PROT_READ | PROT_WRITE, MAP_SHARED,
			     bpf_map__fd(find_map(programs, "controls")), 0);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (control == MAP_FAILED)
		return error_errno(err, "cannot map the BPF programs' settings");
	programs->control = control;
	programs->tick_program = bpf_program__fd(find_program(programs, "on_tick"));
	programs->records = bpf_map__fd(find_map(programs, "records"));
	programs->sent_processes = bpf_map__fd(find_map(programs, "sent_processes"));
	programs->captured_pids = bpf_map__fd(find_map(programs, "captured_pids"));
	if (bpf_prog_test_run_opts(bpf_program__fd(find_program(programs, "find_pid_namespace")),
				   &run) < 0)
		return error_errno(err, "cannot find the daemon's PID namespace");
	return install_set(programs, 0, err) ?: install_set(programs, 1, err);
}

static uint64_t map_memory(int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%d", fd);
	AUTO(buf) struct buf info = {};
	struct error ignored;
	const char *field;

	if (buf_read_file(&info, path, KIB(4), &ignored) < 0)
		return 0;
	field = strstr(buf_text(&info), "memlock:");
	return field ? strtoull(field + strlen("memlock:"), NULL, 10) : 0;
}

static void measure(struct programs *programs, const struct bpf_object *object)
{
	struct bpf_program *program;
	struct bpf_map *map;

	programs->map_bytes = map_memory(programs->counts[0]) + map_memory(programs->counts[1]);
	bpf_object__for_each_map(map, object)
	{
		/* Linux 6.1 reports nothing for a ring. */
		bool ring = bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF;

		programs->map_bytes +=
			ring ? bpf_map__max_entries(map) : map_memory(bpf_map__fd(map));
	}
	bpf_object__for_each_program(program, object)
	{
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			programs->verified_instructions =
				MAX(programs->verified_instructions, info.verified_insns);
	}
}

/* Says what is known, and no more: a refusal may be the fault of the kernel, the compiler or us. */
static int explain_load(const char *compiler, int code, const struct load_log *log,
			struct error *err)
{
	struct utsname system = {};

	if (preflight_explain_refusal(log->by_verifier ? -EINVAL : code, err) < 0)
		return err->code;
	uname(&system);
	error_set(err, code, "cannot load the BPF program%s%s, built by %s, on Linux %s: %s%s",
		  log->program[0] ? " " : "s", log->program, compiler, system.release,
		  log->by_verifier ? "the verifier says: " : "",
		  log->reason[0] ? log->reason : strerror(-code));
	return error_hint(err, "SMOLDER_DEBUG_BPF=1 shows the whole log, for a bug report");
}

static void set_constants(struct bpf_object *object, const struct collector_options *options)
{
	bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.labels"),
				   &options->sample_labels, sizeof(options->sample_labels));
}

static int load_object(struct programs *programs, const struct collector_options *options,
		       enum wait_hook hook, struct error *err)
{
	uint64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	uint64_t ticks = cpus * options->frequency;
	const struct load_log *log = load_log_start();
	uint32_t entries;
	int code;

	/* A wait's stack costs about twice a tick's: it always has a kernel part. */
	programs->wait_budget = MAX(ticks / 2, MIN_WAIT_BUDGET);
	entries = power_of_two_within(2 * (ticks + programs->wait_budget), 4096, 65536);
	programs->object = sampler_open(options->preload_runtimes);
	if (!programs->object)
		return error_errno(err, "cannot open the BPF programs (%s)", log->reason);
	programs->compiler = xstrdup(sampler_compiler(programs->object));
	choose_programs(programs, options, hook);
	size_maps(programs, options, cpus, ticks + programs->wait_budget);
	set_constants(programs->object, options);
	if (tables_size_map(programs->object, options->unwind_budget, err) < 0)
		return err->code;
	code = create_count_maps(programs, entries) ?: bpf_object__load(programs->object);
	if (code < 0)
		return explain_load(programs->compiler, code, log, err);
	if (connect_maps(programs, err) < 0)
		return err->code;

	programs->control->period = SECOND / options->frequency;
	programs->control->wait_cost = SECOND / programs->wait_budget;
	programs->control->capture_wait_cost = SECOND / (cpus * CAPTURE_WAIT_BUDGET);
	programs->control->crowded = entries / 2;
	programs->control->max_opened = bpf_map__max_entries(find_map(programs, "opened"));
	programs->control->hook = hook;
	programs->control->by_cgroup = options->cgroups.count > 0;
	programs->control->by_pid = options->pids.count > 0;
	programs->control->starting = true;
	programs->times = bpf_map__fd(find_map(programs, "times"));
	programs->scope_cgroups = bpf_map__fd(find_map(programs, "scope_cgroups"));
	return scope_install(options, programs->scope_cgroups,
			     bpf_map__fd(find_map(programs, "scope_pids")), err);
}

int programs_load(const struct collector_options *options, struct programs **ret, struct error *err)
{
	AUTO(programs) struct programs *programs = xcalloc(1, sizeof(*programs));
	enum wait_hook hook = HOOK_NONE;

	programs->counts[0] = programs->counts[1] = programs->dummy_event = -1;
	load_log_start();
	if (!options->no_offcpu &&
	    preflight_choose_hooks(&hook, options->no_remote ? NULL : &programs->socket_hook, err) <
		    0)
		return err->code;
	if (load_object(programs, options, hook, err) < 0)
		return err->code;
	measure(programs, programs->object);
	*ret = MOVE(programs);
	return 0;
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	if (programs->control)
		munmap((void *)programs->control, sizeof(struct control));
	vec_for_each(link, &programs->links)
		bpf_link__destroy(link->link);
	vec_free(&programs->links);
	bpf_object__close(programs->late);
	bpf_object__close(programs->object);
	free(programs->compiler);
	descriptor_auto(&programs->counts[0]);
	descriptor_auto(&programs->counts[1]);
	descriptor_auto(&programs->dummy_event);
	free(programs);
}

static int attach_sweep(struct programs *programs, struct error *err)
{
	struct bpf_link *link = bpf_program__attach(find_program(programs, "sweep"));

	if (!link)
		return error_errno(err, "cannot attach the pass over threads");
	vec_push(&programs->links, (struct program_link){ .link = link });
	programs->sweep = link;
	return 0;
}

int programs_open_late(const struct programs *programs, const struct collector_options *options,
		       struct bpf_object **ret, struct error *err)
{
	struct bpf_object *late = sampler_open(true);
	struct bpf_program *program;
	struct bpf_map *map;

	if (!late)
		return error_errno(err, "cannot open the BPF programs");
	bpf_object__for_each_program(program, late)
	{
		const char *name = bpf_program__name(program);

		bpf_program__set_autoload(
			program,
			is_unwinder(name) && bpf_program__autoload(find_program(programs, name)));
	}
	bpf_object__for_each_map(map, late)
	{
		int used = bpf_object__find_map_fd_by_name(programs->object, bpf_map__name(map));

		if (used >= 0 && !bpf_map__is_internal(map) && bpf_map__reuse_fd(map, used) < 0) {
			error_errno(err, "cannot share the map %s", bpf_map__name(map));
			bpf_object__close(late);
			return err->code;
		}
	}
	set_constants(late, options);
	*ret = late;
	return 0;
}

int programs_load_late(const char *compiler, struct bpf_object *late, struct error *err)
{
	const struct load_log *log = load_log_start();
	int code = bpf_object__load(late);

	return code < 0 ? explain_load(compiler, code, log, err) : 0;
}

/* A sweep that is stuck may still be using the old link, so that one stays. */
int programs_use_late(struct programs *programs, struct bpf_object *late, struct error *err)
{
	struct bpf_program *old;

	programs->late = late;
	programs->tick_program = bpf_program__fd(find_program(programs, "on_tick"));
	measure(programs, late);
	bpf_object__for_each_program(old, programs->object)
	{
		if (is_unwinder(bpf_program__name(old)))
			bpf_program__unload(old);
	}
	vec_for_each(attached, &programs->links) {
		struct bpf_link *link;

		if (!attached->unwinder)
			continue;
		link = attach(programs, attached->unwinder);
		if (!link)
			return error_errno(err, "cannot attach %s", attached->unwinder->program);
		bpf_link__destroy(attached->link);
		attached->link = link;
	}
	return attach_sweep(programs, err);
}

int programs_begin_listing(struct programs *programs, struct error *err)
{
	programs->control->listing = true;
	programs->list_resident = bpf_program__attach(find_program(programs, "list_resident"));
	if (!programs->list_resident)
		return error_errno(err, "cannot attach the pass over processes");
	vec_push(&programs->links, { .link = programs->list_resident });
	return attach_sweep(programs, err);
}

int programs_attach(struct programs *programs, struct error *err)
{
	if (programs->control->hook == HOOK_FENTRY) {
		programs->dummy_event = ticker_open_dummy(err);
		if (programs->dummy_event < 0)
			return err->code;
	}
	for (size_t i = 0; i < ARRAY_SIZE(attachments); i++) {
		struct bpf_program *program = find_program(programs, attachments[i].program);
		struct bpf_link *link;

		if (!bpf_program__autoload(program))
			continue;
		link = attach(programs, &attachments[i]);
		if (!link)
			return error_errno(err, "cannot attach to %s",
					   attachments[i].tracepoint ?:
						   bpf_program__section_name(program));
		vec_push(&programs->links,
			 (struct program_link){ link,
						attachments[i].unwinds ? &attachments[i] : NULL });
	}
	return 0;
}

int programs_sweep(struct programs *programs, int64_t until, struct pause pause, struct error *err)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(programs->sweep));
	char slice[SWEEP_SLICE];
	ssize_t size;

	if (iterator < 0)
		return error_errno(err, "cannot start a pass over threads");
	programs->control->sweep_until = until;
	while ((size = read(iterator, slice, sizeof(slice)))) {
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, "cannot pass over threads");
		if (pause.run(pause.context, err) < 0)
			return err->code;
	}
	programs->control->starting &= programs->control->listing;
	programs->control->listing = false;
	return 0;
}

int programs_sweep_sockets(struct programs *programs, struct error *err)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (programs->socket_hook &&
	    bpf_prog_test_run_opts(bpf_program__fd(find_program(programs, "sweep_sockets")), &run) <
		    0)
		return error_errno(err, "cannot pass over sockets");
	return 0;
}

int programs_drain(struct programs *programs,
		   void (*take)(void *context, const struct sample_key *key,
				struct sample_count count),
		   void *context, struct set_totals *totals, struct error *err)
{
	uint32_t set = programs->control->active_set;
	struct sample_count counts[DRAIN_BATCH];
	struct sample_key keys[DRAIN_BATCH];
	uint32_t position = 0;
	int code = 0;

	programs->control->active_set = !set;
	if (install_set(programs, set, err) < 0)
		return err->code;
	*totals = programs->control->sets[set];
	programs->control->sets[set] = (struct set_totals){};

	while (totals->entries && code != -ENOENT) {
		uint32_t count = DRAIN_BATCH;

		code = bpf_map_lookup_and_delete_batch(programs->counts[set], &position, &position,
						       keys, counts, &count, NULL);
		if (code < 0 && code != -ENOENT)
			return error_errno(err, "cannot read the map of counts");
		for (uint32_t i = 0; i < count; i++)
			take(context, &keys[i], counts[i]);
	}
	return 0;
}
