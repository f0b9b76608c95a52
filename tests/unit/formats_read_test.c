/* Folded text, the JSON formats and pprof as their specifications have them, and bad input. */
#include <iconv.h>

#include "base/gzip.h"
#include "base/protobuf.h"
#include "documents.h"
#include "test.h"

#define CLEAN "main;naïve 🔥 3\nmain;parse 12\n"

#define SPEEDSCOPE(profiles)                                                                       \
	"{\"profiles\":[" profiles "],\"shared\":{\"frames\":[{\"name\":\"a\"},{\"name\":\"b\"}]}" \
	"}"
#define SAMPLED(unit, samples, weights)                                                          \
	"{\"samples\":" samples ",\"weights\":" weights ",\"type\":\"sampled\",\"unit\":\"" unit \
	"\"}"
#define EVENTED(events) \
	"{\"type\":\"evented\",\"unit\":\"seconds\",\"startValue\":10,\"events\":[" events "]}"
#define EVENT(type, frame, at) "{\"type\":\"" #type "\",\"frame\":" #frame ",\"at\":" #at "}"

#define CALL(id, name, more) \
	"{\"callFrame\":{\"functionName\":\"" name "\"}," more "\"id\":" #id "}"
#define CALLS \
	CALL(1, "(root)", "\"children\":[2],") "," CALL(2, "", "") "," CALL(3, "b", "\"parent\":2,")
#define CPUPROFILE(calls, samples, deltas) \
	"{\"samples\":" samples ",\"timeDeltas\":" deltas ",\"nodes\":[" calls "]}"

static void assert_bytes_are_clean(const void *data, size_t size)
{
	AUTO(document) struct document document = read_bytes(data, size);
	AUTO(buf) struct buf text = write_as("folded", &document, NULL);

	assert_string_equal(text.data, CLEAN);
	assert_int_equal(document.warnings.count, 0);
}

static void folded_lines_add_up_and_keep_their_kinds(void **state)
{
	assert_reads_as("# note\n\na;b_[k] 1.5\na;b 2\na;b_[k] 1e1\na;c 0\na;;d_[i];e_[j] 1\na 1\n",
			"a 1\na;[unknown];d_[i];e_[j] 1\na;b 2\na;b_[k] 11.5\n");
	assert_reads_as("a;bc 1\na;b 2\na;b;c 4\na;b; 8\n",
			"a;b 2\na;b;[unknown] 8\na;b;c 4\na;bc 1\n");
}

static void names_that_look_like_other_formats_are_folded_text(void **state)
{
	assert_reads_as("{main};f 1\n", "{main};f 1\n");
	assert_reads_as("[unknown];f 1\n", "[unknown];f 1\n");
	assert_reads_as("<T as U>::f 1\n", "<T as U>::f 1\n");
	assert_reads_as("\n\nadd 1\n", "add 1\n");
	assert_reads_as("main                          12\n", "main 12\n");
	assert_reads_as("BZhash;f 1\n", "BZhash;f 1\n");
	assert_reads_as("java 12;RegExp: 1.5: x 1\n", "java 12;RegExp: 1.5: x 1\n");
}

static void lines_with_no_weight_are_counted_in_a_warning(void **state)
{
	AUTO(document) struct document document = read_text("a;b 1\nno weight\na;c\na;d 2\n");

	assert_int_equal(document.warnings.count, 1);
	assert_contains(document.warnings.items[0], "skipped 2 lines");
	assert_contains(document.warnings.items[0], "line 2");
}

