/* What status says of a runtime's release that is newer than Smolder's tests. */
#include <stdio.h>

#include "runtimes/runtime.h"

void runtime_note_checked(struct runtime_file *file, const char *version)
{
	snprintf(file->note, sizeof(file->note),
		 "%s, which is untested; its layout was checked in a running process", version);
}

int runtime_fail_check(struct error *err, const char *version, const char *whose)
{
	return error_set(err, -EBADMSG,
			 "%s is not laid out as Smolder expects, so its stacks are native. Upgrade "
			 "Smolder to see %s frames.",
			 version, whose);
}
