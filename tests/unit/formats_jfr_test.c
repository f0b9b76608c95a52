/* What async-profiler writes, and what is broken. The JDKs' own files are in tests/e2e. */
#include "documents.h"
#include "recording.h"
#include "test.h"

#define JAVA   "com.shop.Cart$$Lambda.run_[j];com.shop.Cart.lambda$total_[j]"
#define NATIVE "com.shop.Cart.lambda$total_[j];write;ksys_write_[k]"

static struct document read_with(const struct buf *file, struct read_options options)
{
	struct document document = {};
	struct error err = {};

	assert_ok(format_read(file->data, file->size, &options, &document, &err), &err);
	return document;
}

static void assert_type(const struct buf *file, const char *asked, const char *kind,
			const char *folded)
{
	AUTO(document) struct document document =
		read_with(file, (struct read_options){ .sample_type = asked });
	AUTO(buf) struct buf text = write_as("folded", &document, NULL);

	assert_string_equal(document.kind->name, kind);
	assert_string_equal(buf_text(&text), folded);
}

static void each_type_has_its_own_events_and_weights(UNUSED void **state)
{
	AUTO(buf) struct buf file = {};

	record_everything(&file, 0);
	assert_type(&file, NULL, "cpu",
		    "[truncated];com.shop.Cart.lambda$total_[j] 5000000\n[unknown] 5000000\n" JAVA
		    " 5000000\n" NATIVE " 5000000\n");
	assert_type(&file, "offcpu", "offcpu", NATIVE " 180000000\n");
	assert_type(&file, "wall", "wall", JAVA " 20000000\n" NATIVE " 180000000\n");
	assert_type(&file, "alloc_space", "alloc_space", JAVA " 1000\n");
	assert_type(&file, "alloc_objects", "alloc_objects", JAVA " 25\n");
	assert_type(&file, "inuse_space", "inuse_space", JAVA " 1000\n");
	assert_type(&file, "lock", "lock", JAVA " 300000\n");
}

static void wall_time_alone_is_the_default_but_is_stored_in_its_parts(UNUSED void **state)
{
	AUTO(buf) struct buf file = {};
	struct buf events = {};

	record_setting(&events, T_RECORDING, "event", "wall");
	record_setting(&events, T_EXECUTION, "interval", "0");
	record_sample(&events, T_EXECUTION, 1, STACK_JAVA, STATE_RUNNABLE, 0);
	record_sample(&events, T_EXECUTION, 2, STACK_NATIVE, STATE_SLEEPING, 0);
	record_chunk(&file, &events, 0);
	assert_type(&file, NULL, "wall", JAVA " 50000000\n" NATIVE " 50000000\n");
	assert_type(&file, "cpu", "cpu", JAVA " 50000000\n");

	AUTO(document) struct document parts =
		read_with(&file, (struct read_options){ .every_type = true });

	assert_string_equal(parts.type, "cpu");
	assert_int_equal(parts.types.count, 2);
	assert_string_equal(parts.types.items[1], "offcpu");
	assert_int_equal(parts.warnings.count, 0);
}

static void a_counter_is_not_cpu_time_and_no_period_is_made_up(UNUSED void **state)
{
	AUTO(buf) struct buf counted = {};
	AUTO(buf) struct buf bare = {};
	struct buf events = {};

	record_setting(&events, T_RECORDING, "event", "cache-misses");
	record_setting(&events, T_EXECUTION, "interval", "1000");
	record_sample(&events, T_EXECUTION, 1, STACK_JAVA, STATE_DEFAULT, 0);
	record_chunk(&counted, &events, 0);
	assert_type(&counted, NULL, "cache-misses", JAVA " 1000\n");
	record_sample(&events, T_EXECUTION, 1, STACK_JAVA, STATE_RUNNABLE, 0);
	record_chunk(&bare, &events, 0);
	assert_type(&bare, NULL, "cpu", JAVA " 1\n");
}

