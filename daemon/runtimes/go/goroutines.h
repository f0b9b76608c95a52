/* Reads the goroutines that are parked. The runtime lists them all in `allgs`. Each has saved its
 * frame pointer, and Go's code always keeps one, so a stack needs no table. The layouts are those
 * of Go's runtime/runtime2.go. */
#pragma once

#include "runtimes/task_reader.h"

extern const struct task_reader goroutine_reader;
