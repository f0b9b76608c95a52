/* Labels from processes' names, rules and releases. */
#include "test.h"

#include <stdio.h>

#include "base/clock.h"
#include "jobs_support.h"
#include "targets/process.h"
#include "targets/process_names.h"
#include "targets/process_record.h"
#include "targets/release.h"
#include "targets/rules.h"

#define GONE 0x3ffffff0 /* above any pid_max */

static void a_pools_numbering_is_folded(void **state UNUSED)
{
	/* The program, its comm, a thread's name, and the label. */
	static const char *const cases[][4] = {
		{ "app", "app", "worker-17", "worker-*" },
		{ "java", "java", "pool-1-thread-2", "pool-*-thread-*" },
		{ "java", "java", "GC Thread#3", "GC Thread#*" },
		{ "java", "java", "C2 CompilerThre", "C2 CompilerThre" },
		{ "db", "db", "rocksdb:low0", "rocksdb:low*" },
		{ "clang-14", "clang-14", "clang-14", "clang-14" },
		{ "python3.11", "python3", "python3", "python3" },
		{ "", "kworker/u8:3", "kworker/u8:3", "kworker/u*:*" },
		{ "", "kworker/0:1H", "kworker/0:1H", "kworker/*:*H" },
	};
	AUTO(labels) struct labels labels = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		process_name_labels(cases[i][0], cases[i][1], cases[i][2], &labels);
		assert_string_equal(labels_get(&labels, "thread"), cases[i][3]);
	}
}

static void a_bad_rule_is_named(void **state UNUSED)
{
	struct rules *rules;
	struct error err;

	assert_int_equal(rules_new(&(struct process_rule){ "argv", "x", NULL }, 1, &rules, &err),
			 -EINVAL);
	assert_contains(err.message, "no field 'argv'");
	assert_int_equal(rules_new(&(struct process_rule){ "exe", "a(", NULL }, 1, &rules, &err),
			 -EINVAL);
	assert_contains(err.message, "exe=a(");
}

static struct release_member *join(struct releases *releases, struct release_member *member,
				   const char *program, const char *build, int64_t age)
{
	*member = (struct release_member){ .pid = getpid(),
					   .start_time = clock_read(CLOCK_BOOTTIME) - age,
					   .program = program };
	snprintf(member->build, sizeof(member->build), "%s", build);
	releases_join(releases, member, "shop", 1);
	return member;
}

static void helpers_follow_the_main_process(void **state UNUSED)
{
	struct releases *releases = releases_new();
	struct release_member members[7];

	join(releases, &members[0], "tini", "init", 20 * SECOND);
	join(releases, &members[1], "shopd", "old", 19 * SECOND);
	join(releases, &members[2], "gzip", "helper", 15 * SECOND);
	join(releases, &members[3], "shopd", "new", 10 * SECOND);
	join(releases, &members[4], "gzip", "helper", 5 * SECOND);
	for (size_t i = 0; i < 5; i++)
		assert_string_equal(releases_find(releases, &members[i]), i < 3 ? "old" : "new");

	/* Helpers that outlive it do not succeed it; a program that starts afterwards does. */
	members[1].pid = members[3].pid = GONE;
	members[2].pid = members[4].pid = getppid();
	join(releases, &members[5], "gzip", "helper", SECOND)->pid = getppid();
	assert_string_equal(releases_find(releases, &members[5]), "new");
	assert_string_equal(
		releases_find(releases, join(releases, &members[6], "shopd-v3", "newer", 0)),
		"newer");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		releases_leave(&members[i]);
	releases_free(releases);
}

static void a_php_worker_that_ends_before_its_code_is_read_makes_no_release(void **state UNUSED)
{
	struct releases *releases = releases_new();
	struct release_member worker;

	join(releases, &worker, "php-fpm8.2", "build", SECOND)->superseded = true;
	assert_string_equal(releases_find(releases, &worker), "");
	releases_leave(&worker);
	releases_free(releases);
}

static void an_image_is_the_release_unless_its_tag_can_move(void **state UNUSED)
{
	const struct container_image fixed = { .release = "1.4.2" };
	const struct container_image moving = { .release = "latest", .can_move = true };
	struct releases *releases = releases_new();
	struct release_member members[3];

	join(releases, &members[0], "shopd", "old", 9 * SECOND)->image = &fixed;
	join(releases, &members[1], "shopd", "new", 8 * SECOND)->image = &moving;
	assert_string_equal(releases_find(releases, &members[0]), "1.4.2");
	assert_string_equal(releases_find(releases, &members[1]), "latest@new");
	releases_announce(releases, "shop", "announced", clock_wall() - 5 * SECOND);
	join(releases, &members[2], "shopd", "new", SECOND)->image = &fixed;
	assert_string_equal(releases_find(releases, &members[2]), "announced");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		releases_leave(&members[i]);
	releases_free(releases);
}

static void exited_processes_have_labels_and_are_then_forgotten(void **state UNUSED)
{
	struct collector_options options = { .bucket = SECOND };
	AUTO(process_table) struct process_table *table = NULL;
	AUTO(labels) struct labels labels = {};
	struct files files = { .jobs = shared_jobs() };
	size_t settled = 0;
	struct error err;

	assert_ok(process_table_new(&options, &files, -1, &table, &err), &err);
	for (uint64_t key = 1; key <= 10000; key++) {
		AUTO_FREE char *cgroup = xasprintf("/system.slice/job%lu.service", key);
		struct process_sighting sighting = { .key = key,
						     .ids.pid = GONE - (pid_t)key,
						     .start_time = clock_read(CLOCK_BOOTTIME),
						     .cgroup_path = cgroup,
						     .comm = "job",
						     .exe_name = "job" };

		HOLD(jobs_lock(files.jobs));

		process_table_note(table, &sighting);
		while (key % 500 == 0 && jobs_are_pending(files.jobs, INT64_MAX))
			monitor_wait(jobs_lock(files.jobs), clock_monotonic() + MILLISECOND);
		assert_true(process_table_labels(table, key, "job", &labels));
		if (key % 500 == 0)
			process_table_end_bucket(table);
		if (key == 2000)
			settled = table->processes.count + table->cgroups.count;
	}
	assert_string_equal(labels_get(&labels, "service"), "job10000");
	assert_string_equal(labels_get(&labels, "pid"), "");
	assert_int_equal(table->processes.count + table->cgroups.count, settled);
	await_jobs(files.jobs);
	assert_false(process_table_use(table, 9000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pools_numbering_is_folded),
		cmocka_unit_test(a_bad_rule_is_named),
		cmocka_unit_test(helpers_follow_the_main_process),
		cmocka_unit_test(a_php_worker_that_ends_before_its_code_is_read_makes_no_release),
		cmocka_unit_test(an_image_is_the_release_unless_its_tag_can_move),
		cmocka_unit_test(exited_processes_have_labels_and_are_then_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
