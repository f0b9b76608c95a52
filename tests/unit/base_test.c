#include "test.h"

#include "base/cursor.h"
#include "base/json_writer.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

static void map_agrees_with_an_array(void **state)
{
	AUTO(map) struct map map = {};
	uint64_t model[500] = {};
	uint64_t seed = 1;

	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = random_below(&seed, ARRAY_SIZE(model));
		const struct map_entry *entry = map_find(&map, key);

		assert_int_equal(entry ? entry->value : 0, model[key]);
		if (random_below(&seed, 2)) {
			map_insert(&map, key, NULL)->value = model[key] = step;
		} else {
			assert_int_equal(map_remove(&map, key), model[key] != 0);
			model[key] = 0;
		}
	}
	map_for_each(entry, &map) {
		assert_int_equal(entry->value, model[entry->key]);
		model[entry->key] = 0;
	}
	for (size_t key = 0; key < ARRAY_SIZE(model); key++)
		assert_int_equal(model[key], 0);
}

static void cursor_reads_leb128_and_stops_at_the_end(void **state)
{
	/* 12857, -127 and -128, from the DWARF standard's tables; then a number cut short. */
	static const uint8_t bytes[] = { 0xb9, 100, 0x81, 0x7f, 0x80, 0x7f, 0x80 };
	struct cursor in = cursor_over(bytes, sizeof(bytes));

	assert_int_equal(cursor_varint(&in), 12857);
	assert_int_equal(cursor_sleb128(&in), -127);
	assert_int_equal(cursor_sleb128(&in), -128);
	assert_false(in.failed);
	assert_int_equal(cursor_varint(&in), 0);
	assert_true(in.failed);
	assert_string_equal(cursor_string(&in), "");
}

static void times_are_read_in_every_form(void **state)
{
	/* date -u -d 2026-03-01T03:10:00Z +%s */
	const int64_t instant = 1772334600 * SECOND;
	static const char *const same[] = {
		"2026-03-01T03:10:00Z",
		"2026-03-01T04:40:00+01:30",
		"2026-02-28t22:10:00.000-05:00",
		"1772334600",
		"1772334600000",
		"now-2h",
		"2h",
		"1h60m",
	};
	static const char *const wrong[] = {
		"",   "yesterday",	     "2026-02-30T00:00:00Z", "now-",
		"5x", "2026-03-01T03:10:00", "99999999999999999999"
	};
	struct error err = {};
	int64_t time = 0;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_ok(parse_time(same[i], instant + 2 * HOUR, &time, &err), &err);
		assert_int_equal(time, instant);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_time(wrong[i], instant, &time, &err), -EINVAL);
	assert_string_equal(format_time(instant + 250 * MILLISECOND).text,
			    "2026-03-01T03:10:00.250Z");
}

static void sizes_and_durations_are_read_and_shown(void **state)
{
	struct error err = {};
	uint64_t size = 0;

	assert_ok(parse_size("1.5G", &size, &err), &err);
	assert_int_equal(size, 1610612736);
	assert_int_equal(parse_size("12 apples", &size, &err), -EINVAL);
	assert_string_equal(format_size(1610612736).text, "1.50 GiB");
	assert_string_equal(format_duration(12.5e9).text, "12.5 s");
	assert_string_equal(format_duration(999.9e3).text, "1.00 ms");
}

static void hostile_text_is_made_inert(void **state)
{
	const char *name = "\x1b[0m<a&\"\n\xff\xc3\xa9";
	AUTO(buf) struct buf out = {};
	struct json_writer json = { .out = &out };

	text_add_markup(&out, name);
	assert_string_equal(buf_text(&out), "\\x1b[0m&lt;a&amp;&quot;\\x0a\ufffd\u00e9");
	out.size = 0;
	jw_array(&json, NULL);
	jw_string(&json, NULL, name);
	jw_number(&json, NULL, 0.1 + 0.2);
	jw_number(&json, NULL, -3);
	jw_end_array(&json);
	assert_string_equal(buf_text(&out),
			    "[\"\\u001b[0m\\u003ca&\\\"\\u000a\ufffd\u00e9\",0.3,-3]");
}

static void only_a_close_word_is_suggested(void **state)
{
	struct suggestion swapped = { .typed = "stauts" };
	struct suggestion far = { .typed = "banana" };
	struct suggestion workload = { .typed = "cart" };

	suggestion_offer(&swapped, "labels");
	suggestion_offer(&swapped, "status");
	suggestion_offer(&far, "labels");
	assert_string_equal(swapped.best, "status");
	assert_null(far.best);
	suggestion_offer(&workload, "card");
	suggestion_offer(&workload, "shop/cart");
	assert_string_equal(workload.best, "shop/cart");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(cursor_reads_leb128_and_stops_at_the_end),
		cmocka_unit_test(times_are_read_in_every_form),
		cmocka_unit_test(sizes_and_durations_are_read_and_shown),
		cmocka_unit_test(hostile_text_is_made_inert),
		cmocka_unit_test(only_a_close_word_is_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
