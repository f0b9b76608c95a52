/* Selectors, patterns and transforms, against a naive model that works on whole stacks. */
#include "profile/source.h"
#include "query/query.h"

#include "base/clock.h"
#include "base/text.h"
#include "query/functions.h"
#include "query/hot_spot.h"
#include "query/reshape.h"
#include "test.h"

#define STACKS	  200
#define MAX_DEPTH 9

/* Each letter is a frame, and a capital is one in the kernel. */
static uint32_t add_letters(struct profile *profile, const char *stack, double weight)
{
	uint32_t node = PROFILE_ROOT;

	for (; *stack; stack++)
		node = profile_child(profile, node,
				     profile_frame_named(profile, stack, 1,
							 *stack < 'a' ? FRAME_KERNEL : FRAME_USER));
	profile_add(profile, node, weight, (uint64_t)weight);
	return node;
}

/* Stack i weighs i + 1. */
static struct profile *random_profile(uint64_t seed, char stacks[STACKS][MAX_DEPTH + 1])
{
	struct profile *profile = profile_new(UNIT_NANOSECONDS);

	for (size_t i = 0; i < STACKS; i++) {
		size_t depth = 1 + random_below(&seed, MAX_DEPTH);

		for (size_t at = 0; at < depth; at++)
			stacks[i][at] = (char)('a' + random_below(&seed, 6));
		stacks[i][depth] = '\0';
		add_letters(profile, stacks[i], (double)i + 1);
	}
	return profile;
}

static void add_stacks(struct profile *into, const struct profile *from, double sign)
{
	AUTO(profile_copier) struct profile_copier copier = { .into = into, .from = from };

	for (uint32_t i = 0; i < from->nodes.count; i++)
		profile_add(into, profile_copy_stack(&copier, i),
			    sign * from->nodes.items[i].weight, 0);
}

static void assert_same_stacks(const struct profile *actual, const struct profile *expected)
{
	AUTO(profile) struct profile *difference = profile_new(UNIT_NANOSECONDS);

	add_stacks(difference, expected, -1);
	add_stacks(difference, actual, 1);
	vec_for_each(node, &difference->nodes)
		assert_true(node->weight == 0);
}

static struct pattern *compile(const char *text)
{
	struct pattern *pattern = NULL;
	struct error err = {};

	assert_ok(pattern_compile(text, PATTERN_ANYWHERE, &pattern, &err), &err);
	return pattern;
}

static void selectors_mean_what_they_do_in_prometheus(UNUSED void **state)
{
	static const struct {
		const char *text;
		int matches;
	} cases[] = {
		{ "", 1 },
		{ "{}", 1 },
		{ "{service=\"api\"}", 1 },
		{ " service = 'api' , ", 1 },
		{ "{service=\"ap\"}", 0 },
		{ "{service!=\"api\"}", 0 },
		{ "{service=~\"ap\"}", 0 },
		{ "{service=~\"a|pi\"}", 0 },
		{ "{service=~\"a|api\"}", 1 },
		{ "{service!~\"a.*\"}", 0 },
		{ "{pod=\"\"}", 1 },
		{ "{pod!=\"\"}", 0 },
		{ "{pod=~\".*\"}", 1 },
		{ "{pod=~\".+\"}", 0 },
		{ "{thread=~\"w\\\\d+.*\"}", 1 },
		{ "{thread=~`w\\d+.*`}", 1 },
		{ "{thread=~\"w17.{3}\"}", 1 },
		{ "{thread=\"w17\\\"\\n\\xff\"}", 1 },
		{ "{service=\"\\u0061pi\",thread=\"x\"}", 0 },
	};
	AUTO(labels) struct labels labels = {};
	struct error err = {};

	labels_set(&labels, "service", "api");
	labels_set(&labels, "thread", "w17\"\n\xff");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(selector) struct selector selector = {};

		assert_ok(selector_parse(&selector, cases[i].text, &err), &err);
		if (selector_matches(&selector, &labels, NULL, &err) != cases[i].matches)
			fail_msg("%s", cases[i].text);
	}
}

static void a_bad_selector_says_where(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "{service=api}", "a value in quotes at character 10" },
		{ "{service=\"api\"", "',' or '}' at character 15" },
		{ "{service=\"api}", "a closing quote" },
		{ "{service=\"api\\", "a closing quote" },
		{ "{service}", "=, !=, =~ or !~" },
		{ "{=\"a\"}", "a label's name" },
		{ "{1a=\"a\"}", "'1a' is not a label name" },
		{ "{a=\"\\x00\"}", "a character that a label can hold" },
		{ "{a=~\"(\"}", "not a regular expression" },
		{ "{a=\"b\"}x", "the end" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(selector) struct selector selector = {};
		struct error err = {};

		assert_int_equal(selector_parse(&selector, cases[i][0], &err), -EINVAL);
		assert_contains(err.message, cases[i][1]);
	}
}

