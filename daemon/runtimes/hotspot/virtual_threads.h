/* Reads the virtual threads that are off their carriers, in JDK 21 to 25. The JDK lists them for
 * its thread dumps: in a set for each executor, and in one for those that were started directly. */
#pragma once

#include "runtimes/task_reader.h"

extern const struct task_reader virtual_thread_reader;
