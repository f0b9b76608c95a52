#include "targets/probe.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#define MAX_TRIES     200
#define TEST_MAPPINGS 400 /* enough for a tree three levels high */

struct answer {
	uint64_t key, start, end;
};

static bool ask(struct probe *probe, const void *address, struct answer *ret)
{
	bool answered = false;

	pthread_mutex_lock(&probe->lock);
	probe->control->probe.address = (uintptr_t)address;
	for (int i = 0; i < MAX_TRIES && !answered; i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run);

		if (bpf_prog_test_run_opts(probe->program, &run) < 0)
			break;
		answered = run.retval == 0;
		if (!answered)
			usleep(100);
	}
	*ret = (struct answer){ probe->control->probe.key, probe->control->probe.start,
				probe->control->probe.end };
	pthread_mutex_unlock(&probe->lock);
	return answered;
}

uint64_t probe_file_key(struct probe *probe, int fd)
{
	void *page = mmap(NULL, USER_PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	struct answer answer;

	if (page == MAP_FAILED)
		return 0;

	bool answered = ask(probe, page, &answer);

	munmap(page, USER_PAGE);
	return answered ? answer.key : 0;
}

static int check_pages(struct probe *probe, char *pages, struct error *err)
{
	/* Neighbours with different rights stay apart. */
	for (size_t i = 1; i < TEST_MAPPINGS; i += 2) {
		if (mprotect(pages + i * USER_PAGE, USER_PAGE, PROT_READ) < 0)
			return error_errno(err, "cannot make mappings to test with");
	}
	for (size_t i = 1; i < TEST_MAPPINGS - 1; i++) {
		char *page = pages + i * USER_PAGE;
		struct answer answer;

		if (!ask(probe, page + i % 2 * (USER_PAGE - 1), &answer))
			return error_set(err, -EIO, "cannot run the unwinder's probe");
		if (answer.start != (uintptr_t)page || answer.end != answer.start + USER_PAGE)
			return error_set(
				err, -ENOTSUP,
				"this kernel keeps mappings in a way that BPF cannot read");
	}
	return 0;
}

int probe_test_mappings(struct probe *probe, struct error *err)
{
	size_t size = TEST_MAPPINGS * USER_PAGE;
	char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return error_errno(err, "cannot make mappings to test with");

	int result = check_pages(probe, pages, err);

	munmap(pages, size);
	return result;
}
