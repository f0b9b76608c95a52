/* The writers: seeded round trips, pruning, sizes that would overflow a recursion, hostile names.
 */
#include <jansson.h>

#include "base/text.h"
#include "documents.h"
#include "formats/outline.h"
#include "formats/svg.h"
#include "test.h"

#define SEEDS 40

static const char *const both_ways[] = { "folded",     "pprof", "speedscope",
					 "cpuprofile", "json",	"html" };

static struct document round_trip(const char *format, const struct document *document,
				  const struct write_options *options)
{
	AUTO(buf) struct buf file = write_as(format, document, options);
	struct document back = read_bytes(file.data, file.size);

	assert_string_equal(back.format->name, format);
	return back;
}

static void random_profiles_survive_every_format(void **state)
{
	static const char *const units[] = { "ns", "us", "s", "count", "bytes", "cycles" };

	for (uint64_t run = 0; run < SEEDS; run++) {
		const char *unit = units[run % ARRAY_SIZE(units)];
		uint64_t seed = run;
		AUTO(profile) struct profile *profile =
			random_profile(&seed, unit, 1 + run * 5, 1000);

		for (size_t i = 0; i < ARRAY_SIZE(both_ways); i++) {
			AUTO(document) struct document back = round_trip(
				both_ways[i], &(struct document){ .profile = profile }, NULL);
			bool to_us =
				text_equal(both_ways[i], "cpuprofile") && unit_nanoseconds(unit);

			assert_string_equal(back.profile->unit, to_us  ? "us" :
								i == 0 ? "count" :
									 unit);
			if (to_us && text_equal(unit, "s"))
				assert_same_weights(back.profile, profile, 1e6);
			else
				assert_same_weights(profile, back.profile,
						    to_us && text_equal(unit, "ns") ? 1000 : 1);
			if (i > 0 && !text_equal(unit, "count"))
				assert_int_equal(profile_total(back.profile).samples,
						 profile_total(profile).samples);
			assert_null(back.capture);
			assert_int_equal(back.warnings.count, 0);
		}
	}
}

static void what_a_diff_needs_survives_our_own_formats(void **state)
{
	static const char *const names[] = { "pprof", "json", "html" };
	uint64_t seed = 3;
	AUTO(profile) struct profile *profile = random_profile(&seed, "ns", 200, 1);
	struct document document = { .profile = profile,
				     .kind = KIND_OFFCPU,
				     .start = 1700000000123 * MILLISECOND,
				     .length = 5 * SECOND,
				     .period = MILLISECOND,
				     .whole_run = true };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO(document) struct document back = round_trip(names[i], &document, NULL);

		assert_true(back.whole_run && back.kind == KIND_OFFCPU && !back.kinds_inferred);
		assert_int_equal(back.start, document.start);
		assert_int_equal(back.length, document.length);
		assert_int_equal(back.period, document.period);
		assert_string_equal(back.profile->frames.items[0].file, "dir/file.c");
		assert_int_equal(back.profile->frames.items[0].line, 7);
		for (uint32_t node = 0; node < profile->nodes.count; node++)
			assert_int_equal(
				back.profile->nodes.items[same_stack(profile, node, back.profile)]
					.samples,
				profile->nodes.items[node].samples);
	}
}

static const struct capture_sample *sample_at(const struct capture_thread *thread, int64_t time)
{
	vec_for_each(sample, &thread->samples)
		if (time >= sample->offset && time < sample->offset + sample->duration)
			return sample;
	fail_msg("no sample covers that time");
	abort();
}

/* A format may join neighbours with one stack, so each is looked for by its first and last
 * instants. */
static void assert_same_timeline(const struct capture *expected, const struct capture *actual,
				 bool has_waits)
{
	assert_int_equal(actual->threads.count, expected->threads.count);
	for (size_t i = 0; i < expected->threads.count; i++) {
		vec_for_each(sample, &expected->threads.items[i].samples) {
			const struct capture_sample *first =
				sample_at(&actual->threads.items[i], sample->offset);
			const struct capture_sample *last = sample_at(
				&actual->threads.items[i], sample->offset + sample->duration - 1);

			assert_ptr_equal(first, last);
			assert_int_equal(first->node, same_stack(expected->stacks, sample->node,
								 actual->stacks));
			assert_int_equal(first->wait, has_waits ? sample->wait : WAIT_NONE);
		}
	}
}

