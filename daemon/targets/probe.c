#include "targets/probe.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#define MAX_TRIES     200
#define TEST_MAPPINGS 400 /* enough for a tree three levels high */

struct probe_answer {
	uint64_t key, start, end;
	enum file_server server;
};

/* About an address, or with none, about a file. */
static bool ask(struct probe *probe, const void *address, int fd, struct probe_answer *ret)
{
	bool answered = false;

	pthread_mutex_lock(&probe->lock);
	probe->control->probe.address = (uintptr_t)address;
	probe->control->probe.fd = fd;
	for (int i = 0; i < MAX_TRIES && !answered; i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run);

		if (bpf_prog_test_run_opts(probe->program, &run) < 0)
			break;
		answered = run.retval == 0;
		if (!answered)
			usleep(100);
	}
	*ret = (struct probe_answer){ probe->control->probe.key, probe->control->probe.start,
				      probe->control->probe.end, probe->control->probe.server };
	pthread_mutex_unlock(&probe->lock);
	return answered;
}

static uint64_t key_of_mapping(struct probe *probe, int fd)
{
	void *page = mmap(NULL, USER_PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	struct probe_answer answer;

	if (page == MAP_FAILED)
		return 0;

	bool answered = ask(probe, page, -1, &answer);

	munmap(page, USER_PAGE);
	return answered ? answer.key : 0;
}

/* mmap() can wait for a file's mount, and every thread's page faults then wait with it. So it is
 * used only where nothing else tells: root's FUSE server may have mappings pass through to another
 * file. */
uint64_t probe_file_key(struct probe *probe, int fd)
{
	struct probe_answer answer;

	if (!ask(probe, NULL, fd, &answer))
		return 0;
	return answer.server == SERVED_BY_ROOTS_FUSE ? key_of_mapping(probe, fd) : answer.key;
}

bool probe_file_is_users_fuse(struct probe *probe, int fd)
{
	struct probe_answer answer;

	return !ask(probe, NULL, fd, &answer) || answer.server == SERVED_BY_USERS_FUSE;
}

static int check_pages(struct probe *probe, char *pages, size_t page_size, struct error *err)
{
	/* Neighbours with different rights stay apart. */
	for (size_t i = 1; i < TEST_MAPPINGS; i += 2) {
		if (mprotect(pages + i * page_size, page_size, PROT_READ) < 0)
			return error_errno(err, "cannot make mappings to test with");
	}
	for (size_t i = 1; i < TEST_MAPPINGS - 1; i++) {
		char *page = pages + i * page_size;
		struct probe_answer answer;

		if (!ask(probe, page + i % 2 * (page_size - 1), -1, &answer))
			return error_set(err, -EIO, "cannot run the unwinder's probe");
		if (answer.start != (uintptr_t)page || answer.end != answer.start + page_size)
			return error_set(
				err, -ENOTSUP,
				"this kernel keeps mappings in a way that BPF cannot read");
	}
	return 0;
}

int probe_test_mappings(struct probe *probe, struct error *err)
{
	size_t page_size = getpagesize(), size = TEST_MAPPINGS * page_size;
	char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return error_errno(err, "cannot make mappings to test with");

	int result = check_pages(probe, pages, page_size, err);

	munmap(pages, size);
	return result;
}
