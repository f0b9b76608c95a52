/* Which service a container of a Kubernetes pod belongs to.
 *
 * It is NAMESPACE/WORKLOAD for the pod's main container, and NAMESPACE/WORKLOAD/CONTAINER for any
 * other. The API server is not asked: the workload's name is what is left of the pod's once the
 * endings that Kubernetes' controllers add are taken off. */
#pragma once

#include "targets/host.h"

struct pod_container {
	const char *namespace, *pod, *uid, *container;
	const char *node; /* its name, which ends a static pod's; "" if unknown */
};

/* The caller frees both. The second reads the kubelet's folders, and can block. */
char *pod_workload(const struct pod_container *subject);
char *pod_service(const struct host *host, const struct pod_container *subject);
