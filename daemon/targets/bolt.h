/* Looks one value up in a bbolt database, which is how containerd keeps its records.
 *
 * The database's owner holds an exclusive lock for as long as it runs, so this takes none. It
 * relies on bbolt writing changed pages elsewhere, and checks all that it reads. */
#pragma once

#include "base/buf.h"

/* `keys` names the nested buckets and then the value, and ends with NULL. Appends the value, or
 * returns false. */
bool bolt_find(int fd, const char *const *keys, struct buf *out);
