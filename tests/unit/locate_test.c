/* A path that a process names is followed with its rights. The kernel's own answer is the oracle.
 */
#include "test.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text.h"
#include "targets/locate.h"

#define USER	    1001
#define OWN_GROUP   1002
#define OTHER_GROUP 1003

static const char tree[] =
	"chmod 755 .; mkdir open shut searchable; chmod 700 shut; chmod 711 searchable\n"
	"put() { echo x >$1; chown $2 $1; chmod $3 $1; }\n"
	"put public 0:0 644; put secret 0:0 600; put own 1001:0 600; put unreadable 1001:0 044\n"
	"put by_group 0:1002 640; put by_other_group 0:1003 640; put not_for_group 0:1003 604\n"
	"put open/file 0:0 644; put shut/file 0:0 644; put searchable/file 0:0 644\n"
	"put granted 0:0 600; setfacl -m u:1001:r granted\n"
	"put denied 0:0 644; setfacl -m u:1001:- denied\n"
	"put granted_to_group 0:0 600; setfacl -m g:1003:r granted_to_group\n"
	"put masked 0:0 600; setfacl -m u:1001:r,m::x masked\n"
	"put for_another 0:1002 600; setfacl -m u:1009:r for_another\n"
	"ln -s secret to_secret; ln -s /open/file absolute; ln -s ../../../public open/up\n"
	"ln -s loop loop; ln -s /etc/passwd outside; ln -s open/ folder; ln -s shut/file into\n";

static const char *const paths[] = {
	"/public",	     "/secret",		  "/own",	    "/unreadable",
	"/by_group",	     "/by_other_group",	  "/not_for_group", "/open/file",
	"/shut/file",	     "/searchable/file",  "/granted",	    "/denied",
	"/granted_to_group", "/masked",		  "/for_another",   "/to_secret",
	"/absolute",	     "/open/up",	  "/loop",	    "/outside",
	"/folder/file",	     "/folder/../public", "/into",	    "/shut/../public",
	"//open/./file",     "/public/",	  "/missing",
};

/* Lives in the folder as its root, says which paths it can open, and waits to be killed. */
static _Noreturn void be_the_process(const char *folder, int answers)
{
	const gid_t groups[] = { OTHER_GROUP };

	if (chroot(folder) < 0 || setgroups(1, groups) < 0 || setgid(OWN_GROUP) < 0 ||
	    setuid(USER) < 0)
		_exit(1);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		dprintf(answers, "%d", open(paths[i], O_RDONLY) >= 0);
	for (;;)
		pause();
}

static void a_file_opens_only_if_the_process_could_open_it(void **state UNUSED)
{
	char folder[] = "/tmp/smolder-locate-XXXXXX";
	AUTO_FREE char *make = xasprintf("set -e; cd %s; %s", mkdtemp(folder), tree);
	AUTO_FREE char *remove = xasprintf("rm -r %s", folder);
	char by_kernel[ARRAY_SIZE(paths) + 1] = {}, found[ARRAY_SIZE(paths) + 1] = {};
	int ends[2];
	pid_t pid;

	assert_int_equal(system(make), 0);
	assert_int_equal(pipe(ends), 0);
	pid = fork();
	if (pid == 0)
		be_the_process(folder, ends[1]);
	close(ends[1]);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		assert_int_equal(read(ends[0], &by_kernel[i], 1), 1);

		AUTO(vantage) struct vantage vantage = vantage_of_process(
			(struct process_ids){ pid, USER, OWN_GROUP, payer_of(USER) });
		AUTO_CLOSE int fd = locate_regular(&vantage, paths[i]);

		found[i] = fd >= 0 ? '1' : '0';
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	assert_int_equal(system(remove), 0);
	assert_contains(by_kernel, "101");
	assert_string_equal(found, by_kernel);
}

static void devices_and_the_files_of_proc_are_not_opened(void **state UNUSED)
{
	AUTO(vantage) struct vantage vantage = vantage_of_daemon();

	assert_int_equal(locate_regular(&vantage, "/dev/zero"), -1);
	assert_int_equal(locate_regular(&vantage, "/proc/self/environ"), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_opens_only_if_the_process_could_open_it),
		cmocka_unit_test(devices_and_the_files_of_proc_are_not_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
