/* Folds the numbering of a pool's members, so that a pool is one value of a label. */
#pragma once

#include "profile/labels.h"

/* Sets `comm` and `thread`: worker-17 becomes worker-*. A name that is only the program's own, such
 * as clang-14, stays. */
void process_name_labels(const char *program, const char *comm, const char *thread,
			 struct labels *labels);
