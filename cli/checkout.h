/* Finding a profile's source files in the user's checkout. */
#pragma once

#include "base/buf.h"

/* A source file as a profile has it. */
struct recorded_file {
	const char *file; /* the whole path, where it was built or ran */
	const char *path; /* the end of that, which a checkout should share */
};

/* Sets *ret to the path of the file under `root` that is most like it; the caller frees that.
 * -ENOENT if none is, and -ENOTUNIQ if two are equally. */
MUST_CHECK int checkout_find(const char *root, struct recorded_file wanted, char **ret,
			     struct error *err);

/* Appends a file as it was in a release, if git knows a tag or a commit of that name, with or
 * without a "v" before it. Returns whether it did. */
bool checkout_read_release(const char *path, const char *release, struct buf *out);
