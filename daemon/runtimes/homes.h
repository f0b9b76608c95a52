/* Decides how much of a script's path only says where the program was deployed. The rest is part of
 * each function's identity, so it must survive a deploy to another folder, and must differ for two
 * files of one program.
 *
 * A process has two homes: its working folder, and the folder of its main script. A file's root is
 * the longest start that it shares with either. So for `python /srv/blue/app.py`, the file
 * /srv/blue/orders/views.py is orders/views.py. */
#pragma once

#include "base/map.h"

/* All zeroes is a process whose homes are not known. */
struct script_homes {
	char *folders[2];   /* each ends with a slash, or is NULL */
	struct map by_rest; /* the file that each path after a root has stood for */
};

/* A `root` for the file's frames. */
uint32_t script_homes_root(struct script_homes *homes, const char *path);

void script_homes_free(struct script_homes *homes);