static void a_runaway_pattern_is_stopped(UNUSED void **state)
{
	AUTO(pattern) struct pattern *pattern = compile("(a|aa)+\\d");
	struct budget spent = { .deadline = 1, .duration = SECOND };
	struct error err = {};
	char name[200] = {};

	memset(name, 'a', sizeof(name) - 1);
	assert_int_equal(pattern_matches(pattern, name, &spent, &err), -ETIME);
	assert_int_equal(pattern_matches(pattern, name, NULL, &err), -EINVAL);
	assert_contains(err.message, "backtracks");
}

static void filters_agree_with_the_model(UNUSED void **state)
{
	AUTO(query) struct query query = { .filter = { compile("a|b"), compile("c"),
						       compile("b|d") } };
	char stacks[STACKS][MAX_DEPTH + 1];
	AUTO(profile) struct profile *profile = random_profile(1, stacks);
	AUTO(profile) struct profile *expected = profile_new(UNIT_NANOSECONDS);
	AUTO(profile) struct profile *actual = NULL;
	struct error err = {};

	for (size_t i = 0; i < STACKS; i++) {
		char shown[MAX_DEPTH + 1] = {};

		for (const char *at = stacks[i]; *at; at++)
			if (!strchr("bd", *at))
				shown[strlen(shown)] = *at;
		if (strpbrk(stacks[i], "ab") && !strchr(stacks[i], 'c') && *shown)
			add_letters(expected, shown, (double)i + 1);
	}
	assert_ok(frame_filter_apply(&query.filter, profile, NULL, &actual, &err), &err);
	assert_same_stacks(actual, expected);
}

static void inverting_and_folding_agree_with_the_model(UNUSED void **state)
{
	char stacks[STACKS][MAX_DEPTH + 1];
	AUTO(profile) struct profile *profile = random_profile(2, stacks);
	AUTO(profile) struct profile *reversed = profile_new(UNIT_NANOSECONDS);
	AUTO(profile) struct profile *shortened = profile_new(UNIT_NANOSECONDS);
	AUTO(profile) struct profile *inverted = NULL;
	AUTO(profile) struct profile *folded = NULL;
	struct error err = {};

	for (size_t i = 0; i < STACKS; i++) {
		char back[MAX_DEPTH + 1] = {}, fold[MAX_DEPTH + 2] = {};
		size_t depth = strlen(stacks[i]);

		for (size_t at = 0; at < depth; at++) {
			char *earlier = strrchr(fold, stacks[i][at]);
			bool loses_none = earlier;

			for (char *cut = earlier; cut && *cut; cut++)
				loses_none &= strchr(fold, *cut) <= earlier;
			back[depth - 1 - at] = stacks[i][at];
			*stpncpy(loses_none ? earlier : strchr(fold, '\0'), &stacks[i][at], 1) =
				'\0';
		}
		add_letters(reversed, back, (double)i + 1);
		add_letters(shortened, fold, (double)i + 1);
	}
	assert_ok(profile_invert(profile, NULL, &inverted, &err), &err);
	assert_ok(profile_fold_recursion(profile, NULL, &folded, &err), &err);
	assert_same_stacks(inverted, reversed);
	assert_same_stacks(folded, shortened);
}

static size_t weight_holding(char stacks[STACKS][MAX_DEPTH + 1], const char *first,
			     const char *second)
{
	char part[] = { *first, *second, '\0' };
	size_t weight = 0;

	for (size_t i = 0; i < STACKS; i++)
		weight += strstr(stacks[i], part) ? i + 1 : 0;
	return weight;
}

static void recursion_counts_once_in_functions_and_calls(UNUSED void **state)
{
	char stacks[STACKS][MAX_DEPTH + 1];
	AUTO(profile) struct profile *profile = random_profile(3, stacks);
	AUTO(function_detail) struct function_detail detail = {};
	AUTO_FREE function_rows rows = {};
	const struct frame *frames = profile->frames.items;
	struct error err = {};

	functions_list(profile, BY_TOTAL, &rows);
	assert_int_equal(rows.count, 6);
	vec_for_each(row, &rows)
		assert_int_equal(row->total.weight,
				 weight_holding(stacks, frames[row->frame].name, ""));
	assert_ok(function_describe(profile, "c", &detail, &err), &err);
	assert_int_equal(detail.callers.count + detail.callees.count, 12);
	vec_for_each(row, &detail.callers)
		assert_int_equal(row->total.weight,
				 weight_holding(stacks, frames[row->frame].name, "c"));
	vec_for_each(row, &detail.callees)
		assert_int_equal(row->total.weight,
				 weight_holding(stacks, "c", frames[row->frame].name));
}

