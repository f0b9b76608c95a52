/* PHP 8.1 to 8.5. bpf/runtimes/php/php.h walks its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime php_runtime;
