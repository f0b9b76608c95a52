/* Finds the folders that runtimes/homes.h calls a process's homes. */
#include "base/text.h"
#include "runtimes/images.h"
#include "targets/launch.h"

static void find_folders(struct process_ids ids, char *folders[static 2])
{
	UNLOCKED;
	AUTO(launch) struct launch launch = launch_read(ids);
	AUTO_FREE char *script = launch_find_script(&launch);

	folders[0] = MOVE(launch.working);
	if (script)
		folders[1] = xstrndup(script, (size_t)(path_base(script) - script));
}

void runtime_find_homes(struct runtime_process *process)
{
	char *folders[2] = {};

	if (process->homes.folders[0])
		return;
	find_folders(process->record->ids, folders);
	memcpy(process->homes.folders, folders, sizeof(folders));
}
