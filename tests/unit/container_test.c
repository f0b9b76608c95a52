/* Names and releases from cgroups, images, and the files of the kubelet and the runtimes. */
#include "test.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"
#include "targets/container.h"
#include "targets/pod.h"

#define REST	   "00112233445566778899aabbccddeeff00112233445566778899aabbccdd"
#define LINKED	   "aaaa" REST
#define DOCKER	   "bbbb" REST
#define CONTAINERD "cccc" REST
#define CRIO	   "dddd" REST
#define PODMAN	   "eeee" REST
#define PODMAN_RM  "e0e0" REST
#define NERDCTL	   "c0c0" REST
#define UNKNOWN	   "ffff" REST
#define UID	   "1b7c2f0e-55aa-4c1d-9e7b-0123456789ab"
#define SLICE	   "kubepods-burstable-pod1b7c2f0e_55aa_4c1d_9e7b_0123456789ab.slice"
#define CART	   "{container=\"cart\",namespace=\"shop\",pod=\"cart-0\",service=\"shop/cart\"}"

static const char *const host_files[][2] = {
	{ "var/log/containers/cart-0_shop_cart-" LINKED ".log", "" },
	{ "var/log/pods/shop_cart-0_" UID "/cart", "" },
	{ "var/lib/docker/containers/" DOCKER "/config.v2.json",
	  "{\"Name\":\"/web\",\"Config\":{\"Labels\":null}}" },
	{ "run/containerd/io.containerd.runtime.v2.task/k8s.io/" CONTAINERD "/config.json",
	  "{\"annotations\":{\"io.kubernetes.cri.container-name\":\"cart\",\"io.kubernetes.cri."
	  "sandbox-name\":\"cart-0\","
	  "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}" },
	{ "run/containers/storage/overlay-containers/" CRIO "/userdata/config.json",
	  "{\"annotations\":{\"io.kubernetes.container.name\":\"cart\",\"io.kubernetes.pod.name\":"
	  "\"cart-0\","
	  "\"io.kubernetes.pod.namespace\":\"shop\"}}" },
	{ "var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"" PODMAN "\",\"names\":[\"blog\"]}]" },
	{ "var/lib/containers/storage/overlay-containers/volatile-containers.json",
	  "[{\"id\":\"" PODMAN_RM "\",\"names\":[\"job\"]}]" },
	{ "run/containerd/io.containerd.runtime.v2.task/default/" NERDCTL "/config.json",
	  "{\"annotations\":{\"nerdctl/name\":\"cache\"}}" },
	{ "var/lib/docker/containers/" UNKNOWN "/config.v2.json", "{\"Name\":" },
};

static const char *const layouts[][2] = {
	{ "/", "{}" },
	{ "/system.slice/nginx.service", "{service=\"nginx\"}" },
	{ "/system.slice/systemd-udevd.service/udev", "{service=\"systemd-udevd\"}" },
	{ "/system.slice/system-postgresql.slice/postgresql@15\\x2dmain.service",
	  "{service=\"postgresql@15-main\"}" },
	{ "/system.slice/sshd@7-10.0.0.1:22-10.0.0.2:4711.service", "{service=\"sshd\"}" },
	{ "/system.slice/run-u17.service", "{}" },
	{ "/user.slice/user-1000.slice/session-2.scope", "{}" },
	{ "/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1.scope", "{}" },
	{ "/user.slice/user-1000.slice/user@1000.service/app.slice/sync.service",
	  "{service=\"sync\"}" },
	{ "/docker/" DOCKER, "{container=\"web\"}" },
	{ "/system.slice/docker-" DOCKER ".scope", "{container=\"web\"}" },
	{ "/docker/" DOCKER "/docker/" UNKNOWN, "{container=\"web\"}" },
	{ "/docker/" UNKNOWN, "{container=\"ffff00112233\"}" },
	{ "/machine.slice/libpod-" PODMAN ".scope/container", "{container=\"blog\"}" },
	{ "/system.slice/backup.service/libpod-payload-" PODMAN_RM,
	  "{container=\"job\",service=\"backup\"}" },
	{ "/default/" NERDCTL, "{container=\"cache\"}" },
	{ "/system.slice/nerdctl-" NERDCTL ".scope", "{container=\"cache\"}" },
	{ "/kubepods/burstable/pod" UID "/crio-" CRIO, CART },
	{ "/machine.slice/libpod-conmon-" PODMAN ".scope", "{}" },
	{ "/kubepods/burstable/pod" UID "/" LINKED, CART },
	{ "/kubepods.slice/kubepods-burstable.slice/" SLICE "/cri-containerd-" CONTAINERD ".scope",
	  CART },
	{ "/system.slice/containerd.service/" SLICE ":cri-containerd:" CONTAINERD, CART },
	{ "/kubepods.slice/kubepods-burstable.slice/" SLICE "/crio-" CRIO ".scope/container",
	  CART },
	{ "/kubepods.slice/" SLICE "/crio-" UNKNOWN ".scope",
	  "{container=\"ffff00112233\",namespace=\"shop\",pod=\"cart-0\"}" },
};

