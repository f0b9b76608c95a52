/* The interpreters whose programs' own frames Smolder cannot read. They are recognised so that a
 * user is told that, and what would help. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime other_interpreters;
