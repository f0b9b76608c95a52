/* How an interpreter was started: where, and on what. Nothing of a command line is stored; it only
 * leads to the program's files. All of this can block: call it in a job, without the lock. */
#pragma once

#include "base/buf.h"
#include "targets/locate.h"

struct launch {
	struct vantage vantage;
	char *root;		     /* the process's, as the daemon sees it */
	char *working;		     /* its folder, with a slash at the end; NULL if it has gone */
	char *executable;	     /* NULL if it has gone */
	VEC(const char *) arguments; /* the first is the interpreter */
	struct buf line;
};

struct launch launch_read(struct process_ids ids);
void launch_free(struct launch *launch);
DEFINE_AUTO_VALUE(launch, launch_free);

/* An argument as a whole path, with its links followed, or NULL if the process could not read such
 * a file or folder. A deploy's `current` link is then not in it. The caller frees it. */
char *launch_find_file(const struct launch *launch, const char *argument);
char *launch_find_folder(const struct launch *launch, const char *argument);

/* The main script, likewise; NULL if no argument is one. */
char *launch_find_script(const struct launch *launch);

/* A .NET program's main assembly, likewise: Shop.dll, for `dotnet Shop.dll` or for the executable
 * Shop beside it. NULL if there is none, as for a program that is a single file. */
char *launch_find_assembly(const struct launch *launch);

/* The value of the first of these options, which are separated by spaces; NULL if none is given. */
const char *launch_option(const struct launch *launch, const char *names);