static void random_captures_keep_their_times(void **state)
{
	static const char *const names[] = { "json", "html", "speedscope", "cpuprofile" };

	for (uint64_t run = 0; run < SEEDS; run++) {
		size_t format = run % ARRAY_SIZE(names);
		uint64_t seed = run;
		AUTO(capture) struct capture *capture = random_capture(&seed, format == 3 ? 1 : 3);
		AUTO(profile) struct profile *merged = capture_to_profile(capture, KIND_WALL);
		AUTO(document) struct document back =
			round_trip(names[format], &(struct document){ .capture = capture }, NULL);
		AUTO(document) struct document pprof =
			round_trip("pprof", &(struct document){ .capture = capture }, NULL);

		assert_same_timeline(capture, back.capture, format < 2);
		assert_same_weights(merged, pprof.profile, 1);
		if (format != 3)
			assert_same_weights(merged, back.profile, 1);
	}
}

static void overlapping_samples_keep_their_weights(void **state)
{
	AUTO(document)
	struct document document = read_text("a 1 1.000000: 1000000 cpu-clock:\n\t1 f (/m)\n\n"
					     "a 1 1.000900: 1000000 cpu-clock:\n\t1 g (/m)\n\n"
					     "a 1 1.002050: 1000000 cpu-clock:\n\t1 f (/m)\n");
	AUTO(document) struct document back = round_trip("speedscope", &document, NULL);

	assert_same_weights(document.profile, back.profile, 1);
	assert_int_equal(back.capture->length, 3 * MILLISECOND);
}

static void assert_folds_to(const struct document *document, enum folded_value value,
			    const char *expected)
{
	AUTO(buf) struct buf text =
		write_as("folded", document, &(struct write_options){ .value = value });

	assert_string_equal(text.data, expected);
}

static void whole_values_keep_the_total(void **state)
{
	AUTO(document) struct document document =
		read_text("a 1400\nb 1400\nc 1400\nd 1400\ne 1400\n");
	const struct format *folded = document.format;
	AUTO(buf) struct buf out = {};
	struct error err;

	assert_int_equal(format_write(folded, &document,
				      &(struct write_options){ .value = VALUE_US }, &out, &err),
			 -EINVAL);
	profile_set_unit(document.profile, "ns");
	assert_folds_to(&document, VALUE_US, "a 1\nb 2\nc 1\nd 2\ne 1\n");
	profile_set_unit(document.profile, "us");
	assert_folds_to(&document, VALUE_NS,
			"a 1400000\nb 1400000\nc 1400000\nd 1400000\ne 1400000\n");
	assert_folds_to(&document, VALUE_SAMPLES, "a 1400\nb 1400\nc 1400\nd 1400\ne 1400\n");
}

static void pprof_changes_a_unit_that_its_integers_cannot_hold(void **state)
{
	AUTO(document) struct document document = read_text("a 0.25\n");
	AUTO(document) struct document fine = {};
	AUTO(document) struct document coarse = {};

	profile_set_unit(document.profile, "s");
	fine = round_trip("pprof", &document, NULL);
	assert_string_equal(fine.profile->unit, "ns");
	assert_true(profile_total(fine.profile).weight == 25e7);
	fine.profile->nodes.items[1].weight = 1e20;
	coarse = round_trip("pprof", &fine, NULL);
	assert_string_equal(coarse.profile->unit, "ms");
	assert_true(profile_total(coarse.profile).weight == 1e14);
}

static void pruning_keeps_the_heaviest_and_the_total(void **state)
{
	for (uint64_t run = 0; run < SEEDS; run++) {
		uint64_t seed = run;
		AUTO(profile) struct profile *profile = random_profile(&seed, "ns", 100, 1);
		struct write_options options = { .max_nodes = 1 + run * 3 };
		AUTO(outline) struct outline outline = outline_make(profile, &options);
		AUTO(document) struct document back =
			round_trip("json", &(struct document){ .profile = profile }, &options);
		double lightest = outline.sums[PROFILE_ROOT].weight;
		size_t heavier = 0;

		assert_int_equal(outline.rows.count, options.max_nodes);
		vec_for_each(row, &outline.rows)
			lightest = MIN(lightest, outline.sums[row->node].weight);
		for (size_t i = 0; i < profile->nodes.count; i++)
			heavier += outline.sums[i].weight > lightest;
		assert_true(heavier < options.max_nodes);
		assert_true(profile_total(back.profile).weight == profile_total(profile).weight);
		assert_int_equal(profile_total(back.profile).samples,
				 profile_total(profile).samples);
		assert_contains(back.warnings.items[0], "pruned");
	}
}

