/* CRuby 3.1 to 4.0. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime ruby_runtime;
