/* Runs captures. Each has ticks of its own, beside the always-on ones, whose totals it leaves be.
 */
#pragma once

#include "collect/programs.h"
#include "naming/namer.h"

/* For one capture. Any more are counted as lost. */
#define RECORDER_MAX_SAMPLES 500000

struct capture_recorder;

/* Both outlive the recorder. */
struct capture_recorder *recorder_new(struct programs *programs, struct name_sources *sources);
void recorder_free(struct capture_recorder *recorder);

/* Starts a capture. Then sweep, which finds its processes, and call recorder_confirm(). */
MUST_CHECK int recorder_start(struct capture_recorder *recorder, const struct capture_order *order,
			      struct error *err);

/* Fails, and abandons the newest capture, unless all its processes are in the daemon's scope. */
MUST_CHECK int recorder_confirm(struct capture_recorder *recorder, struct error *err);

void recorder_add(struct capture_recorder *recorder, const struct event_record *event);

/* Adds the jobs that naming the events so far needs. */
void recorder_prepare(struct capture_recorder *recorder);

/* Names the events so far. Call it at each bucket's end, before the catalog forgets their stacks.
 */
void recorder_name_events(struct capture_recorder *recorder);

/* When the first capture ends, on the monotonic clock; INT64_MAX if none runs. */
int64_t recorder_deadline(const struct capture_recorder *recorder);

/* Ends that capture, at `until` if that is earlier, and hands it over. Sweep first. */
struct capture *recorder_finish(struct capture_recorder *recorder, int64_t until, int64_t *id);

/* Call when the programs' `tick_program` has changed. */
void recorder_renew_tickers(struct capture_recorder *recorder);
