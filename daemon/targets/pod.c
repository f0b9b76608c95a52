#include "targets/pod.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

/* Kubernetes leaves vowels out of what it makes up, so these endings are hardly ever words. A
 * template's hash is a decimal number, with a character of that alphabet for each digit. */
#define RANDOM_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
#define HASH_CHARACTERS	  "456789bcdf"
#define DIGITS		  "0123456789"

#define RANDOM_LENGTH	  5
#define LONGEST_GENERATED 63 /* to fit, a name is cut before its random ending */
#define STATIC_UID_LENGTH 32

/* What people call a main container, when not after its workload. */
#define USUAL_NAMES                                                                      \
	"api app application backend container controller frontend main manager server " \
	"service user-container web worker"

/* Cuts off a dash and what follows it, if that is so many of these characters. */
static bool cut_ending(char *name, const char *characters, size_t fewest, size_t most)
{
	char *dash = strrchr(name, '-');
	size_t length = dash ? strlen(dash + 1) : 0;

	if (!dash || dash == name || length < fewest || length > most ||
	    strspn(dash + 1, characters) != length)
		return false;
	*dash = '\0';
	return true;
}

/* The node's name may have a domain where the host's has none, or the other way round. */
static void cut_node(char *name, const char *node)
{
	size_t length = strcspn(node, ".");

	for (size_t i = strlen(name); length && i-- > 1;)
		if (name[i] == '-' && strncasecmp(name + i + 1, node, length) == 0 &&
		    strchr(".", name[i + 1 + length])) {
			name[i] = '\0';
			return;
		}
}

/*   Deployment   NAME-HASH-RANDOM        DaemonSet, Job   NAME-RANDOM
 *   CronJob      NAME-MINUTE-RANDOM      StatefulSet      NAME-ORDINAL
 *   static pod   NAME-NODE */
char *pod_workload(const struct pod_container *subject)
{
	char *name = xstrdup(subject->pod);
	size_t length;

	if (strlen(subject->uid) == STATIC_UID_LENGTH)
		cut_node(name, subject->node);
	length = strlen(name);
	if (length == LONGEST_GENERATED && name[length - RANDOM_LENGTH - 1] != '-' &&
	    strspn(name + length - RANDOM_LENGTH, RANDOM_CHARACTERS) == RANDOM_LENGTH) {
		name[length - RANDOM_LENGTH] = '\0';
		if (!cut_ending(name, HASH_CHARACTERS, 1, 10))
			cut_ending(name, DIGITS, 5, 8);
	} else if (!cut_ending(name, RANDOM_CHARACTERS, RANDOM_LENGTH, RANDOM_LENGTH)) {
		cut_ending(name, DIGITS, 1, 10);
	} else if (!cut_ending(name, HASH_CHARACTERS, 6, 10)) {
		cut_ending(name, DIGITS, 8, 8);
	}
	return name;
}

/* As "cart" in the workloads "shop-cart" and "cart-v2", or "server" and "cart-server" in "cart". */
static bool sounds_main(const char *container, const char *workload)
{
	AUTO_FREE char *words = xasprintf("-%s-", workload);
	AUTO_FREE char *wanted = xasprintf("-%s-", container);

	return strstr(words, wanted) ||
	       text_lists(USUAL_NAMES, ' ', text_after(container, words + 1) ?: container);
}

/* 0 if the file system does not say. */
static int64_t made_at(int folder, const char *name)
{
	struct statx status = {};

	statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status);
	return status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec;
}

/* The kubelet starts containers in the order of the pod's spec, and makes a folder of logs for
 * each, which outlasts its restarts. So the answer is the same in every pod, and at any time. */
static bool follows_a_main_one(const struct host *host, const struct pod_container *subject,
			       const char *workload)
{
	AUTO_FREE char *path =
		xasprintf("/var/log/pods/%s_%s_%s", subject->namespace, subject->pod, subject->uid);
	AUTO(arena) struct arena memory = {};
	AUTO_FREE host_names others = host_list(host, path, "*", &memory);
	AUTO_CLOSE int folder = host_folder(host, path);

	vec_for_each(other, &others) {
		int order = COMPARE(made_at(folder, *other), made_at(folder, subject->container));

		if (sounds_main(*other, workload) &&
		    (order ?: strcmp(*other, subject->container)) < 0)
			return true;
	}
	return false;
}

char *pod_service(const struct host *host, const struct pod_container *subject)
{
	AUTO_FREE char *workload = pod_workload(subject);

	if (sounds_main(subject->container, workload) &&
	    !follows_a_main_one(host, subject, workload))
		return xasprintf("%s/%s", subject->namespace, workload);
	return xasprintf("%s/%s/%s", subject->namespace, workload, subject->container);
}
