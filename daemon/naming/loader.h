/* The jobs that find a file's debug files and have a worker read them. The caller locks. */
#pragma once

#include "naming/cache.h"

/* Adds a job for a first reading, which a bucket waits for. Takes the descriptor, or -1. */
void loader_read(struct symbols *symbols, struct mapped_file *file, int fd);

/* Adds the job that a file in use is due, if any: a look for better symbols, or more DWARF. */
void loader_review(struct symbols *symbols, struct mapped_file *file);
