/* The log: one inert line for each event, and a limit for each place in the code. */
#include <sys/mman.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "test.h"

static void capture_log(void (*write_some)(void), struct buf *out)
{
	AUTO_CLOSE int file = memfd_create("log", 0);
	AUTO_CLOSE int usual = dup(STDERR_FILENO);
	struct error err = {};

	dup2(file, STDERR_FILENO);
	write_some();
	dup2(usual, STDERR_FILENO);
	lseek(file, 0, SEEK_SET);
	assert_int_equal(buf_read_fd(out, file, 1 << 20, &err), 0);
}

static void write_control_characters(void)
{
	struct error err = { .message = "a\nb", .hint = "c\rd" };

	log_error(&err, "cannot read %s", "x\ny\x1b[2J");
}

static void an_event_is_one_inert_line(UNUSED void **state)
{
	AUTO(buf) struct buf log = {};

	capture_log(write_control_characters, &log);
	assert_non_null(strstr(buf_text(&log), "cannot read x"));
	assert_int_equal(strcspn(buf_text(&log), "\n\r\x1b"), log.size - 1);
}

static void write_a_flood(void)
{
	struct log_site noisy = { .minute_start = clock_monotonic() };

	for (int i = 1; i <= 25; i++)
		log_write(&noisy, LEVEL_INFO, NULL, "flood %d", i);
	log_info("elsewhere");
	noisy.minute_start -= MINUTE;
	log_write(&noisy, LEVEL_INFO, NULL, "later");
}

static void a_flood_is_cut_and_counted_and_silences_nothing_else(UNUSED void **state)
{
	AUTO(buf) struct buf log = {};

	capture_log(write_a_flood, &log);
	assert_non_null(strstr(buf_text(&log), "smolder: flood 10\n"
					       "smolder: elsewhere\n"
					       "smolder: later (and 15 more like it)\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_is_one_inert_line),
		cmocka_unit_test(a_flood_is_cut_and_counted_and_silences_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
