/* Alone in its file, so that a fuzzer can link its own. */
#include "runtimes/memory_pieces.h"

#include <sys/uio.h>

#include "targets/jobs.h"

#define PIECES_IN_A_CALL 128

/* Returns how many were read whole, from the first on. */
static size_t read_some(pid_t pid, const struct memory_piece *pieces, size_t count)
{
	struct iovec local[PIECES_IN_A_CALL], remote[PIECES_IN_A_CALL];
	size_t whole = 0;
	ssize_t got;

	for (size_t i = 0; i < count; i++) {
		local[i] = (struct iovec){ pieces[i].into, pieces[i].size };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		remote[i] = (struct iovec){ (void *)pieces[i].address, pieces[i].size };
	}
	got = process_vm_readv(pid, local, count, remote, count, 0);
	while (whole < count && got >= (ssize_t)pieces[whole].size)
		got -= (ssize_t)pieces[whole++].size;
	return whole;
}

void runtime_read_pieces(const struct runtime_process *process, const struct memory_piece *pieces,
			 size_t count)
{
	pid_t pid;

	if (!count)
		return;
	pid = process->pid;
	job_await_process(pid);
	UNLOCKED;
	for (size_t done = 0; done < count;) {
		size_t asked = MIN(count - done, (size_t)PIECES_IN_A_CALL);
		size_t whole = read_some(pid, pieces + done, asked);

		done += whole;
		if (whole < asked) {
			memset(pieces[done].into, 0, pieces[done].size);
			done++;
		}
	}
}
