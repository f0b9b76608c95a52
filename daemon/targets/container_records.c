#include "targets/container_records.h"

#include <jansson.h>

#include "base/protobuf.h"
#include "base/text.h"
#include "targets/bolt.h"

#define MAX_FILE MIB(4)

#define ANY_VALUE 2 /* the field of a google.protobuf.Any */

static const char *const records[] = {
	"/var/lib/docker/containers/%s/config.v2.json",
	"/var/snap/docker/common/var-lib-docker/containers/%s/config.v2.json",
	"/run/containers/storage/overlay-containers/%s/userdata/config.json",
	"/var/lib/containers/storage/overlay-containers/%s/userdata/config.json",
};

/* Each has a folder for each of containerd's own namespaces, and in that one for each container. */
static const char *const containerd_tasks[] = {
	"/run/containerd/io.containerd.runtime.v2.task",
	"/run/k3s/containerd/io.containerd.runtime.v2.task",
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
	{ "io.kubernetes.pod.name", "pod" },
	{ "io.kubernetes.pod.namespace", "namespace" },
	{ "io.kubernetes.cri.container-name", "container" },
	{ "io.kubernetes.cri.sandbox-name", "pod" },
	{ "io.kubernetes.cri.sandbox-namespace", "namespace" },
	{ "com.docker.compose.service", "service" },
	{ "com.docker.swarm.service.name", "service" },
	{ "nerdctl/name", "container" },
};

struct reading {
	const struct host *host;
	const char *id;
	struct container *container;
	char *reference, *image_id;
	bool is_sandbox;
};

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void keep_first(char **kept, const char *text)
{
	if (!*kept && text && *text)
		*kept = xstrdup(text);
}

static json_t *parse_json(const void *text, size_t size)
{
	return json_loadb(text ?: "", size, JSON_DECODE_INT_AS_REAL, NULL);
}

static json_t *load_json(const struct host *host, const char *path)
{
	AUTO_CLOSE int fd = host_file(host, path);
	AUTO(buf) struct buf text = {};
	struct error ignored;

	if (fd < 0 || buf_read_fd(&text, fd, MAX_FILE, &ignored) < 0)
		return NULL;
	return parse_json(text.data, text.size);
}

static void read_volumes(const json_t *record, struct container_image *image)
{
	const json_t *mounts = json_object_get(record, "mounts");
	const char *path;
	json_t *mount;
	size_t i;

	json_array_foreach(mounts, i, mount)
		if ((path = text_at(mount, "destination")) && *path)
			vec_push(&image->volumes, xstrdup(path));
	json_object_foreach(json_object_get(record, "MountPoints"), path, mount)
		vec_push(&image->volumes, xstrdup(path));
}

/* Docker's own record, or an OCI runtime's config. Returns whether it is there. */
static bool read_record(struct reading *reading, const char *path)
{
	json_auto_t *record = load_json(reading->host, path);
	const json_t *config = json_object_get(record, "Config");
	const json_t *notes =
		json_object_get(record, "annotations") ?: json_object_get(config, "Labels");
	struct labels *labels = &reading->container->labels;
	const char *name = text_at(record, "Name") ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		container_set_label(labels, meanings[i].label, text_at(notes, meanings[i].key));
	container_set_label(labels, "container", text_after(name, "/") ?: name);
	reading->is_sandbox =
		text_equal(text_at(notes, "io.kubernetes.cri.container-type") ?: "", "sandbox") ||
		text_equal(text_at(notes, "io.kubernetes.container.name") ?: "", "POD");
	keep_first(&reading->reference, text_at(config, "Image"));
	keep_first(&reading->reference, text_at(notes, "io.kubernetes.cri.image-name"));
	keep_first(&reading->reference, text_at(notes, "io.kubernetes.cri-o.ImageName"));
	keep_first(&reading->image_id, text_at(record, "Image"));
	keep_first(&reading->image_id, text_at(notes, "io.kubernetes.cri-o.ImageRef"));
	read_volumes(record, &reading->container->image);
	return record;
}

/* What the kubelet asked for. The config has no digest, and may have another tag of the image. */
static void read_cri_metadata(struct reading *reading, const struct buf *any)
{
	struct cursor message = cursor_over(any->data, any->size);
	struct pb_field field = {};

	while (pb_next(&message, &field) && field.number != ANY_VALUE)
		;

	json_auto_t *value = parse_json(field.bytes.at, cursor_left(&field.bytes));
	const json_t *metadata = json_object_get(value, "Metadata");
	const json_t *image = json_object_get(json_object_get(metadata, "Config"), "image");

	keep_first(&reading->reference, text_at(image, "user_specified_image"));
	keep_first(&reading->image_id, text_at(metadata, "ImageRef"));
}

/* A task's `work` is a link into containerd's root, wherever that is. */
static void read_containerd_database(struct reading *reading, const char *task, const char *space)
{
	AUTO_FREE char *path =
		xasprintf("%s/work/../../../io.containerd.metadata.v1.bolt/meta.db", task);
	AUTO_CLOSE int fd = host_file(reading->host, path);
	const char *image[] = { "v1", space, "containers", reading->id, "image", NULL };
	const char *metadata[] = { "v1",	 space,
				   "containers", reading->id,
				   "extensions", "io.cri-containerd.container.metadata",
				   NULL };
	AUTO(buf) struct buf any = {};
	AUTO(buf) struct buf name = {};

	if (bolt_find(fd, metadata, &any))
		read_cri_metadata(reading, &any);
	if (bolt_find(fd, image, &name))
		keep_first(&reading->reference, buf_text(&name));
}

static bool read_containerd(struct reading *reading, const char *tasks)
{
	AUTO(arena) struct arena memory = {};
	AUTO_FREE host_names spaces = host_list(reading->host, tasks, "*", &memory);

	vec_for_each(space, &spaces) {
		AUTO_FREE char *task = xasprintf("%s/%s/%s", tasks, *space, reading->id);
		AUTO_FREE char *config = xasprintf("%s/config.json", task);

		read_containerd_database(reading, task, *space);
		if (read_record(reading, config))
			return true;
	}
	return false;
}

static void read_podman_list(struct reading *reading, const char *path)
{
	json_auto_t *list = load_json(reading->host, path);
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		if (!text_equal(text_at(entry, "id") ?: "", reading->id))
			continue;

		const char *text = text_at(entry, "metadata") ?: "";
		json_auto_t *metadata = parse_json(text, strlen(text));

		container_set_label(
			&reading->container->labels, "container",
			json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		keep_first(&reading->reference, text_at(metadata, "image-name"));
		keep_first(&reading->image_id, text_at(entry, "image"));
	}
}

bool container_read_records(const struct host *host, const char *id, struct container *into)
{
	struct reading reading = { .host = host, .id = id, .container = into };
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(records) && !found; i++) {
		AUTO_FREE char *path = xasprintf(records[i], id);

		found = read_record(&reading, path);
	}
	for (size_t i = 0; i < ARRAY_SIZE(containerd_tasks) && !found; i++)
		found = read_containerd(&reading, containerd_tasks[i]);
	for (size_t i = 0; i < ARRAY_SIZE(podman_lists) && !reading.reference; i++)
		read_podman_list(&reading, podman_lists[i]);
	if (!reading.is_sandbox)
		container_image_identify(&into->image, reading.reference, reading.image_id);
	free(reading.reference);
	free(reading.image_id);
	return reading.is_sandbox;
}
