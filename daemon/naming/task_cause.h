/* Says why a task is parked: the value of its `wait` label.
 *
 * The names in its stack say what it is waiting on. They do not say whether a wait for a message is
 * part of a piece of work, or a wait for the next one. Signs that were seen in the process do. */
#pragma once

#include "profile/capture.h"

/* `signs` are of enum task_sign. */
enum wait_cause task_cause(uint32_t signs, const struct profile *stacks, uint32_t leaf);
