#include "serve/usage.h"

#include "base/buf.h"

static uint64_t resident_bytes(void)
{
	AUTO(buf) struct buf statm = {};
	struct error ignored;
	const char *resident;

	if (buf_read_file(&statm, "/proc/self/statm", KIB(1), &ignored) < 0)
		return 0;
	resident = strchr(buf_text(&statm), ' ');
	return resident ? strtoull(resident, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

struct usage usage_read(const json_t *collector_status)
{
	const json_t *sampling = json_object_get(collector_status, "sampling");
	const json_t *offcpu = json_object_get(collector_status, "offcpu");

	return (struct usage){
		.time = clock_monotonic(),
		.server_seconds = to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID)),
		.collector_seconds = json_number_value(json_object_get(sampling, "cpu_seconds")),
		.bpf_seconds = json_number_value(json_object_get(sampling, "bpf_seconds")) +
			       json_number_value(json_object_get(offcpu, "bpf_seconds")),
		.server_bytes = resident_bytes(),
		.collector_bytes = json_integer_value(json_object_get(sampling, "memory_bytes")),
		.map_bytes = json_integer_value(json_object_get(sampling, "map_bytes")),
	};
}

void usage_meter_add(struct usage_meter *meter, struct usage usage)
{
	HOLD(&meter->monitor);

	if (!meter->latest.time)
		meter->older = meter->newer = usage;
	if (usage.time - meter->newer.time >= MINUTE) {
		meter->older = meter->newer;
		meter->newer = usage;
	}
	meter->latest = usage;
}

struct usage_rate usage_meter_rate(struct usage_meter *meter)
{
	HOLD(&meter->monitor);
	const struct usage *from = &meter->older;
	const struct usage *to = &meter->latest;
	double seconds = to_seconds(to->time - from->time);

	if (seconds <= 0)
		return (struct usage_rate){};
	return (struct usage_rate){ (to->server_seconds - from->server_seconds) / seconds,
				    (to->collector_seconds - from->collector_seconds) / seconds,
				    (to->bpf_seconds - from->bpf_seconds) / seconds };
}
