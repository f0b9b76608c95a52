/* Tries a layout on a running process, for a release of CPython that Smolder's tests do not cover.
 */
#pragma once

#include "bpf/runtimes/python/layout.h"
#include "runtimes/runtime.h"

/* Returns 0 if the layout leads from _PyRuntime to a running function's name and file, -EAGAIN if
 * no Python code is running, and -EBADMSG if it leads to something else. A process that is running
 * can cause that last result by chance, so try more than once. */
int python_check_layout(const struct runtime_process *process,
			const struct python_description *python);
