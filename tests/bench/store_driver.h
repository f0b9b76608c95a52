/* What the benchmarks' drivers that fill a store share: a clock that they set, and their meters. */
#pragma once

#include "store/store.h"

extern int64_t driver_now;
extern struct error driver_error;

/* For a store's options. */
struct store_time read_clock(void);

/* Exits with the message in `driver_error` if the result is a failure. */
int must(int result);

/* Nothing here waits but for a sync, and other work on the machine must not count. */
int64_t cpu_time(void);

/* In bytes, by a field of /proc/self/status such as "VmRSS:". */
double memory(const char *field);
void forget_peak_memory(void);
