/* Telling folded text that holds time from folded text that holds sample counts. */
#include <math.h>

#include "formats/quantum.h"
#include "tests/unit/documents.h"
#include "tests/unit/test.h"

/* As a sampler leaves them: most stacks light, a few heavy. Each count is multiplied by `scale`. */
static struct document sampled(uint64_t *seed, size_t stacks, double scale, uint64_t *samples)
{
	AUTO(buf) struct buf text = {};

	*samples = 0;
	for (size_t i = 0; i < stacks; i++) {
		double count = floor(1 / (random_fraction(seed) + 1e-3) + 1e-3);

		buf_printf(&text, "main;f%zu %.0f\n", i, count * scale);
		*samples += (uint64_t)count;
	}
	return read_text(buf_text(&text));
}

static void time_gives_its_true_sample_counts(UNUSED void **state)
{
	static const struct {
		double period;
		const char *unit;
	} cases[] = { { 1e6 / 49, "us" }, { 1e6 / 999, "us" }, { 1e6 / 97, "us" },
		      { 20408163, "ns" }, { 1001001, "ns" },   { 1e4, UNIT_COUNT },
		      { 1e7, UNIT_COUNT } };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t samples;
		AUTO(document) struct document file = sampled(&seed, 60, cases[i].period, &samples);
		struct quantum quantum;

		assert_true(quantum_find(file.profile, &quantum));
		assert_true(quantum_apply(file.profile, &quantum));
		assert_string_equal(file.profile->unit, cases[i].unit);
		assert_int_equal(profile_total(file.profile).samples, samples);
	}
}

static void counts_are_left_alone(UNUSED void **state)
{
	uint64_t seed = 2;
	struct quantum quantum;

	for (size_t i = 0; i < 200; i++) {
		AUTO(buf) struct buf text = {};
		AUTO(document) struct document file = {};
		double heaviest = pow(10, 1 + (double)(i % 7));

		for (size_t line = 0; line < 1 + i % 40; line++)
			buf_printf(&text, "main;f%zu %.0f\n", line,
				   ceil(heaviest * random_fraction(&seed)));
		file = read_text(buf_text(&text));
		if (quantum_find(file.profile, &quantum))
			fail_msg("taken for steps of %g: %s", quantum.weight, buf_text(&text));
	}
}

static void round_counts_that_people_write_are_left_alone(UNUSED void **state)
{
	AUTO(document) struct document file = read_text("a 1000\nb 3000\nc 1000\nd 20000\n");
	struct quantum quantum;

	assert_false(quantum_find(file.profile, &quantum));
	assert_false(quantum_apply(file.profile, &(struct quantum){ 1e6, "ns" }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_gives_its_true_sample_counts),
		cmocka_unit_test(counts_are_left_alone),
		cmocka_unit_test(round_counts_that_people_write_are_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
