/* What the daemon's two processes and its BPF programs cost. */
#pragma once

#include <jansson.h>

#include "base/monitor.h"

struct usage {
	int64_t time; /* on the monotonic clock */
	double server_seconds, collector_seconds, bpf_seconds;
	uint64_t server_bytes, collector_bytes, map_bytes;
};

/* `collector_status` may be NULL. */
struct usage usage_read(const json_t *collector_status);

/* CPU time over about the last minute. Safe from any thread. */
struct usage_meter {
	struct monitor monitor;
	struct usage older, newer, latest;
};

void usage_meter_add(struct usage_meter *meter, struct usage usage);

struct usage_rate {
	double server_cores, collector_cores, bpf_cores;
};

struct usage_rate usage_meter_rate(struct usage_meter *meter);