static void line_ends_tabs_and_marks_change_nothing(void **state)
{
	static const char *const files[] = {
		("\xef\xbb\xbf" CLEAN),
		"main;naïve 🔥 3\r\nmain;parse 12\r\n",
		"main;naïve 🔥 3\rmain;parse 12\r",
		"main;naïve 🔥\t3\n  main;parse \t 12 \n",
		"main;naïve 🔥 3\nmain;parse 12",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_bytes_are_clean(files[i], strlen(files[i]));
}

static void wide_encodings_change_nothing(void **state)
{
	static const char *const encodings[] = { "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE" };

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		iconv_t converter = iconv_open(encodings[i], "UTF-8");
		char text[] = "\xef\xbb\xbf" CLEAN;
		char wide[256];
		char *from = text;
		char *to = wide;
		size_t left = strlen(text);
		size_t room = sizeof(wide);

		assert_int_equal(iconv(converter, &from, &left, &to, &room), 0);
		iconv_close(converter);
		assert_bytes_are_clean(wide, to - wide);
		assert_bytes_refused(wide, to - wide - 1, -EBADMSG, "cut short");
		assert_bytes_refused(wide + 4, to - wide - 4, -EBADMSG, "no byte-order mark");
	}
}

static void gzip_is_told_from_content(void **state)
{
	AUTO(buf) struct buf once = {};
	AUTO(buf) struct buf twice = {};
	AUTO(buf) struct buf thrice = {};

	gzip_compress(CLEAN, strlen(CLEAN), &once);
	gzip_compress(once.data, once.size, &twice);
	gzip_compress(twice.data, twice.size, &thrice);
	assert_bytes_are_clean(once.data, once.size);
	assert_bytes_are_clean(twice.data, twice.size);
	assert_bytes_refused(thrice.data, thrice.size, -E2BIG, "gzipped more than");
	assert_bytes_refused(once.data, once.size - 3, -EBADMSG, "cut short at byte");
}

static void bad_folded_text_names_its_line(void **state)
{
	assert_refused("", -EBADMSG, "empty");
	assert_refused("# only this\n", -EBADMSG, "only comments");
	assert_refused("Dear reader,\nsee page 2\nand no more.\n", -EBADMSG, "line 1");
	assert_refused("a;b 1\na;c -4\n", -EBADMSG, "line 2: the weight -4 is negative");
	assert_refused("a;b 1\n\na;c 1,234\n", -EBADMSG, "line 3: the weight '1,234'");
	assert_refused("a;b 1e999\n", -E2BIG, "line 1");
	assert_bytes_refused("a;b 1\na\0;b 1\n", 13, -EBADMSG, "byte 7");
}

static void near_misses_get_the_command_that_converts_them(void **state)
{
	static const char *const cases[][2] = {
		{ "PERFILE2h", "perf script -i" },
		{ "\x28\xb5\x2f\xfd", "zstd -dc" },
		{ "BZh91AY&SY", "bzip2 -dc" },
		{ "PK\x03\x04", "unzip" },
		{ "<?xml version=\"1.0\"?>\n<svg width=\"1\">", "SVG" },
		{ "<!DOCTYPE html><p>Not found 404", "web page" },
		{ "{\"traceEvents\":[]}", "speedscope FILE" },
		{ "[\n {\"ph\":\"X\"}]", "Chrome trace" },
		{ "heap profile: 1: 2 [3: 4] @ heap/1048576\n", "go tool pprof -proto" },
		{ "CPU ID FUNCTION:NAME\n\n              unix`idle+0x1\n               12\n",
		  "stackcollapse.pl" },
		{ "{\"mode\":\"cpu\",\"raw_timestamp_deltas\":[]}", "stackprof" },
		{ "--x\r\nContent-Disposition: form-data; name=\"f\"\r\n\r\nmain 1\n", "web form" },
		{ "main;a 3main;b 2", "--data-binary" },
		{ "{\"error\":\"no\"}", "error reply" },
		{ "{\"other\":1}", "Smolder reads" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], -EBADMSG, cases[i][1]);
	assert_bytes_refused("\3757zXZ\0\0", 7, -EBADMSG, "xz -dc");
}

static struct buf repeated(const char *first, const char *middle, size_t times, const char *last)
{
	struct buf text = {};

