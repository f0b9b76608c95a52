/* The layouts:
 *   /system.slice/NAME.service
 *   /docker/ID                                      /system.slice/docker-ID.scope
 *   /kubepods/CLASS/podUID/ID                       /kubepods/CLASS/podUID/crio-ID
 *   /kubepods.slice/.../kubepods-CLASS-podUID.slice/RUNTIME-ID.scope
 *   /system.slice/containerd.service/kubepods-CLASS-podUID.slice:cri-containerd:ID
 *   /machine.slice/libpod-ID.scope/container        /NAMESPACE/ID */
#include "targets/container.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

#define HEX "0123456789abcdef"

static void cut_suffix(char *text, const char *suffix)
{
	if (text_ends_with(text, suffix))
		text[strlen(text) - strlen(suffix)] = '\0';
}

static const char *container_id(const char *part)
{
	size_t length = strlen(part);
	const char *id = part + length - MIN(length, CONTAINER_ID_LENGTH);

	/* conmon watches a container from outside it. */
	if (strspn(id, HEX) != CONTAINER_ID_LENGTH || (id > part && !strchr("-:", id[-1])) ||
	    strstr(part, "conmon"))
		return NULL;
	return id;
}

/* A static pod's uid is 32 digits; another's has dashes, which systemd's driver writes as '_'. */
static void read_pod(const char *part, struct cgroup_place *place)
{
	const char *uid = text_after(part, "pod");
	size_t length;

	if (!uid && strstr(part, "kubepods") && strstr(part, "-pod"))
		uid = strstr(part, "-pod") + strlen("-pod");
	length = uid ? strspn(uid, HEX "-_") : 0;
	if (length != 32 && length != 36)
		return;
	for (size_t i = 0; i < length; i++)
		place->pod_uid[i] = uid[i] == '_' ? '-' : uid[i];
	place->pod_uid[length] = '\0';
}

/* A user's manager holds all manner of programs, and systemd-run makes names up. */
static bool is_telling_unit(const char *part)
{
	const char *made_up = text_after(part, "run-");

	if (!text_ends_with(part, ".service") || text_after(part, "user@"))
		return false;
	return !made_up || !strchr("rup", *made_up) ||
	       strspn(made_up + 1, HEX "-i") + 1 < strcspn(made_up, ".");
}

static void read_unit(char *part, struct cgroup_place *place)
{
	char *instance = strchr(part, '@');
	size_t length = 0;

	cut_suffix(part, ".service");
	/* Socket activation makes an instance for each connection:
	 * sshd@7-10.0.0.1:22-10.0.0.2:4711. */
	if (instance && isdigit((unsigned char)instance[1]) && strchr(instance, '-') &&
	    !instance[1 + strspn(instance + 1, HEX ".:-")])
		*instance = '\0';
	for (const char *at = part; *at && length < sizeof(place->unit) - 1; at++) {
		unsigned char byte = *at;

		if (text_after(at, "\\x") && strspn(at + 2, HEX) >= 2 &&
		    sscanf(at + 2, "%2hhx", &byte) == 1)
			at += 3;
		place->unit[length++] = (char)byte;
	}
	place->unit[length] = '\0';
}

static bool is_runtime(const char *unit)
{
	return text_equal(unit, "docker") || text_equal(unit, "containerd") ||
	       text_equal(unit, "crio");
}

void cgroup_parse(const char *path, struct cgroup_place *ret)
{
	*ret = (struct cgroup_place){};
	for (const char *at = path; *(at += strspn(at, "/"));) {
		AUTO_FREE char *part = xstrndup(at, strcspn(at, "/"));
		const char *id;

		at += strlen(part);
		read_pod(part, ret);
		ret->is_users |= text_after(part, "user@") != NULL;
		ret->is_delegated |= ret->is_users;
		if (is_telling_unit(part)) {
			ret->is_delegated |= *ret->unit != '\0';
			ret->unit_is_inside = *ret->container_id;
			read_unit(part, ret);
			ret->length = at - path;
			continue;
		}
		cut_suffix(part, ".scope");
		id = container_id(part);
		if (!id)
			continue;
		memcpy(ret->container_id, id, CONTAINER_ID_LENGTH);
		if (!*ret->outer_id)
			memcpy(ret->outer_id, id, CONTAINER_ID_LENGTH);
		if (*ret->pod_uid || is_runtime(ret->unit))
			*ret->unit = '\0';
		ret->length = at - path;
	}
}

bool cgroup_place_is_vague(const struct cgroup_place *place)
{
	return !*place->container_id && (!*place->unit || is_runtime(place->unit));
}
