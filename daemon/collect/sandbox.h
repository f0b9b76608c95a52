/* Confines the collector once its programs are attached, since it goes on to parse files that
 * anyone on the machine may have written. */
#pragma once

#include "base/error.h"

/* Gives up the capabilities that only starting needed, and all system calls but a list that has no
 * socket, fork or exec in it. Call it before starting any thread. */
MUST_CHECK int sandbox_enter(struct error *err);
