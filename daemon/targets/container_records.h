/* Reads what Docker, containerd, CRI-O and Podman have written down about a container. Their
 * records also hold its command and environment, of which nothing is kept. */
#pragma once

#include "targets/container.h"

/* Adds the image, and the labels that are not set yet. Returns whether the container is a pod's
 * sandbox, which only holds its namespaces, and has neither a name nor a service. */
bool container_read_records(const struct host *host, const char *id, struct container *into);