	buf_add_text(&text, first);
	while (times--)
		buf_add_text(&text, middle);
	buf_add_text(&text, last);
	buf_text(&text);
	return text;
}

static void limits_refuse_and_say_what_they_are(void **state)
{
	AUTO(buf) struct buf deepest = repeated("", "f;", 65535, "f 1");
	AUTO(buf) struct buf deep = repeated("", "f;", 65536, "f 1");
	AUTO(buf) struct buf wordy = repeated("", "name", 262144, "x 1");
	AUTO(buf) struct buf nested = repeated("{\"a\":", "[", 100000, "");
	AUTO(buf) struct buf frames = repeated("a 1 1.0: e:\n", "\t1 f (/m)\n", 65536, "");
	AUTO(buf) struct buf listed =
		repeated("{\"shared\":{\"frames\":[{}]},\"profiles\":[{\"type\":\"sampled\","
			 "\"weights\":[1],\"samples\":[[",
			 "0,", 65536, "0]]}]}");
	AUTO(document) struct document document = read_text(deepest.data);

	assert_int_equal(document.profile->nodes.count, 65537);
	assert_refused(deep.data, -E2BIG, "line 1: a stack is deeper than the limit of 65536");
	assert_refused(frames.data, -E2BIG, "deeper than the limit");
	assert_refused(listed.data, -E2BIG, "deeper than the limit");
	assert_refused(wordy.data, -E2BIG, "longer than the limit of 1.00 MiB");
	assert_refused(nested.data, -E2BIG,
		       "byte 133: the JSON nests deeper than the limit of 128");
}

static void a_budget_stops_every_reader(void **state)
{
	static const char *const names[] = { "folded", "pprof", "speedscope", "cpuprofile",
					     "json" };
	struct budget small = budget_start(0, KIB(300));
	struct budget late = { .deadline = 1, .duration = 1 };
	uint64_t seed = 1;
	AUTO(profile) struct profile *profile = random_profile(&seed, "us", 6000, 1);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO(buf) struct buf file =
			write_as(names[i], &(struct document){ .profile = profile }, NULL);
		struct document document;
		struct error err;

		assert_int_equal(format_read(file.data, file.size,
					     &(struct read_options){ .budget = &small }, &document,
					     &err),
				 -ENOMEM);
		assert_int_equal(format_read(file.data, file.size,
					     &(struct read_options){ .budget = &late }, &document,
					     &err),
				 -ETIME);
	}
}

static void a_cpuprofile_sample_lasts_until_the_next(void **state)
{
	/* At 5, 15, 12 (held at 15), 22 and 26. */
	const char *file = CPUPROFILE(CALLS, "[2,3,2,3,2]", "[5,10,-3,10,4]");
	AUTO(document) struct document document = read_text(file);
	const struct capture_thread *thread = &document.capture->threads.items[0];

	assert_reads_as(file, "(anonymous) 17\n(anonymous);b 4\n");
	assert_reads_as("{\"profile\":" CPUPROFILE(CALLS, "[3,3]", "[0,2]") "}",
			"(anonymous);b 2\n");
	assert_string_equal(document.profile->unit, "us");
	assert_int_equal(thread->samples.count, 3);
	assert_int_equal(thread->samples.items[2].offset, 22000);
	assert_int_equal(thread->samples.items[2].duration, 4000);
}

static void a_broken_cpuprofile_is_refused(void **state)
{
	assert_refused(CPUPROFILE(CALLS, "[2,9]", "[1,1]"), -EBADMSG,
		       "line 1, byte 15: no node has the id 9");
	assert_refused(CPUPROFILE(CALLS, "[2,2]", "[1]"), -EBADMSG, "2 samples but 1 timeDeltas");
	assert_refused(CPUPROFILE(CALLS "," CALL(3, "c", ""), "[]", "[]"), -EBADMSG, "two nodes");
	assert_refused(CPUPROFILE(CALL(1, "a", "\"parent\":2,") "," CALL(2, "b", "\"parent\":1,"),
				  "[1]", "[1]"),
		       -EBADMSG, "its own ancestor");
	assert_refused("{\"nodes\":[]}", -EBADMSG, "no \"timeDeltas\"");
	assert_refused("{\n\"nodes\":[{\"id\":", -EBADMSG,
		       "line 2, byte 17: the JSON is cut short");
}

