/* The host's own files, which a daemon in a container does not have at their paths.
 *
 * Such a daemon shares the host's PID namespace, so it finds them in the root of process 1. That
 * needs no mount, and so the server, which has no capability, cannot reach them or the runtime's
 * socket. What the daemon has at a path itself comes first. All of this can block. */
#pragma once

#include "base/arena.h"
#include "targets/locate.h"

struct host {
	struct vantage roots[2];
	size_t count;
};

struct host host_open(void);
void host_free(struct host *host);
DEFINE_AUTO_VALUE(host, host_free);

/* Each gives a descriptor, or -1. */
int host_file(const struct host *host, const char *path);
int host_folder(const struct host *host, const char *path);

/* The names in a folder that match a shell pattern. The caller frees the vector. */
typedef VEC(char *) host_names;
host_names host_list(const struct host *host, const char *folder, const char *pattern,
		     struct arena *memory);
