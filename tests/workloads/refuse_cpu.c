/* refuse_cpu CPU COMMAND...
 * Runs a command for which perf_event_open() fails with EBUSY on that one CPU. */
#include <errno.h>
#include <seccomp.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (count < 3 ||
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EBUSY), SCMP_SYS(perf_event_open), 1,
			     SCMP_A2_32(SCMP_CMP_EQ, atoi(arguments[1]))) < 0 ||
	    seccomp_load(filter) < 0)
		return 2;
	execvp(arguments[2], arguments + 2);
	return 127;
}