static void search_counts_each_stack_once(UNUSED void **state)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_NANOSECONDS);
	AUTO(pattern) struct pattern *pattern = compile("r");
	uint32_t zoom = add_letters(profile, "mz", 1);
	struct search_result found;
	struct error err = {};

	add_letters(profile, "mzrrr", 3);
	add_letters(profile, "mrxr", 1000);
	add_letters(profile, "mx", 5000);
	assert_ok(profile_search(profile, pattern, zoom, NULL, &found, &err), &err);
	assert_int_equal(found.matched, 1003);
	assert_int_equal(found.matched_in_path, 3);
}

static void a_very_deep_stack_overflows_nothing(UNUSED void **state)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_NANOSECONDS);
	AUTO(profile) struct profile *inverted = NULL;
	AUTO(profile) struct profile *folded = NULL;
	AUTO_FREE char *stack = xcalloc(200001, 1);
	AUTO_FREE function_rows rows = {};
	struct budget small = { .max_bytes = MIB(1) };
	struct error err = {};
	struct hot_spot spot;

	for (size_t i = 0; i < 200000; i++)
		stack[i] = "ab"[i % 2];
	add_letters(profile, stack, 70);
	functions_list(profile, BY_SELF, &rows);
	assert_int_equal(rows.items[1].total.weight, 70);
	assert_true(hot_spot_find(profile, NULL, &spot));
	assert_int_equal(spot.shape, SHAPE_RECURSION);
	assert_ok(profile_fold_recursion(profile, NULL, &folded, &err), &err);
	assert_int_equal(folded->nodes.count, 4); /* the root, a, a;b and a;b;a */
	assert_int_equal(profile_invert(profile, &small, &inverted, &err), -ENOMEM);
}

static void the_hot_spot_has_the_shape_of_its_cost(UNUSED void **state)
{
	static const struct {
		const char *stacks[4];
		bool waits;
		enum hot_shape shape;
	} cases[] = {
		{ { "mah", "mah", "mbh", "mx" }, false, SHAPE_PLATEAU },
		{ { "mah", "mbh", "mch", "mx" }, false, SHAPE_SPREAD },
		{ { "mrrrrrh", "mrrrrrrh", "mh", "mx" }, false, SHAPE_RECURSION },
		{ { "mhFS", "mhGS", "mxFS", "myFS" }, true, SHAPE_WAITING },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(profile) struct profile *profile = profile_new(UNIT_NANOSECONDS);
		AUTO_FREE stack_part_vec waiting = {};
		struct hot_spot spot;

		for (size_t j = 0; j < 4; j++)
			add_letters(profile, cases[i].stacks[j], 100);
		for (uint32_t node = 0; cases[i].waits && node < profile->nodes.count; node++)
			vec_push(&waiting,
				 { node, .wait = WAIT_LOCK, profile->nodes.items[node].weight });
		assert_true(hot_spot_find(profile, &waiting, &spot));
		assert_string_equal(profile->frames.items[spot.frame].name, "h");
		assert_int_equal(spot.shape, cases[i].shape);
		assert_false(spot.too_few_samples);
	}
}

static int list_two_units(UNUSED struct source *source, kind_vec *kinds, struct error *err)
{
	return kind_get("sent", "bytes", vec_push(kinds, NULL), err) ?:
		       kind_get("sent", "packets", vec_push(kinds, NULL), err);
}

static void a_kind_in_two_units_must_be_asked_for_with_one(void **state)
{
	struct source source = { .kinds = list_two_units };
	const struct kind *kind = NULL;
	struct error err = {};

	assert_int_equal(source_find_kind(&source, "sent", &kind, &err), -EINVAL);
	assert_contains(err.hint, "sent:packets");
	assert_ok(source_find_kind(&source, "sent:packets", &kind, &err), &err);
	assert_string_equal(kind->unit, "packets");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(selectors_mean_what_they_do_in_prometheus),
		cmocka_unit_test(a_bad_selector_says_where),
		cmocka_unit_test(a_runaway_pattern_is_stopped),
		cmocka_unit_test(filters_agree_with_the_model),
		cmocka_unit_test(inverting_and_folding_agree_with_the_model),
		cmocka_unit_test(recursion_counts_once_in_functions_and_calls),
		cmocka_unit_test(search_counts_each_stack_once),
		cmocka_unit_test(a_kind_in_two_units_must_be_asked_for_with_one),
		cmocka_unit_test(a_very_deep_stack_overflows_nothing),
		cmocka_unit_test(the_hot_spot_has_the_shape_of_its_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
