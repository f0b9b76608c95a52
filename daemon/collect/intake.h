/* The thread that acts on the unwinder's records at once, so that a job can open a new file while
 * its process still lives. It touches no file and no process itself. */
#pragma once

#include "naming/namer.h"

struct intake;

/* `ring` is BPF's map of the records. The sources outlive the result. */
MUST_CHECK int intake_new(struct name_sources *sources, int ring, struct intake **ret,
			  struct error *err);

/* The thread inherits the privileges that the caller has left by then, and runs until the exit. */
void intake_start(struct intake *intake);

/* Takes the records that are waiting. Call it without the lock. */
void intake_catch_up(struct intake *intake);
