#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "collect/sandbox.h"
#include "test.h"

/* The errno with which `attempt` fails in a confined child; 0 if it succeeds. */
static int confined(int (*attempt)(void))
{
	pid_t child = fork();
	struct error err;
	int status;

	if (!child)
		_exit(sandbox_enter(&err) < 0 ? 255 : attempt() < 0 ? errno : 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static int make_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int run_program(void)
{
	return execl("/bin/true", "true", NULL);
}

static int open_to_write(void)
{
	return open("/dev/null", O_WRONLY);
}

static int open_to_write_by_openat2(void)
{
	struct open_how how = { .flags = O_WRONLY };

	return (int)syscall(SYS_openat2, AT_FDCWD, "/dev/null", &how, sizeof(how));
}

static int make_datagram_pair(void)
{
	return socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, (int[2]){});
}

static int aim_signals(void)
{
	return fcntl(open("/dev/null", O_RDONLY), F_SETOWN, getpid());
}

static int open_to_read(void)
{
	return open("/dev/null", O_RDONLY);
}

static int send_signal(void)
{
	return kill(getpid(), SIGCONT);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static int start_thread(void)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, do_nothing, NULL) ?: pthread_join(thread, NULL);
	return -errno;
}

static void it_cannot_reach_out(void **state UNUSED)
{
	assert_int_equal(confined(make_socket), EPERM);
	assert_int_equal(confined(run_program), EPERM);
	assert_int_equal(confined(fork), EPERM);
	assert_int_equal(confined(open_to_write), EPERM);
	assert_int_equal(confined(open_to_write_by_openat2), EPERM);
	assert_int_equal(confined(make_datagram_pair), EPERM);
	assert_int_equal(confined(aim_signals), EPERM);
	assert_int_equal(confined(send_signal), EPERM);
}

static void it_can_read_files_and_start_threads(void **state UNUSED)
{
	assert_int_equal(confined(open_to_read), 0);
	assert_int_equal(confined(start_thread), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_cannot_reach_out),
		cmocka_unit_test(it_can_read_files_and_start_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
