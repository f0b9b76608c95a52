/* What a cgroup's path says: its systemd service, container and pod. A path holds only ids, so
 * names come from files that the kubelet and the runtimes keep on the host. No socket is asked. */
#pragma once

#include "profile/labels.h"
#include "targets/container_image.h"
#include "targets/host.h"

#define CONTAINER_ID_LENGTH 64

struct cgroup_place {
	char container_id[CONTAINER_ID_LENGTH + 1]; /* the innermost; "" for none, as below */
	char outer_id[CONTAINER_ID_LENGTH + 1];	    /* the outermost */
	char pod_uid[40];
	char unit[LABEL_VALUE_MAX]; /* a service's name, without ".service" */
	bool unit_is_inside;	    /* the container, which then has a systemd of its own */
	bool is_users;		    /* it is under a user's own manager */
	bool is_delegated; /* that, or the unit is within another: whoever runs there chose its name
			    */
	size_t length;	   /* of the path down to the unit or container; 0 with neither */
};

void cgroup_parse(const char *path, struct cgroup_place *ret);

/* Whether the path says less than a cgroup v1 hierarchy might, on a hybrid host. */
bool cgroup_place_is_vague(const struct cgroup_place *place);

/* Sets what the path alone gives, where it is not set: the unit, and the container's short id. */
void container_path_labels(const struct cgroup_place *place, struct labels *labels);

struct container {
	struct labels labels; /* `service`, `container`, `pod` and `namespace`, each where known */
	struct container_image image;
};

/* Reads the host's files into an empty `container`. `node` is the host's name. Returns false if it
 * is a container that has no name yet, so that another try may find more. */
bool container_read(const struct host *host, const struct cgroup_place *place, const char *node,
		    struct container *into);

/* Sets a label, unless it is set. */
void container_set_label(struct labels *labels, const char *name, const char *value);

void container_free(struct container *container);
DEFINE_AUTO_VALUE(container, container_free);
