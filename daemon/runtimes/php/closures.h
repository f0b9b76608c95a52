/* Tells a PHP file's closures apart in a way that edits elsewhere in it do not change. */
#pragma once

#include "targets/workers.h"

/* The `twin` of the first closure that starts on a line: a hash of the last named function before
 * it, and of how many closures lie between. 0 if the line has none. */
uint32_t php_closure_twin(struct cursor source, uint32_t line);

/* The request is a script_function, and the file its source. The reply is its twin. */
worker_task php_find_closure;