static void a_path_gets_all_the_nodes(void **state)
{
	AUTO(document) struct document document =
		read_text("m;big;x 90\nm;tiny;p 3\nm;tiny;q_[k] 2\nm;tiny;r 1\n");
	struct write_options options = { .max_nodes = 3,
					 .path = (const char *[]){ "m", "tiny", "absent" },
					 .path_length = 3 };
	AUTO(buf) struct buf json = write_as("json", &document, &options);
	AUTO(buf) struct buf rows =
		write_as("grafana", &document, &(struct write_options){ .max_nodes = 3 });

	assert_contains(
		json.data,
		"{\"name\":\"p\",\"kind\":\"user\",\"code\":\"own\"},{\"name\":\"q\",\"kind\":"
		"\"kernel\",\"code\":\"kernel\"}],"
		"\"nodes\":{\"parent\":[-1,0,1,2,2],\"frame\":[-1,0,1,2,3],\"self\":[0,0,0,3,2],"
		"\"total\":[96,96,6,3,2],\"samples\":[96,96,6,3,2],\"self_samples\":[0,0,0,3,2]},"
		"\"pruned\":true");
	assert_string_equal(rows.data,
			    "[{\"level\":0,\"value\":96,\"self\":0,\"label\":\"total\"},"
			    "{\"level\":1,\"value\":96,\"self\":0,\"label\":\"m\"},"
			    "{\"level\":2,\"value\":6,\"self\":6,\"label\":\"[pruned]\"},"
			    "{\"level\":2,\"value\":90,\"self\":0,\"label\":\"big\"},"
			    "{\"level\":3,\"value\":90,\"self\":90,\"label\":\"[pruned]\"}]\n");
}

static void hostile_names_stay_valid_and_inert(void **state)
{
	static const char *const json_formats[] = { "json", "grafana", "speedscope", "cpuprofile" };
	AUTO(profile) struct profile *profile = profile_new("ns");
	struct frame frame = { .name = "# \x1b[31m</script>]]>&\"'\n;\xff",
			       .module = "<m\x01>",
			       .file = "\xc0\n<" };
	struct document document = { .profile = profile };
	struct write_options options = { .title = frame.name, .subtitle = frame.name };
	AUTO(buf) struct buf svg = {};

	profile_add(profile, profile_child(profile, PROFILE_ROOT, profile_frame(profile, &frame)),
		    5000, 1);
	assert_folds_to(&document, VALUE_US,
			"\\x23 \\x1b[31m</script>]]>&\"'\\x0a:\xef\xbf\xbd 5\n");
	for (size_t i = 0; i < ARRAY_SIZE(json_formats); i++) {
		AUTO(buf) struct buf text = write_as(json_formats[i], &document, &options);
		json_t *parsed = json_loadb(text.data, text.size, 0, NULL);

		assert_non_null(parsed);
		assert_null(strpbrk(text.data, "<\x1b\xff"));
		json_decref(parsed);
	}
	svg = write_as("svg", &document, &options);
	assert_null(strpbrk(svg.data, "\x01\x1b\xc0\xff"));
	assert_contains(
		svg.data,
		"<title># \\x1b[31m&lt;/script&gt;]]&gt;&amp;&quot;&#39;\\x0a;\xef\xbf\xbd\n");
}

static void assert_totals_survive(const struct profile *profile, size_t formats_read)
{
	struct document document = { .profile = (struct profile *)profile };
	double total = profile_total(profile).weight;
	AUTO_FREE char *width = xasprintf("data-w=\"%.0f\"", total);
	AUTO(buf) struct buf svg = write_as("svg", &document, NULL);
	AUTO(buf) struct buf rows = write_as("grafana", &document, NULL);

	assert_contains(svg.data, width);
	assert_true(svg.size < MIB(4) && rows.size < MIB(4));
	for (size_t i = 0; i < formats_read; i++) {
		AUTO(document) struct document back = round_trip(both_ways[i], &document, NULL);

		assert_true(profile_total(back.profile).weight == total);
	}
}