static void speedscope_profiles_are_summed_in_the_finest_unit(void **state)
{
	const char *file = SPEEDSCOPE(SAMPLED("seconds", "[[0,1]]", "[1.5]") "," SAMPLED(
		"milliseconds", "[[0,1],[]]", "[7,2]") "," SAMPLED("bytes", "[[0]]", "[9]"));
	AUTO(document) struct document document = read_text(file);

	assert_reads_as(file, "[unknown] 2\na;b 1507\n");
	assert_string_equal(document.profile->unit, "ms");
	assert_int_equal(document.capture->threads.count, 2);
	assert_contains(document.warnings.items[0], "left out 1 of 3 profiles");
}

static void speedscope_events_leave_gaps(void **state)
{
	const char *file = SPEEDSCOPE(EVENTED(
		EVENT(O, 0, 10) "," EVENT(C, 0, 11) "," EVENT(O, 1, 15) "," EVENT(C, 1, 17)));
	AUTO(document) struct document document = read_text(file);

	assert_reads_as(file, "a 1\nb 2\n");
	assert_int_equal(document.capture->threads.items[0].samples.items[1].offset, 5 * SECOND);
}

static void speedscope_start_may_be_quoted_as_dotnet_trace_has_it(void **state)
{
#define STARTING(value)                                                                 \
	SPEEDSCOPE("{\"type\":\"evented\",\"unit\":\"seconds\",\"startValue\":\"" value \
		   "\",\"events\":[" EVENT(O, 0, 10) "," EVENT(C, 0, 13) "]}")

	assert_reads_as(STARTING("0.25"), "a 3\n");
	assert_refused(STARTING("soon"), -EBADMSG, "startValue is not a number");
}

static void a_broken_speedscope_file_is_refused(void **state)
{
	assert_refused(SPEEDSCOPE(SAMPLED("none", "[[2]]", "[1]")), -EBADMSG, "no frame 2");
	assert_refused(SPEEDSCOPE(SAMPLED("none", "[[1]]", "[1,2]")), -EBADMSG,
		       "1 samples but 2 weights");
	assert_refused(SPEEDSCOPE(SAMPLED("none", "[[1]]", "[-1]")), -EBADMSG, "negative");
	assert_refused(SPEEDSCOPE(EVENTED(EVENT(C, 0, 10))), -EBADMSG, "not the innermost");
	assert_refused(SPEEDSCOPE(EVENTED(EVENT(O, 0, 12) "," EVENT(C, 0, 11))), -EBADMSG,
		       "time goes back");
}

/* A message whose fields 1, 2... are these numbers. */
static void add_message(struct buf *out, uint32_t field, uint64_t first, uint64_t second)
{
	size_t begun = pb_begin(out, field);

	pb_add_varint(out, 1, first);
	pb_add_varint(out, 2, second);
	pb_end(out, begun);
}

/* A heap profile of one sample, with no packed fields: `inner`, inlined into `outer`, called from a
 * location with no lines. The numbers are those of pprof's profile.proto. */
static struct buf heap_profile(uint64_t default_type, uint64_t leaf)
{
	static const char *const strings[] = {
		"",	 "alloc_objects", "count",	 "alloc_space",
		"bytes", "inuse_objects", "inuse_space", "inner",
		"outer"
	};
	struct buf out = {};
	size_t begun;