static void chunks_add_up_in_any_order_of_time(UNUSED void **state)
{
	AUTO(buf) struct buf file = {};

	record_everything(&file, 10);
	record_everything(&file, 0);

	AUTO(document) struct document document = read_with(&file, (struct read_options){});
	const struct capture_thread *thread = document.capture->threads.items;

	assert_int_equal(profile_total(document.profile).samples, 8);
	assert_int_equal(document.start, RECORDING_START);
	assert_int_equal(document.length, 20 * SECOND);
	assert_string_equal(thread->name, "café \U0001f600");
	assert_int_equal(thread->tid, 815);
	assert_int_equal(thread->samples.items[1].offset, 6 * MILLISECOND);
	assert_int_equal(thread->samples.items[5].offset, 10 * SECOND + 6 * MILLISECOND);
}

static void a_sample_has_its_thread_its_context_and_its_lines(UNUSED void **state)
{
	struct read_options options = { .detailed = true,
					.jfr_labels = RECORDED_LABELS,
					.jfr_labels_size = sizeof(RECORDED_LABELS) - 1 };
	AUTO(buf) struct buf file = {};
	AUTO(buf) struct buf places = {};
	struct error err = {};

	record_everything(&file, 0);

	AUTO(document) struct document document = read_with(&file, options);
	AUTO(buf) struct buf text = write_as("folded", &document, NULL);

	assert_contains(buf_text(&text), "/cart;café \U0001f600;" JAVA " 5000000\n");
	assert_contains(buf_text(&text), "\ncafé \U0001f600;" NATIVE " 5000000\n");
	vec_for_each(frame, &document.profile->frames)
		buf_printf(&places, " %s@%s:%u", frame->name, frame->module ?: "", frame->at);
	assert_contains(buf_text(&places), " /cart@route:0");
	assert_contains(buf_text(&places), " write@libc.so.6:0");
	assert_contains(buf_text(&places), "total@:12");
	assert_contains(buf_text(&places), "total@:13");
	options.jfr_labels_size--;
	assert_int_equal(format_read(file.data, file.size, &options, &document, &err), -EBADMSG);
	assert_contains(err.message, "labels");
}

static void only_an_unfinished_last_chunk_may_be_left_out(UNUSED void **state)
{
	AUTO(buf) struct buf file = {};
	size_t first;

	record_everything(&file, 0);
	first = file.size;
	record_everything(&file, 10);
	for (size_t size = 4; size < file.size; size += 7)
		if (size != first)
			assert_bytes_refused(file.data, size, -EBADMSG, "cut short");
	memset(file.data + first + 16, 0, 16);
	assert_bytes_refused(file.data + first, file.size - first, -EBADMSG, "JFR.dump");

	AUTO(document) struct document document =
		read_with(&file, (struct read_options){ .every_type = true });

	assert_int_equal(profile_total(document.profile).samples, 4);
	assert_contains(document.warnings.items[0], "did not finish");
}

static void what_cannot_be_read_is_named(UNUSED void **state)
{
	struct read_options options = { .sample_type = "heap" };
	struct document document = {};
	AUTO(buf) struct buf file = {};
	struct buf events = {};
	struct error err = {};

	record_everything(&file, 0);
	assert_int_equal(format_read(file.data, file.size, &options, &document, &err), -EINVAL);
	assert_contains(err.hint, "cpu, offcpu, alloc_space, lock");
	memcpy(file.data + 4, "\0\0\0\11", 4);
	assert_bytes_refused(file.data, file.size, -EBADMSG, "version 0.9");
	file.size = 0;
	record_sample(&events, T_LOOP, 1, 1, 1, 1);
	record_chunk(&file, &events, 0);
	assert_bytes_refused(file.data, file.size, -EBADMSG, "byte 68: an event");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_type_has_its_own_events_and_weights),
		cmocka_unit_test(wall_time_alone_is_the_default_but_is_stored_in_its_parts),
		cmocka_unit_test(a_counter_is_not_cpu_time_and_no_period_is_made_up),
		cmocka_unit_test(chunks_add_up_in_any_order_of_time),
		cmocka_unit_test(a_sample_has_its_thread_its_context_and_its_lines),
		cmocka_unit_test(only_an_unfinished_last_chunk_may_be_left_out),
		cmocka_unit_test(what_cannot_be_read_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
