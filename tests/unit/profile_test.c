#include "test.h"

#include "profile/profile.h"

#define FRAMES 4
#define NODES  2000

static void each_call_has_one_node_whatever_the_order(void **state)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	static uint32_t model[NODES + 1][FRAMES];
	uint32_t count = 1;
	uint64_t seed = 1;

	for (uint32_t frame = 0; frame < FRAMES; frame++)
		assert_int_equal(profile_frame_named(profile, &"abcd"[frame], 1, FRAME_USER),
				 frame);
	while (count < NODES) {
		uint32_t parent = random_below(&seed, 2) ? count - 1 : random_below(&seed, count);
		uint32_t frame = random_below(&seed, FRAMES);
		uint32_t *child = &model[parent][frame];

		assert_int_equal(profile_find_child(profile, parent, frame),
				 *child ?: PROFILE_NONE);
		*child = *child ?: count++;
		assert_int_equal(profile_child(profile, parent, frame), *child);
	}
}

static void a_copy_joins_the_stacks_of_the_same_functions(void **state)
{
	AUTO(profile) struct profile *into = profile_new(UNIT_COUNT);
	AUTO(profile) struct profile *from = profile_new(UNIT_COUNT);
	uint32_t leaf = profile_frame(from, &(struct frame){ .name = "leaf", .file = "a.c" });
	uint32_t root = profile_frame(from, &(struct frame){ .name = "main" });
	AUTO(profile_copier) struct profile_copier copier = { .into = into, .from = from };
	AUTO_FREE struct profile_sum *sums = NULL;
	uint32_t node;

	profile_add(into, profile_child(into, 0, profile_frame_named(into, "main", 4, 0)), 1, 1);
	node = profile_child(from, profile_child(from, 0, root), leaf);
	profile_add(into, profile_copy_stack(&copier, node), 2.5, 2);

	sums = profile_subtree_sums(into);
	assert_int_equal(into->nodes.count, 3);
	assert_true(sums[1].weight == 3.5 && sums[1].samples == 3);
	assert_string_equal(profile_node_frame(into, 2)->file, "a.c");
}

static bool same_function(const char *a, const char *b)
{
	struct frame first = { .name = "f", .module = a }, second = { .name = "f", .module = b };

	assert_int_equal(frame_equal(&first, &second), frame_hash(&first) == frame_hash(&second));
	return frame_equal(&first, &second);
}

static void a_function_is_the_same_on_each_machine(void **state)
{
	assert_true(same_function("ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"));
	assert_true(same_function("_json.cpython-311-x86_64-linux-gnu.so",
				  "_json.cpython-311-aarch64-linux-gnu.so"));
	assert_true(same_function("shop_linux_amd64", "shop_linux_arm64"));
	assert_false(same_function("shop-amd64", "cart-arm64"));
	assert_false(same_function("lib-x640.so", "lib-x641.so"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_call_has_one_node_whatever_the_order),
		cmocka_unit_test(a_copy_joins_the_stacks_of_the_same_functions),
		cmocka_unit_test(a_function_is_the_same_on_each_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