	add_message(&out, 1, 1, 2);
	add_message(&out, 1, 3, 4);
	add_message(&out, 1, 5, 2);
	add_message(&out, 1, 6, 4);
	begun = pb_begin(&out, 2);
	pb_add_varint(&out, 1, leaf);
	pb_add_varint(&out, 1, 8);
	for (uint64_t value = 10; value <= 40; value += 10)
		pb_add_varint(&out, 2, value);
	pb_end(&out, begun);
	begun = pb_begin(&out, 4);
	pb_add_varint(&out, 1, 7);
	add_message(&out, 4, 1, 99);
	add_message(&out, 4, 2, 99);
	pb_end(&out, begun);
	add_message(&out, 4, 8, 0);
	add_message(&out, 5, 1, 7);
	add_message(&out, 5, 2, 8);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		pb_add_string(&out, 6, strings[i]);
	pb_add_varint(&out, 12, 4096);
	pb_add_varint(&out, 14, default_type);
	return out;
}

static void assert_heap_reads(uint64_t default_type, const char *asked, const char *unit,
			      const char *folded)
{
	AUTO(buf) struct buf file = heap_profile(default_type, 7);
	AUTO(document) struct document document = {};
	AUTO(buf) struct buf text = {};
	struct error err;

	assert_ok(format_read(file.data, file.size, &(struct read_options){ .sample_type = asked },
			      &document, &err),
		  &err);
	text = write_as("folded", &document, NULL);
	assert_string_equal(document.profile->unit, unit);
	assert_string_equal(text.data, folded);
	assert_true(
		find_by_name(document.profile, &(struct frame){ "inner", .kind = FRAME_INLINED }) !=
		PROFILE_NONE);
}

static void pprof_gives_its_default_type_or_else_the_last(void **state)
{
	assert_heap_reads(3, NULL, "bytes", "[unknown];outer;inner 20\n");
	assert_heap_reads(0, NULL, "bytes", "[unknown];outer;inner 40\n");
	assert_heap_reads(3, "inuse_objects", "inuse_objects", "[unknown];outer;inner 30\n");
}

static void a_broken_pprof_file_names_its_byte(void **state)
{
	AUTO(buf) struct buf dangling = heap_profile(0, 5);
	AUTO(buf) struct buf no_string = heap_profile(50, 7);

	assert_bytes_refused(dangling.data, dangling.size, -EBADMSG,
			     "byte 24: no location has the id 5");
	assert_bytes_refused(dangling.data, 30, -EBADMSG, "byte 24: a field is cut short");
	assert_bytes_refused(no_string.data, no_string.size, -EBADMSG, "no string 50");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_lines_add_up_and_keep_their_kinds),
		cmocka_unit_test(names_that_look_like_other_formats_are_folded_text),
		cmocka_unit_test(lines_with_no_weight_are_counted_in_a_warning),
		cmocka_unit_test(line_ends_tabs_and_marks_change_nothing),
		cmocka_unit_test(wide_encodings_change_nothing),
		cmocka_unit_test(gzip_is_told_from_content),
		cmocka_unit_test(bad_folded_text_names_its_line),
		cmocka_unit_test(near_misses_get_the_command_that_converts_them),
		cmocka_unit_test(limits_refuse_and_say_what_they_are),
		cmocka_unit_test(a_budget_stops_every_reader),
		cmocka_unit_test(a_cpuprofile_sample_lasts_until_the_next),
		cmocka_unit_test(a_broken_cpuprofile_is_refused),
		cmocka_unit_test(speedscope_profiles_are_summed_in_the_finest_unit),
		cmocka_unit_test(speedscope_events_leave_gaps),
		cmocka_unit_test(speedscope_start_may_be_quoted_as_dotnet_trace_has_it),
		cmocka_unit_test(a_broken_speedscope_file_is_refused),
		cmocka_unit_test(pprof_gives_its_default_type_or_else_the_last),
		cmocka_unit_test(a_broken_pprof_file_names_its_byte),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
