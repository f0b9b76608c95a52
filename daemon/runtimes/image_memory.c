/* runtime_read(), alone in its file so that a fuzzer can link its own. */
#include <sys/uio.h>

#include "runtimes/runtime.h"
#include "targets/jobs.h"

bool runtime_read(const struct runtime_process *process, uint64_t address, void *into, size_t size)
{
	struct iovec local = { into, size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)address, size };
	pid_t pid = process->pid, tid = process->tid;
	ssize_t got;

	if (process->record && !job_current())
		return false;
	job_await_process(pid);
	UNLOCKED;
	got = process_vm_readv(pid, &local, 1, &remote, 1, 0);
	if (got < 0 && errno == ESRCH && tid != pid)
		got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got == (ssize_t)size;
}