static void a_stack_twenty_thousand_deep_is_written(void **state)
{
	AUTO(profile) struct profile *profile = profile_new("us");
	uint32_t node = PROFILE_ROOT;

	for (int i = 0; i < 20000; i++)
		node = profile_child(profile, node,
				     profile_frame_named(profile, "f", 1,
							 i < 5000 ? FRAME_INLINED : FRAME_USER));
	profile_add(profile, node, 42, 1);
	assert_totals_survive(profile, ARRAY_SIZE(both_ways));
}

static void half_a_million_stacks_are_written(void **state)
{
	AUTO(profile) struct profile *profile = profile_new("us");

	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *name = xasprintf("f%d", i);

		profile_frame_named(profile, name, strlen(name), FRAME_USER);
	}
	for (uint32_t i = 0; i < 500000; i++)
		profile_add(profile,
			    profile_child(profile, profile_child(profile, PROFILE_ROOT, i / 1000),
					  i % 1000),
			    1 + i % 7, 1);
	assert_totals_survive(profile, 2);
}

static uint32_t paint_blue(void *context, uint32_t node, struct buf *tooltip)
{
	buf_printf(tooltip, "node <%u>\nsecond", node);
	return 0x0000ff;
}

static void a_style_paints_the_picture(void **state)
{
	AUTO(document) struct document document = read_text("a 1\n");
	struct svg_legend_entry entry = { 0x123456, "slower & worse" };
	struct svg_style style = { .paint = paint_blue, .legend = &entry, .legend_count = 1 };
	AUTO(buf) struct buf svg = {};

	svg_draw(document.profile, NULL, &style, &svg);
	assert_contains(buf_text(&svg), "<title>a\nnode &lt;1&gt;\nsecond</title>");
	assert_contains(svg.data, "fill=\"#0000ff\"");
	assert_contains(svg.data, "slower &amp; worse");
}

static void a_budget_stops_a_writer_and_leaves_nothing(void **state)
{
	uint64_t seed = 5;
	AUTO(profile) struct profile *profile = random_profile(&seed, "ns", 6000, 1000);
	struct budget budget = budget_start(0, KIB(16));

	for (const struct format *format = formats; format->name; format++) {
		AUTO(buf) struct buf out = {};
		struct error err;

		assert_int_equal(format_write(format, &(struct document){ .profile = profile },
					      &(struct write_options){ .budget = &budget }, &out,
					      &err),
				 format->write ? -ENOMEM : -EINVAL);
		assert_int_equal(out.size, 0);
	}
}

static void formats_are_found_by_name_and_by_ending(void **state)
{
	static const char *const cases[][2] = { { "a.json", "json" },
						{ "a.speedscope.json", "speedscope" },
						{ "A.SVG", "svg" },
						{ "d/a.pb.gz", "pprof" },
						{ "a.txt", "folded" } };
	const struct format *format = NULL;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(format_by_ending(cases[i][0], &format, &err), &err);
		assert_string_equal(format->name, cases[i][1]);
	}
	assert_int_equal(format_by_ending("a.png", &format, &err), -EINVAL);
	assert_contains(err.hint, ".svg");
	assert_int_equal(format_by_name("foldde", &format, &err), -EINVAL);
	assert_contains(err.hint, "did you mean folded?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_profiles_survive_every_format),
		cmocka_unit_test(what_a_diff_needs_survives_our_own_formats),
		cmocka_unit_test(random_captures_keep_their_times),
		cmocka_unit_test(overlapping_samples_keep_their_weights),
		cmocka_unit_test(whole_values_keep_the_total),
		cmocka_unit_test(pprof_changes_a_unit_that_its_integers_cannot_hold),
		cmocka_unit_test(pruning_keeps_the_heaviest_and_the_total),
		cmocka_unit_test(a_path_gets_all_the_nodes),
		cmocka_unit_test(hostile_names_stay_valid_and_inert),
		cmocka_unit_test(a_stack_twenty_thousand_deep_is_written),
		cmocka_unit_test(half_a_million_stacks_are_written),
		cmocka_unit_test(a_style_paints_the_picture),
		cmocka_unit_test(a_budget_stops_a_writer_and_leaves_nothing),
		cmocka_unit_test(formats_are_found_by_name_and_by_ending),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