static char root[] = "/tmp/smolder-host-XXXXXX";
static struct host host = { .count = 1 };

static void run_in_root(const char *script)
{
	AUTO_FREE char *command = xasprintf("set -e; tree=$PWD; cd %s; %s", root, script);

	assert_int_equal(system(command), 0);
}

static int make_host(void **state UNUSED)
{
	AUTO(buf) struct buf script = {};

	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(host_files); i++)
		buf_printf(&script, "f=by-hand/%s; mkdir -p ${f%%/*}; echo '%s' >$f\n",
			   host_files[i][0], host_files[i][1]);
	run_in_root(buf_text(&script));
	host.roots[0] = vantage_of_daemon();
	return 0;
}

static int remove_host(void **state UNUSED)
{
	vantage_free(&host.roots[0]);
	run_in_root("rm -r $PWD");
	return 0;
}

static void use_host(const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", root, name);

	close(host.roots[0].root);
	host.roots[0].root = open(path, O_PATH);
}

static void each_runtimes_layout_gives_its_names(void **state UNUSED)
{
	use_host("by-hand");
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		AUTO(container) struct container container = {};
		AUTO(buf) struct buf text = {};
		struct cgroup_place place;

		cgroup_parse(layouts[i][0], &place);
		container_read(&host, &place, "guest", &container);
		labels_format(&container.labels, &text);
		assert_string_equal(buf_text(&text), layouts[i][1]);
	}
}

/* Whether some cgroup of a recorded host has a "CONTAINER SERVICE RELEASE" that matches. */
static bool host_has(const char *name, const char *pattern)
{
	AUTO_FREE char *list = xasprintf("%s/%s/cgroups", root, name);
	FILE *file = fopen(list, "re");
	bool found = false;
	char path[512];

	assert_non_null(file);
	use_host(name);
	while (!found && fscanf(file, "%511s", path) == 1) {
		AUTO(container) struct container container = {};
		AUTO_FREE char *text = NULL;
		struct cgroup_place place;

		cgroup_parse(path, &place);
		container_read(&host, &place, "guest", &container);
		text = xasprintf("%s %s %s", labels_get(&container.labels, "container"),
				 labels_get(&container.labels, "service"),
				 container.image.release ?: "");
		found = fnmatch(pattern, text, 0) == 0;
	}
	fclose(file);
	return found;
}

/* The guests of tests/guest/kubernetes.py and podman.py wrote these, and name what ran there. */
static void real_runtimes_records_give_services_and_releases(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "containerd", "server shop/cart 1.4.2" },
		{ "containerd", "envoy shop/cart/envoy 2.0.1" },
		{ "containerd", "server shop/ads latest@????????????" },
		/* The same image as shop/cart's, so only the database has this tag. */
		{ "containerd", "server staging/cart candidate@????????????" },
		{ "podman", "cart-1 cart 1.4.2" },
		{ "podman", "ads-1 ads latest@????????????" },
		{ "docker", "mail-1 mail main@????????????" },
	};

	run_in_root("for archive in $tree/tests/unit/hosts/*.tar.gz; do "
		    "tar -xf $archive --one-top-level --no-same-owner; done");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!host_has(cases[i][0], cases[i][1]))
			fail_msg("%s has no %s", cases[i][0], cases[i][1]);
}

