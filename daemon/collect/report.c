#include "collect/report.h"

#include <sys/utsname.h>

/* Private memory only: the rest is libraries that the server shares, and BPF maps. */
static uint64_t own_memory(void)
{
	AUTO(buf) struct buf status = {};
	struct error ignored;
	const char *field;

	if (buf_read_file(&status, "/proc/self/status", KIB(64), &ignored) < 0)
		return 0;
	field = strstr(buf_text(&status), "RssAnon:");
	return field ? KIB(strtoull(field + strlen("RssAnon:"), NULL, 10)) : 0;
}

static void write_account(struct json_writer *json, const char *taken_key,
			  const struct sample_account *account)
{
	jw_int(json, taken_key, account->taken);
	jw_int(json, "stored", account->stored);
	jw_object(json, "lost");
	for (size_t cause = LOSS_NONE + 1; cause < LOSS_CAUSE_COUNT; cause++)
		jw_int(json, loss_cause_name(cause), account->lost[cause]);
	jw_end_object(json);
}

static void write_sampling(struct json_writer *json, const struct report *report)
{
	struct utsname system = {};

	uname(&system);
	jw_object(json, "sampling");
	jw_int(json, "cpus", ticker_cpus(report->ticker));
	jw_string(json, "kernel", system.release);
	jw_string(json, "compiler", report->programs->compiler);
	jw_bool(json, "pid_namespace", report->programs->control->pid_level);
	write_account(json, "ticks", &report->accounts->ticks);
	jw_number(json, "bpf_seconds", to_seconds(report->accounts->ticks.busy));
	jw_number(json, "cpu_seconds", to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID)));
	jw_int(json, "memory_bytes", own_memory());
	jw_int(json, "map_bytes",
	       report->programs->map_bytes + report->sources->tables.slabs.bytes);
	jw_int(json, "verified_instructions", report->programs->verified_instructions);
	jw_int(json, "untracked_threads", report->programs->control->untracked_threads);
	jw_int(json, "events_lost", report->programs->control->deaths_lost + report->events_lost);
	jw_end_object(json);
}

static void write_stall_warning(struct json_writer *json, const struct stall *stall)
{
	int seconds = (int)((clock_monotonic() - stall->since) / SECOND);
	AUTO_FREE char *text =
		stall->mount_name ?
			xasprintf(
				"The mount %s has not answered for %d s. Until it does, code from "
				"its files may have no names, and its stacks may be cut.",
				stall->mount_name, seconds) :
			xasprintf("The memory of process %d has not been readable for %d s; it may "
				  "be "
				  "waiting for a mount. Until it is, its frames may have no names.",
				  stall->process, seconds);

	jw_string(json, NULL, text);
}

static void write_stalls(struct json_writer *json, const stall_vec *stalls)
{
	jw_array(json, "stalls");
	vec_for_each(stall, stalls) {
		jw_object(json, NULL);
		if (stall->mount_name)
			jw_string(json, "mount", stall->mount_name);
		else
			jw_int(json, "pid", stall->process);
		jw_number(json, "seconds", to_seconds(clock_monotonic() - stall->since));
		jw_end_object(json);
	}
	jw_end_array(json);
}

static void write_unwinding(struct json_writer *json, const struct name_sources *sources)
{
	const struct table_space *space = &sources->tables.space;

	jw_object(json, "unwinding");
	jw_string(json, "method", sources->probe.control->copy_only ? "copy" : "kernel");
	jw_int(json, "table_bytes", space->used.total * sizeof(uint32_t));
	jw_int(json, "table_budget", space->capacity * sizeof(uint32_t));
	jw_int(json, "tables", space->tables.count);
	jw_int(json, "evictions", space->evictions);
	jw_int(json, "files", sources->probe.control->files.total);
	jw_int(json, "processes", sources->images.by_id.count);
	jw_int(json, "copies", sources->copies.walked);
	jw_int(json, "copies_refused", sources->probe.control->copies_refused);
	jw_int(json, "jit_name_bytes", sources->jit.bytes.total);
	jw_end_object(json);
}

static void write_warnings(struct json_writer *json, const struct report *report,
			   const stall_vec *stalls)
{
	jw_array(json, "warnings");
	vec_for_each(warning, report->warnings)
		jw_string(json, NULL, *warning);
	if (ticker_warning(report->ticker))
		jw_string(json, NULL, ticker_warning(report->ticker));
	if (report->sources->warning)
		jw_string(json, NULL, report->sources->warning);
	vec_for_each(stall, stalls)
		write_stall_warning(json, stall);
	jw_end_array(json);
}

static void write_offcpu(struct json_writer *json, const struct report *report)
{
	const volatile struct control *control = report->programs->control;
	uint64_t level = control->machine.level;
	uint64_t common_level = MAX(level, QUOTA_LEVELS) - QUOTA_LEVELS;

	if (control->hook == HOOK_NONE) {
		jw_raw(json, "offcpu", "null");
		return;
	}
	jw_object(json, "offcpu");
	jw_string(json, "hook", wait_hook_name(control->hook));
	jw_int(json, "threshold", control->period << MAX(report->highest_level, common_level));
	jw_int(json, "common_threshold", control->period << common_level);
	jw_int(json, "budget", report->programs->wait_budget);
	write_account(json, "captures", &report->accounts->waits);
	jw_number(json, "bpf_seconds", to_seconds(report->accounts->waits.busy));
	jw_end_object(json);
}

static void write_await(struct json_writer *json, const struct report *report)
{
	if (!report->tasks) {
		jw_raw(json, "await", "null");
		return;
	}
	jw_object(json, "await");
	tasks_status(report->tasks, json);
	write_account(json, "samples", &report->accounts->tasks);
	jw_end_object(json);
}

static void write_remote(struct json_writer *json, const struct programs *programs)
{
	if (programs->socket_hook == SOCKETS_NONE) {
		jw_raw(json, "remote", "null");
		return;
	}
	jw_object(json, "remote");
	jw_string(json, "hook", socket_hook_name(programs->socket_hook));
	jw_int(json, "peers", programs->control->sockets.routes);
	jw_int(json, "unfollowed", programs->control->sockets.unfollowed);
	jw_end_object(json);
}

void report_write(const struct report *report, struct buf *out)
{
	struct json_writer json = { .out = out };
	AUTO_FREE stall_vec stalls = {};

	jw_object(&json, NULL);
	write_sampling(&json, report);
	write_offcpu(&json, report);
	write_remote(&json, report->programs);

	HOLD(jobs_lock(report->sources->jobs));
	jobs_list_stalls(report->sources->jobs, &stalls);
	write_warnings(&json, report, &stalls);
	write_stalls(&json, &stalls);
	write_await(&json, report);
	label_sources_status(report->labels, &json);
	write_unwinding(&json, report->sources);
	quality_write(&report->sources->quality, &json);
	jw_object(&json, "symbols");
	symbols_status(report->sources->symbols, &json);
	jw_end_object(&json);
	jw_end_object(&json);
}
