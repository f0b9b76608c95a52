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
			  const struct account *account)
{
	jw_int(json, taken_key, account->taken);
	jw_int(json, "stored", account->stored);
	jw_object(json, "lost");
	for (size_t cause = LOSS_NONE + 1; cause < LOSS_CAUSE_COUNT; cause++)
		jw_int(json, loss_cause_name(cause), account->lost[cause]);
	jw_end_object(json);
	jw_number(json, "bpf_seconds", to_seconds(account->busy));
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
	jw_number(json, "cpu_seconds", to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID)));
	jw_int(json, "memory_bytes", own_memory());
	jw_int(json, "map_bytes", report->programs->map_bytes);
	jw_int(json, "verified_instructions", report->programs->verified_instructions);
	jw_int(json, "untracked_threads", report->programs->control->untracked_threads);
	jw_end_object(json);
}

static void write_warnings(struct json_writer *json, const struct report *report)
{
	jw_array(json, "warnings");
	vec_for_each(warning, report->warnings)
		jw_string(json, NULL, *warning);
	if (ticker_warning(report->ticker))
		jw_string(json, NULL, ticker_warning(report->ticker));
	if (unwinder_warning(report->unwinder))
		jw_string(json, NULL, unwinder_warning(report->unwinder));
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
	jw_end_object(json);
}

void report_write(const struct report *report, struct buf *out)
{
	struct json_writer json = { .out = out };

	jw_object(&json, NULL);
	write_sampling(&json, report);
	write_offcpu(&json, report);
	write_warnings(&json, report);
	unwinder_status(report->unwinder, &json);
	jw_object(&json, "symbols");
	symbols_status(report->symbols, &json);
	jw_end_object(&json);
	jw_end_object(&json);
}
