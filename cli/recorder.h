/* A smolderd of the client's own, which samples one process and its descendants into a store that
 * lasts only as long as the recorder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct recorder;

/* Returns once it samples. */
MUST_CHECK int recorder_start(pid_t pid, const char *frequency, bool offcpu, struct recorder **ret,
			      struct error *err);

/* Returns once all that it saw is stored. The path lives as long as the recorder. */
MUST_CHECK int recorder_stop(struct recorder *recorder, const char **store_path, struct error *err);

/* Ends the daemon if it still runs, and deletes the store. */
void recorder_free(struct recorder *recorder);
DEFINE_AUTO(recorder, recorder_free);
