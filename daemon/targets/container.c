#include "targets/container.h"

#include "base/text.h"
#include "targets/container_records.h"
#include "targets/pod.h"

#define SHORT_ID_LENGTH 12

void container_set_label(struct labels *labels, const char *name, const char *value)
{
	if (!*labels_get(labels, name))
		labels_set(labels, name, value);
}

/* Sets labels from the fields of a name in one of the kubelet's folders. Underscores part them,
 * since no Kubernetes name has one. `names` ends with NULL. */
static void read_fields(const struct host *host, const char *folder, const char *ending,
			const char *const *names, struct labels *labels)
{
	AUTO_FREE char *pattern = xasprintf("*_*%s", ending);
	AUTO(arena) struct arena memory = {};
	AUTO_FREE host_names found = host_list(host, folder, pattern, &memory);
	char *rest = found.count ? found.items[0] : NULL;

	if (!rest)
		return;
	rest[strlen(rest) - strlen(ending)] = '\0';
	for (; *names; names++)
		container_set_label(labels, *names, strsep(&rest, "_"));
}

/* Returns whether there is no more to learn. */
static bool name_container(const struct host *host, const char *id, struct container *into)
{
	static const char *const fields[] = { "pod", "namespace", "container", NULL };
	/* The kubelet cuts a link's name at 255 bytes, id and all. The records serve then. */
	AUTO_FREE char *ending = xasprintf("-%s.log", id);

	read_fields(host, "/var/log/containers", ending, fields, &into->labels);
	if (!container_read_records(host, id, into))
		return *labels_get(&into->labels, "container");
	labels_set(&into->labels, "container", NULL);
	return true;
}

static void name_pod(const struct host *host, const struct cgroup_place *place, const char *node,
		     struct labels *labels)
{
	static const char *const fields[] = { "namespace", "pod", NULL };
	AUTO_FREE char *ending = xasprintf("_%s", place->pod_uid);
	AUTO_FREE char *service = NULL;

	if (*place->pod_uid && !*labels_get(labels, "pod"))
		read_fields(host, "/var/log/pods", ending, fields, labels);

	const struct pod_container subject = { labels_get(labels, "namespace"),
					       labels_get(labels, "pod"), place->pod_uid,
					       labels_get(labels, "container"), node };

	if (!*subject.namespace || !*subject.pod || !*subject.container)
		return;
	service = pod_service(host, &subject);
	labels_set(labels, "service", service);
}

void container_path_labels(const struct cgroup_place *place, struct labels *labels)
{
	AUTO_FREE char *short_id = xstrndup(place->container_id, SHORT_ID_LENGTH);

	container_set_label(labels, "container", short_id);
	container_set_label(labels, "service", place->unit);
}

bool container_read(const struct host *host, const struct cgroup_place *place, const char *node,
		    struct container *into)
{
	bool named = !*place->container_id || name_container(host, place->container_id, into);

	/* The host knows only the outer of two nested containers. */
	if (!named && !text_equal(place->outer_id, place->container_id)) {
		container_image_free(&into->image);
		name_container(host, place->outer_id, into);
	}
	/* An image that runs units or containers of its own is not their release. */
	if (!named || place->unit_is_inside)
		container_image_free(&into->image);
	name_pod(host, place, node, &into->labels);
	container_path_labels(place, &into->labels);
	container_set_label(&into->labels, "service", into->image.name);
	return named;
}

void container_free(struct container *container)
{
	labels_free(&container->labels);
	container_image_free(&container->image);
}
