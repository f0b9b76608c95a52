/* Decides how much of a script's path only says where the program was deployed. The rest is part of
 * each function's identity, so it must survive a deploy to another folder, and must differ for two
 * files of one program.
 *
 * A process has two homes: its working folder, and the folder of its main script. A file's root is
 * the longest start that it shares with either. So for `python /srv/blue/app.py`, the file
 * /srv/blue/orders/views.py is orders/views.py.
 *
 * Another service may have an orders/views.py too. So the frames of a program's own files have its
 * service as their module, much as those of a native program have its executable. */
#pragma once

#include "base/map.h"
#include "profile/frame.h"

/* All zeroes is a process whose homes are not known. */
struct script_homes {
	char *folders[2]; /* each ends with a slash, or is NULL */
	char *service;
	struct map by_rest; /* the file that each path after a root has stood for */
};

/* `service` may be NULL. */
void script_homes_set_service(struct script_homes *homes, const char *service);

/* Sets the `root` and the `module` of a frame that has a file. The module is valid until the
 * service is next set. */
void script_homes_place(struct script_homes *homes, struct frame *frame);

void script_homes_free(struct script_homes *homes);
