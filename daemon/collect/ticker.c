#include "collect/ticker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "collect/preflight.h"

struct cpu_event {
	int event, link;      /* -1 while the CPU is offline */
	int64_t enabled_time; /* the event's, at `checked_at` */
	int64_t checked_at;
};

struct ticker {
	int program;
	int64_t period;
	uint64_t cookie;
	VEC(struct cpu_event) cpus;
	struct error trouble; /* of the last refresh, if its code is not 0 */
};

static int open_event(struct perf_event_attr attributes, pid_t pid, int cpu)
{
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.size = sizeof(attributes);
	return syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_clock(int cpu, int64_t period)
{
	struct perf_event_attr attributes = {
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.exclude_idle = true,
	};

	return open_event(attributes, -1, cpu);
}

static void close_cpu(struct cpu_event *cpu)
{
	descriptor_auto(&cpu->link);
	descriptor_auto(&cpu->event);
	cpu->link = cpu->event = -1;
}

static int link_event(const struct ticker *ticker, int event)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = ticker->cookie);

	return bpf_link_create(ticker->program, event, BPF_PERF_EVENT, &options);
}

static int open_cpu(const struct ticker *ticker, int number, struct cpu_event *cpu,
		    struct error *err)
{
	AUTO_CLOSE int event = open_clock(number, ticker->period);
	int64_t now = clock_monotonic();
	int link;

	if (event < 0)
		return errno == ENODEV ? 0 : preflight_explain_perf(err);
	link = link_event(ticker, event);
	if (link < 0)
		return error_errno(err, "cannot attach to a perf event");
	*cpu = (struct cpu_event){ .event = MOVE_FD(event), .link = link, .checked_at = now };
	return 0;
}

/* An event stops for good when its CPU goes offline, and so does the time that it reports. */
static bool still_ticks(struct cpu_event *cpu)
{
	int64_t elapsed = clock_monotonic() - cpu->checked_at;
	struct {
		uint64_t count;
		int64_t enabled_time;
	} now;
	int64_t advanced;

	if (read(cpu->event, &now, sizeof(now)) != sizeof(now))
		return false;
	advanced = now.enabled_time - cpu->enabled_time;
	cpu->enabled_time = now.enabled_time;
	cpu->checked_at = clock_monotonic();
	return advanced >= elapsed - elapsed / 100; /* the two clocks differ a little */
}

int ticker_refresh(struct ticker *ticker, struct error *err)
{
	ticker->trouble.code = 0;
	for (size_t number = 0; number < ticker->cpus.count; number++) {
		struct cpu_event *cpu = &ticker->cpus.items[number];

		if (cpu->event >= 0 && still_ticks(cpu))
			continue;
		close_cpu(cpu);
		if (open_cpu(ticker, number, cpu, &ticker->trouble) < 0)
			error_prefix(&ticker->trouble, "CPU %zu is not sampled", number);
	}
	if (ticker->trouble.code)
		*err = ticker->trouble;
	return ticker->trouble.code;
}

void ticker_set_program(struct ticker *ticker, int program)
{
	ticker->program = program;
	vec_for_each(cpu, &ticker->cpus) {
		if (cpu->event < 0)
			continue;
		descriptor_auto(&cpu->link);
		cpu->link = link_event(ticker, cpu->event);
		if (cpu->link < 0)
			close_cpu(cpu);
	}
}

const char *ticker_warning(const struct ticker *ticker)
{
	return ticker->trouble.code ? ticker->trouble.message : NULL;
}

int ticker_new(int program, int64_t period, uint64_t cookie, struct ticker **ret, struct error *err)
{
	AUTO(ticker) struct ticker *ticker = xcalloc(1, sizeof(*ticker));
	int possible = libbpf_num_possible_cpus();

	if (possible < 0)
		return error_set(err, possible, "cannot read /sys/devices/system/cpu/possible");
	*ticker = (struct ticker){ .program = program, .period = period, .cookie = cookie };
	for (int i = 0; i < possible; i++)
		vec_push(&ticker->cpus, (struct cpu_event){ .event = -1, .link = -1 });
	if (ticker_refresh(ticker, err) < 0 && !ticker_cpus(ticker))
		return err->code;
	*ret = MOVE(ticker);
	return 0;
}

void ticker_free(struct ticker *ticker)
{
	if (!ticker)
		return;
	vec_for_each(cpu, &ticker->cpus)
		close_cpu(cpu);
	vec_free(&ticker->cpus);
	free(ticker);
}

size_t ticker_cpus(const struct ticker *ticker)
{
	size_t count = 0;

	vec_for_each(cpu, &ticker->cpus)
		count += cpu->event >= 0;
	return count;
}

int ticker_check(struct error *err)
{
	int reason = ENODEV;

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		AUTO_CLOSE int event = open_clock(cpu, HOUR);

		if (event >= 0)
			return 0;
		if (errno != ENODEV)
			reason = errno;
	}
	errno = reason;
	return preflight_explain_perf(err);
}

int ticker_open_dummy(struct error *err)
{
	int event = open_event((struct perf_event_attr){ .config = PERF_COUNT_SW_DUMMY }, 0, -1);

	return event < 0 ? preflight_explain_perf(err) : event;
}