static void a_pods_name_leads_to_its_workload(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "cart-7d9f8b6c5d-x2k4q", "cart" },
		{ "cart-2-5f6b7c8d9-m7p2w", "cart-2" },
		{ "node-exporter-9zq4x", "node-exporter" },
		{ "db-12", "db" },
		{ "report-29459160-8vmkl", "report" },
		{ "my-nginx", "my-nginx" },
		{ "web-proxy", "web-proxy" },
		{ "single", "single" },
		/* Cut to 58 characters, within the hash and just after it. */
		{ "a-deployment-whose-name-leaves-too-little-room-for-it-7d9fx2k4q",
		  "a-deployment-whose-name-leaves-too-little-room-for-it" },
		{ "a-deployment-whose-name-leaves-no-room-for-dash-7d9f8b6c5dx2k4q",
		  "a-deployment-whose-name-leaves-no-room-for-dash" },
	};
	struct pod_container subject = { .uid = UID, .node = "IP-10-0-0-7" };
	char *workload;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		subject.pod = cases[i][0];
		assert_string_equal(workload = pod_workload(&subject), cases[i][1]);
		free(workload);
	}
	subject.pod = "etcd-ip-10-0-0-7.ec2.internal";
	subject.uid = "0123456789abcdef0123456789abcdef";
	assert_string_equal(workload = pod_workload(&subject), "etcd");
	free(workload);
}

static void only_one_container_of_a_pod_has_the_workloads_name(void **state UNUSED)
{
	/* In the order that they start. */
	static const char *const cases[][2] = {
		{ "migrate", "shop/web-cart/migrate" },
		{ "istio-proxy", "shop/web-cart/istio-proxy" },
		{ "web", "shop/web-cart" },
		{ "cart", "shop/web-cart/cart" },
		{ "app", "shop/web-cart/app" },
	};
	struct pod_container subject = { "shop", "web-cart-0", UID, NULL, "" };

	use_host("by-hand");
	run_in_root("for name in migrate istio-proxy web cart app; do "
		    "mkdir -p by-hand/var/log/pods/shop_web-cart-0_" UID
		    "/$name; sleep 0.03; done");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		subject.container = cases[i][0];

		AUTO_FREE char *service = pod_service(&host, &subject);

		assert_string_equal(service, cases[i][1]);
	}
	run_in_root("rm -r by-hand/var/log/pods/shop_web-cart-0_*");
}

static void a_tag_that_can_move_gets_the_digest(void **state UNUSED)
{
	/* The reference, the name and the release. */
	static const char *const cases[][3] = {
		{ "cart:1.4.2", "cart", "1.4.2" },
		{ "example.com:5000/shop/cart:v1.4.2-rc1", "cart", "v1.4.2-rc1" },
		{ "cart:main-9f2c41d", "cart", "main-9f2c41d" },
		{ "cart:20260102", "cart", "20260102" },
		{ "cart:1.4.2@sha256:" DOCKER, "cart", "1.4.2" },
		{ "cart:latest", "cart", "latest@aaaa00112233" },
		{ "example.com:5000/cart", "cart", "latest@aaaa00112233" },
		{ "cart:v2", "cart", "v2@aaaa00112233" },
		{ "cart:3.12-alpine3.20", "cart", "3.12-alpine3.20@aaaa00112233" },
		{ "cart:defaced", "cart", "defaced@aaaa00112233" },
		{ "cart:stable@sha256:" DOCKER, "cart", "stable@bbbb00112233" },
		{ "cart@sha256:" DOCKER, "cart", "bbbb00112233" },
		{ "sha256:" LINKED, "", "aaaa00112233" },
		{ "library/ubuntu:24.04", "", "" },
	};
	struct container_image image = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		container_image_identify(&image, cases[i][0], "sha256:" LINKED);
		assert_string_equal(image.name ?: "", cases[i][1]);
		assert_string_equal(image.release ?: "", cases[i][2]);
		assert_false(image.can_move);
		container_image_free(&image);
	}
	container_image_identify(&image, "cart:latest", NULL);
	assert_true(image.can_move);
	container_image_free(&image);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_runtimes_layout_gives_its_names),
		cmocka_unit_test(real_runtimes_records_give_services_and_releases),
		cmocka_unit_test(a_pods_name_leads_to_its_workload),
		cmocka_unit_test(only_one_container_of_a_pod_has_the_workloads_name),
		cmocka_unit_test(a_tag_that_can_move_gets_the_digest),
	};

	return cmocka_run_group_tests(tests, make_host, remove_host);
}
