#include "naming/wait_cause.h"

#include "base/text.h"
#include "test.h"

/* `stack` is a line of folded text, without its weight. */
static const char *cause_of(enum wait_hint hint, const char *stack)
{
	AUTO(profile) struct profile *stacks = profile_new(UNIT_NANOSECONDS);
	AUTO_FREE char *text = xstrdup(stack);
	uint32_t node = PROFILE_ROOT;
	char *rest = text;

	for (const char *name; (name = strsep(&rest, ";"));) {
		bool kernel = text_ends_with(name, "_[k]");
		uint32_t frame = profile_frame_named(stacks, name, strlen(name) - (kernel ? 4 : 0),
						     kernel ? FRAME_KERNEL : FRAME_USER);

		node = profile_child(stacks, node, frame);
	}
	return wait_cause_name(find_wait_cause(hint, stacks, node));
}

static void user_frames_tell_one_futex_from_another(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "main;pthread_cond_wait", "idle" },
		{ "main;pthread_cond_wait;__pthread_mutex_cond_lock;__lll_lock_wait", "lock" },
		{ "main;pthread_rwlock_wrlock", "lock" },
		{ "main;sem_wait", "idle" },
		{ "main;__pthread_clockjoin_ex", "child" },
		{ "main;JLI_Launch;CallJavaMainInNewThread;__pthread_clockjoin_ex", "idle" },
		{ "run;take_gil;pthread_cond_timedwait", "lock" },
		{ "run;ObjectMonitor::enter;PlatformEvent::park;pthread_cond_wait", "lock" },
		{ "run;ObjectMonitor::wait;PlatformEvent::park;pthread_cond_wait", "idle" },
		{ "runtime.stopm;runtime.notesleep;runtime.futex", "idle" },
		{ "main;std::sys::sync::mutex::futex::Mutex::lock_contended;syscall", "lock" },
		{ "pthread_once;a;b;c;d;e;f;g;h;i;j;k;l;pthread_cond_wait", "idle" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *stack = xasprintf("%s;do_futex_[k];futex_wait_[k]", cases[i][0]);

		assert_string_equal(cause_of(HINT_FUTEX_CONDITION, stack), cases[i][1]);
	}
}

static void without_names_the_futexs_arguments_decide(void **state UNUSED)
{
	assert_string_equal(cause_of(HINT_FUTEX_MUTEX, "app+0x10"), "lock");
	assert_string_equal(cause_of(HINT_FUTEX_JOIN, "app+0x10"), "child");
	assert_string_equal(cause_of(HINT_FUTEX_CONDITION, "app+0x10"), "idle");
}

#define POOL	"java.lang.Thread.run;java.util.concurrent.ThreadPoolExecutor.runWorker;"
#define SERVLET POOL "javax.servlet.http.HttpServlet.service;"
#define PARK	";java.util.concurrent.locks.LockSupport.park;pthread_cond_wait"
#define TAKE	"java.util.concurrent.LinkedBlockingQueue.take" PARK
#define LATCH	"java.util.concurrent.CountDownLatch.await" PARK

static void a_wait_that_could_be_for_anything_is_real_in_a_piece_of_work(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ POOL "java.util.concurrent.ThreadPoolExecutor.getTask;" TAKE, "idle" },
		{ POOL "com.shop.Mailer.consume;" TAKE, "idle" },
		{ POOL "com.shop.Report.build;" LATCH, "result" },
		{ SERVLET "com.shop.Cart.show;com.zaxxer.hikari.Pool.borrow;" TAKE, "result" },
		{ "com.shop.App.main;" LATCH, "idle" },
		{ "com.shop.App.main;java.util.concurrent.CompletableFuture.get" PARK, "result" },
		{ "main;std::__atomic_futex_unsigned_base::_M_futex_wait_until;syscall", "result" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(cause_of(HINT_FUTEX_CONDITION, cases[i][0]), cases[i][1]);
	assert_string_equal(cause_of(HINT_EVENTS, POOL "com.shop.Loop.run;epoll_wait"), "idle");
	assert_string_equal(cause_of(HINT_EVENTS, SERVLET "com.shop.Cart.show;epoll_wait"),
			    "result");
	assert_string_equal(cause_of(HINT_CLIENT, "start_thread;serve_client;recv"), "idle");
	assert_string_equal(cause_of(HINT_CLIENT, SERVLET "com.shop.Cart.upload;recv"), "network");
}

static void a_sleep_is_idle_only_in_a_thread_that_surely_runs_no_own_code(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "runtime.mstart;runtime.sysmon;runtime.usleep", "idle" },
		{ "start_thread;retry;nanosleep", "sleep" },
		{ "[truncated];nanosleep", "sleep" },
		{ "_start;__libc_start_main;nanosleep", "sleep" },
		{ "start_thread;_PyEval_EvalFrameDefault;nanosleep", "sleep" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(cause_of(HINT_SLEEP, cases[i][0]), cases[i][1]);
}

static void kernel_frames_explain_what_the_system_call_does_not(void **state UNUSED)
{
	assert_string_equal(cause_of(HINT_UNKNOWN, "rename;jbd2_log_wait_commit_[k]"), "disk");
	assert_string_equal(cause_of(HINT_UNKNOWN, "open;fifo_open_[k]"), "pipe");
	assert_string_equal(cause_of(HINT_UNKNOWN, "malloc;vm_mmap_pgoff_[k]"), "lock");
	assert_string_equal(cause_of(HINT_UNKNOWN, "pthread_mutex_lock;futex_wait_restart_[k]"),
			    "lock");
	assert_string_equal(cause_of(HINT_UNKNOWN, "tcp_client;ioctl;drm_ioctl_[k]"), "other");
}

static void names_do_not_overrule_the_system_call(void **state UNUSED)
{
	assert_string_equal(cause_of(HINT_RUNQUEUE, "pthread_mutex_lock;futex_wait_[k]"),
			    "runqueue");
	assert_string_equal(cause_of(HINT_NETWORK, "poll;do_sys_poll_[k]"), "network");
	assert_string_equal(cause_of(HINT_ON_CPU, "read;pipe_read_[k]"), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(user_frames_tell_one_futex_from_another),
		cmocka_unit_test(without_names_the_futexs_arguments_decide),
		cmocka_unit_test(a_wait_that_could_be_for_anything_is_real_in_a_piece_of_work),
		cmocka_unit_test(a_sleep_is_idle_only_in_a_thread_that_surely_runs_no_own_code),
		cmocka_unit_test(kernel_frames_explain_what_the_system_call_does_not),
		cmocka_unit_test(names_do_not_overrule_the_system_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
