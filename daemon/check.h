/* smolderd --check: tries each thing that starting needs, and changes nothing. */
#pragma once

#include "options/options.h"

/* Prints a line for each, and returns the exit status. The process is left with no privileges. */
int check_run(const struct options *options);
