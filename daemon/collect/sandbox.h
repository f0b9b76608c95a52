/* Confines the collector once its programs are attached, since it goes on to read the memory of
 * anyone's processes, and what workers have made of their files. */
#pragma once

#include "base/error.h"

/* Gives up the capabilities that only starting needed, and all system calls but a list. That has no
 * way to reach a network, write a file, fork or exec. Call it before starting any thread. */
MUST_CHECK int sandbox_enter(struct error *err);
