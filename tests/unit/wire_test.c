/* Gzip, protobuf and the JSON pull reader, against bytes from their specifications and tools. */
#include "base/gzip.h"
#include "base/protobuf.h"
#include "formats/json_reader.h"
#include "test.h"

/* printf hello | gzip -n */
#define HELLO "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0"

static void every_gzip_member_is_inflated(void **state)
{
	static const char file[] = HELLO HELLO "\0\0\0";
	AUTO(buf) struct buf out = {};
	struct error err;

	assert_ok(gzip_inflate(file, sizeof(file), 100, NULL, &out, &err), &err);
	assert_string_equal(buf_text(&out), "hellohello");
}

static void damaged_gzip_is_refused(void **state)
{
	char file[] = HELLO;
	AUTO(buf) struct buf out = {};
	struct error err;

	file[18] ^= 1;
	assert_int_equal(gzip_inflate(file, sizeof(file) - 1, 100, NULL, &out, &err), -EBADMSG);
	assert_contains(err.message, "damaged at byte");
	assert_int_equal(out.size, 0);
}

static void inflating_stops_at_the_limit(void **state)
{
	AUTO(buf) struct buf plain = {};
	AUTO(buf) struct buf packed = {};
	AUTO(buf) struct buf out = {};
	uint64_t seed = 1;
	struct error err;

	while (plain.size < MIB(3))
		buf_add_varint(&plain, random_below(&seed, 100));
	gzip_compress(plain.data, plain.size, &packed);
	assert_int_equal(gzip_inflate(packed.data, packed.size, KIB(1), NULL, &out, &err), -E2BIG);
	assert_true(out.capacity < MIB(1));
	assert_ok(gzip_inflate(packed.data, packed.size, plain.size, NULL, &out, &err), &err);
	assert_int_equal(out.size, plain.size);
	assert_int_equal(memcmp(out.data, plain.data, plain.size), 0);
}

static void what_packs_very_well_is_measured_before_it_is_kept(void **state)
{
	AUTO_FREE char *zeroes = xcalloc(MIB(12), 1);
	AUTO(buf) struct buf packed = {};
	AUTO(buf) struct buf out = {};
	struct error err;

	for (int member = 0; member < 4; member++)
		gzip_compress(zeroes, MIB(12), &packed);
	assert_int_equal(gzip_inflate(packed.data, packed.size, MIB(47), NULL, &out, &err), -E2BIG);
	assert_true(out.capacity <= MIB(32));
	assert_ok(gzip_inflate(packed.data, packed.size, MIB(48), NULL, &out, &err), &err);
	assert_int_equal(out.size, MIB(48));
}

/* The damage lies past the start, so only a refusal that does not inflate that far says "too big".
 */
static void bomb_is_refused_by_the_sizes_that_it_states(void **state)
{
	AUTO_FREE char *zeroes = xcalloc(MIB(20), 1);
	AUTO(buf) struct buf member = {};
	AUTO(buf) struct buf packed = {};
	AUTO(buf) struct buf out = {};
	struct error err;

	gzip_compress(zeroes, MIB(20), &member);
	member.data[member.size - 8] ^= 1; /* its checksum */
	for (int i = 0; i < 60; i++)
		buf_add(&packed, member.data, member.size);
	assert_int_equal(gzip_inflate(packed.data, packed.size, GIB(1), NULL, &out, &err), -E2BIG);
	assert_int_equal(gzip_inflate(packed.data, packed.size, GIB(2), NULL, &out, &err),
			 -EBADMSG);
	member.data[member.size - 1] = 0x50; /* the top of its size */
	assert_int_equal(gzip_inflate(member.data, member.size, GIB(1), NULL, &out, &err), -E2BIG);
}

