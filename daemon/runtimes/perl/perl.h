/* Perl 5.36 to 5.44. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime perl_runtime;
