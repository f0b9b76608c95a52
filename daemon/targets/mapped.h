/* Opens the files that other processes have mapped: in any mount namespace, deleted or not. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/vec.h"
#include "targets/probe.h"

struct opened {
	int fd;
	uint64_t key;
	pid_t pid;  /* a thread that maps it */
	char *path; /* as that thread sees it */
	uint64_t size, stamp;
};

/* Opens the very file that BPF reported, and no other. -ESRCH if the process has gone and the path
 * no longer leads to it. `ret->path` is set whatever the result. */
MUST_CHECK int mapped_open(struct probe *probe, const struct file_record *record,
			   struct opened *ret, struct error *err);

/* Whether it has been written to since it was opened. */
bool opened_has_changed(const struct opened *opened);

void opened_close(struct opened *opened);
DEFINE_AUTO_VALUE(opened, opened_close);

typedef VEC(struct mapping) mapping_vec;

/* Adds a thread's executable mappings, from /proc, with no file entries. */
void mapped_list(pid_t tid, mapping_vec *out);

/* Opens whichever file one of them has. */
MUST_CHECK int mapped_open_listed(struct probe *probe, pid_t tid, const struct mapping *mapping,
				  struct opened *ret, struct error *err);