static void protobuf_is_written_as_specified(void **state)
{
	static const char expected[] =
		"\x08\x96\x01\x12\x07testing\x1a\x03\x08\x96\x01\x21\0\0\0\0\0\0\xf0\x3f";
	AUTO(buf) struct buf out = {};
	size_t begun;

	pb_add_varint(&out, 1, 150);
	pb_add_string(&out, 2, "testing");
	begun = pb_begin(&out, 3);
	pb_add_varint(&out, 1, 150);
	pb_add_varint(&out, 2, 0);
	pb_end(&out, begun);
	pb_add_double(&out, 4, 1.0);
	assert_int_equal(out.size, sizeof(expected) - 1);
	assert_memory_equal(out.data, expected, out.size);
}

static void a_long_message_gets_a_longer_length(void **state)
{
	AUTO(buf) struct buf out = {};
	size_t begun = pb_begin(&out, 1);
	char content[298] = {};

	memset(content, 'x', sizeof(content) - 1);
	pb_add_string(&out, 2, content);
	pb_end(&out, begun);
	assert_int_equal(out.size, 303);
	assert_memory_equal(out.data, "\x0a\xac\x02\x12\xa9\x02xx", 8);
	assert_int_equal(out.data[302], 'x');
}

static void packed_and_single_numbers_read_alike(void **state)
{
	static const char bytes[] = "\x22\x06\x03\x8e\x02\x9e\xa7\x05\x20\x07\x22\x05";
	struct cursor message = cursor_over(bytes, sizeof(bytes) - 1);
	AUTO_FREE pb_numbers numbers = {};
	struct pb_field field;

	while (pb_next(&message, &field))
		assert_true(field.number == 4 && pb_read_numbers(&field, &numbers));
	assert_int_equal(numbers.count, 4);
	assert_memory_equal(numbers.items, ((uint64_t[]){ 3, 270, 86942, 7 }), 32);
	assert_true(message.failed);
	assert_int_equal(cursor_offset(&message), 10);
}

static void json_values_are_decoded(void **state)
{
	const char *text =
		"[\"a\\n\\u00e9\\ud83d\\udd25\\ud800\\u0000\", -1.5e2, 12345678901234567890, true]";
	struct error err;
	AUTO(json_reader) struct json_reader json =
		json_reader_over(text, text + strlen(text), &err);

	jr_array(&json);
	assert_true(jr_item(&json));
	assert_string_equal(jr_string(&json), "a\né🔥\xef\xbf\xbd\xef\xbf\xbd");
	assert_true(jr_item(&json) && jr_number(&json) == -150);
	assert_true(jr_item(&json) && jr_number(&json) == 12345678901234567890.0);
	assert_true(jr_item(&json) && jr_bool(&json));
	assert_false(jr_item(&json));
	assert_int_equal(jr_result(&json), 0);
}

static void bad_json_names_its_place(void **state)
{
	static const char *const cases[][2] = {
		{ "[1,]", "byte 3: expected a value, not ']'" },
		{ "[1\n 2]", "line 2, byte 4: expected ',' or ']'" },
		{ "{\"a\" 1}", "byte 5: expected ':'" },
		{ "{\"a\":1,}", "byte 7: expected a string" },
		{ "[\"\\x\"]", "byte 2: a string has a bad escape" },
		{ "[\"a", "cut short" },
		{ "[1e999]", "too large" },
		{ "[nul]", "byte 1" },
		{ "[[]]]", "byte 4: expected nothing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = cases[i][0];
		struct error err = {};
		AUTO(json_reader) struct json_reader json =
			json_reader_over(text, text + strlen(text), &err);

		jr_skip(&json);
		jr_end(&json);
		assert_int_equal(jr_result(&json), -EBADMSG);
		assert_contains(err.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_gzip_member_is_inflated),
		cmocka_unit_test(damaged_gzip_is_refused),
		cmocka_unit_test(bomb_is_refused_by_the_sizes_that_it_states),
		cmocka_unit_test(inflating_stops_at_the_limit),
		cmocka_unit_test(what_packs_very_well_is_measured_before_it_is_kept),
		cmocka_unit_test(protobuf_is_written_as_specified),
		cmocka_unit_test(a_long_message_gets_a_longer_length),
		cmocka_unit_test(packed_and_single_numbers_read_alike),
		cmocka_unit_test(json_values_are_decoded),
		cmocka_unit_test(bad_json_names_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
