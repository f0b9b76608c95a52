/* The TCP ports that are listened on where a process runs. For a job. */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* All zeroes is a new one. Its user frees `ports`. */
struct listeners {
	struct map ports; /* that have been asked about, or listened on: to whether they are */
	int64_t paid_until;
};

/* Whether the process's network namespace has a listener on the port. A port that is new has the
 * kernel's list read again, unless that has been done too often. */
bool listeners_have(struct listeners *listeners, pid_t pid, uint16_t port);
