/* Opening the store's file: who may write it, and whether it is ours and sound. */
#pragma once

#include "store/db.h"

/* Makes the file if it is missing, and returns a descriptor that holds the writer's lock.
 * Close it last: closing any descriptor of a file drops SQLite's own locks on it. */
MUST_CHECK int file_lock(const char *path, struct error *err);

/* Checks the file, and sets it up if it is empty. `fd` is from file_lock(). */
MUST_CHECK int file_open_writer(const char *path, int fd, struct db **ret, struct error *err);
MUST_CHECK int file_open_reader(const char *path, struct db **ret, struct error *err);

/* Of `path` with `suffix` added; 0 if there is no such file. */
uint64_t file_size(const char *path, const char *suffix);

/* Makes the entry of a new file durable. */
MUST_CHECK int file_sync_folder(const char *path, struct error *err);
