#include "targets/container.h"

#include <glob.h>
#include <jansson.h>

#include "base/text.h"

#define MAX_FILE	MIB(4)
#define SHORT_ID_LENGTH 12

/* The runtimes' records of a container, by its id. They also hold its command and environment, of
 * which nothing is kept. */
static const char *const records[] = {
	"/var/lib/docker/containers/%s/config.v2.json",
	"/var/snap/docker/common/var-lib-docker/containers/%s/config.v2.json",
	"/run/containerd/io.containerd.runtime.v2.task/*/%s/config.json",
	"/run/k3s/containerd/io.containerd.runtime.v2.task/*/%s/config.json",
	"/run/containers/storage/overlay-containers/%s/userdata/config.json",
	"/var/lib/containers/storage/overlay-containers/%s/userdata/config.json",
};

/* Podman's lists of names. `run --rm` uses the second, and `--transient-store` the third. */
static const char *const podman_lists[] = {
	"/var/lib/containers/storage/overlay-containers/containers.json",
	"/var/lib/containers/storage/overlay-containers/volatile-containers.json",
	"/run/containers/storage/overlay-containers/volatile-containers.json",
};

/* Docker's labels and OCI annotations. The first that is there wins. */
static const struct {
	const char *key, *label;
} meanings[] = {
	{ "io.kubernetes.container.name", "container" },
	{ "io.kubernetes.container.name", "service" },
	{ "io.kubernetes.pod.name", "pod" },
	{ "io.kubernetes.pod.namespace", "namespace" },
	{ "io.kubernetes.cri.container-name", "container" },
	{ "io.kubernetes.cri.container-name", "service" },
	{ "io.kubernetes.cri.sandbox-name", "pod" },
	{ "io.kubernetes.cri.sandbox-namespace", "namespace" },
	{ "com.docker.compose.service", "service" },
	{ "com.docker.swarm.service.name", "service" },
	{ "nerdctl/name", "container" },
};

static void set_if_unset(struct labels *labels, const char *name, const char *value)
{
	if (!*labels_get(labels, name))
		labels_set(labels, name, value);
}

/* The first match of a pattern, which has one %s, beneath the root; or NULL. */
static char *find_path(const char *root, const char *pattern, const char *id)
{
	AUTO_FREE char *filled = xasprintf(pattern, id);
	AUTO_FREE char *rooted = xasprintf("%s%s", root, filled);
	glob_t found = {};
	char *path = glob(rooted, 0, NULL, &found) == 0 ? xstrdup(found.gl_pathv[0]) : NULL;

	globfree(&found);
	return path;
}

static json_t *load_json(const char *root, const char *pattern, const char *id)
{
	AUTO_FREE char *path = find_path(root, pattern, id);
	AUTO(buf) struct buf text = {};
	struct error ignored;

	if (!path || buf_read_file(&text, path, MAX_FILE, &ignored) < 0)
		return NULL;
	return json_loadb(buf_text(&text), text.size, JSON_DECODE_INT_AS_REAL, NULL);
}

static void read_record(const json_t *record, struct labels *labels)
{
	const json_t *notes = json_object_get(record, "annotations") ?:
				      json_object_get(json_object_get(record, "Config"), "Labels");
	const char *name = json_string_value(json_object_get(record, "Name"));

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		set_if_unset(labels, meanings[i].label,
			     json_string_value(json_object_get(notes, meanings[i].key)));
	if (name)
		set_if_unset(labels, "container", text_after(name, "/") ?: name);
}

static void read_podman_list(const json_t *list, const char *id, struct labels *labels)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		if (text_equal(json_string_value(json_object_get(entry, "id")) ?: "", id))
			set_if_unset(labels, "container",
				     json_string_value(
					     json_array_get(json_object_get(entry, "names"), 0)));
	}
}

/* Sets labels from the fields of a file's name, which underscores part: no Kubernetes name has one.
 */
static void read_fields(const char *path, size_t tail, const char *const *names, size_t count,
			struct labels *labels)
{
	const char *base = path_base(path);
	AUTO_FREE char *text = xstrndup(base, strlen(base) - tail);
	char *rest = text;

	for (size_t i = 0; i < count; i++)
		set_if_unset(labels, names[i], strsep(&rest, "_"));
}

static bool name_container(const char *root, const char *id, struct labels *labels)
{
	static const char *const fields[] = { "pod", "namespace", "container" };
	/* The kubelet cuts a link's name at 255 bytes, id and all: the runtime's record serves
	 * then. */
	AUTO_FREE char *link = find_path(root, "/var/log/containers/*_*_*-%s.log", id);

	if (link) {
		read_fields(link, strlen("-.log") + CONTAINER_ID_LENGTH, fields, ARRAY_SIZE(fields),
			    labels);
		labels_set(labels, "service", labels_get(labels, "container"));
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(records) && !*labels_get(labels, "container"); i++) {
		json_auto_t *record = load_json(root, records[i], id);

		read_record(record, labels);
	}
	for (size_t i = 0; i < ARRAY_SIZE(podman_lists) && !*labels_get(labels, "container"); i++) {
		json_auto_t *list = load_json(root, "%s", podman_lists[i]);

		read_podman_list(list, id, labels);
	}
	return *labels_get(labels, "container");
}

void container_path_labels(const struct cgroup_place *place, struct labels *labels)
{
	AUTO_FREE char *short_id = xstrndup(place->container_id, SHORT_ID_LENGTH);

	set_if_unset(labels, "container", short_id);
	set_if_unset(labels, "service", place->unit);
}

bool container_labels(const char *root, const struct cgroup_place *place, struct labels *labels)
{
	static const char *const fields[] = { "namespace", "pod" };
	AUTO_FREE char *pod = NULL;
	bool named = !*place->container_id || name_container(root, place->container_id, labels);

	/* The host knows only the outer of two nested containers. */
	if (!named && !text_equal(place->outer_id, place->container_id))
		name_container(root, place->outer_id, labels);
	if (*place->pod_uid && !*labels_get(labels, "pod"))
		pod = find_path(root, "/var/log/pods/*_*_%s", place->pod_uid);
	if (pod)
		read_fields(pod, 0, fields, ARRAY_SIZE(fields), labels);
	container_path_labels(place, labels);
	return named;
}
