/* The array of unwind tables, as its tables come, are used, and go. */
#include "test.h"

#include "unwind/table_space.h"

#define CAPACITY 1024
#define OWNERS	 24

struct world {
	uint32_t cells[CAPACITY];
	struct table_space space;
	struct placed_table *placed[OWNERS];
	uint32_t used[OWNERS], tick, payer;
};

static void evict(void *context, struct placed_table *table)
{
	struct world *world = context;

	for (size_t i = 0; i < OWNERS; i++) {
		if (world->placed[i] != table)
			continue;
		assert_true(world->tick - world->used[i] >= 2 || table->payer != world->payer);
		table_space_release(&world->space, MOVE(world->placed[i]));
	}
}

static void set_up(struct world *world)
{
	*world = (struct world){ .tick = 10 };
	world->space =
		(struct table_space){ world->cells, CAPACITY, .evict = evict, .context = world };
}

static void tear_down(struct world *world)
{
	for (size_t i = 0; i < OWNERS; i++)
		table_space_release(&world->space, world->placed[i]);
	vec_free(&world->space.tables);
	map_free(&world->space.by_hash);
}

/* Every cell but the first, which is the stamp, holds `content`. */
static bool add(struct world *world, size_t owner, size_t cells, uint32_t content)
{
	AUTO(unwind_table) struct unwind_table table = {};

	for (size_t i = 0; i < cells; i++)
		vec_push(&table.cells, i ? content : 0);

	struct placed_table *placed =
		table_space_add(&world->space, &table, world->payer, world->tick);

	world->placed[owner] = placed;
	world->used[owner] = world->tick;
	return placed;
}

static void use(struct world *world, size_t owner)
{
	world->cells[world->placed[owner]->place.start] = world->used[owner] = world->tick;
}

static void equal_tables_are_kept_once(UNUSED void **state)
{
	struct world world;

	set_up(&world);
	assert_true(add(&world, 0, 768, 7) && add(&world, 1, 768, 7));
	assert_false(add(&world, 2, 768, 8));
	table_space_release(&world.space, MOVE(world.placed[0]));
	assert_int_equal(world.space.used.total, 768);
	table_space_release(&world.space, MOVE(world.placed[1]));
	assert_int_equal(world.space.used.total, 0);
	tear_down(&world);
}

static void the_table_unused_for_longest_goes_first(UNUSED void **state)
{
	struct world world;

	set_up(&world);
	for (size_t i = 0; i < 4; i++)
		assert_true(add(&world, i, 256, i));
	world.tick += 5;
	use(&world, 0);
	use(&world, 1);
	use(&world, 3);
	world.tick += 5;
	assert_true(add(&world, 4, 256, 4));
	assert_true(world.placed[0] && world.placed[1] && !world.placed[2] && world.placed[3]);
	tear_down(&world);
}

static void small_table_in_use_does_not_keep_a_large_one_out(UNUSED void **state)
{
	struct world world;

	set_up(&world);
	assert_true(add(&world, 0, 512, 0) && add(&world, 1, 16, 1));
	world.tick += 5;
	use(&world, 1);
	assert_true(add(&world, 2, 768, 2));
	assert_non_null(world.placed[1]);
	tear_down(&world);
}

static void tables_never_overlap_or_go_while_in_use(UNUSED void **state)
{
	struct world world;
	uint64_t seed = 1;

	set_up(&world);
	for (int round = 0; round < 20000; round++) {
		size_t owner = random_below(&seed, OWNERS), held = 0;

		world.tick += random_below(&seed, 3) == 0;
		if (world.placed[owner])
			use(&world, owner);
		else
			add(&world, owner, 16 * (1 + random_below(&seed, 12)), owner);
		for (size_t i = 0; i < OWNERS; i++) {
			const struct placed_table *table = world.placed[i];

			for (size_t cell = 1; table && cell < table->cells; cell += 7)
				assert_int_equal(world.cells[table->place.start + cell], i);
			held += table ? table->cells : 0;
		}
		assert_int_equal(world.space.used.total, held);
	}
	assert_true(world.space.evictions > 1000);
	tear_down(&world);
}

static void a_user_who_holds_more_gives_way_and_takes_nothing_back(UNUSED void **state)
{
	struct world world;

	set_up(&world);
	world.payer = 1;
	for (size_t i = 0; i < 4; i++)
		assert_true(add(&world, i, 256, i));
	world.payer = 2;
	assert_true(add(&world, 4, 256, 4));
	assert_int_equal(world.space.used.held[1], 768);

	world.tick += 10;
	for (size_t i = 0; i < 4; i++)
		if (world.placed[i])
			use(&world, i);
	world.payer = 1;
	assert_false(add(&world, 5, 256, 5));
	assert_non_null(world.placed[4]);
	tear_down(&world);
}

static void a_table_that_two_users_need_gives_way_to_neither(UNUSED void **state)
{
	struct world world;

	set_up(&world);
	for (world.payer = 1; world.payer <= 2; world.payer++)
		assert_true(add(&world, world.payer, 1024, 7));
	assert_false(add(&world, 3, 16, 8));
	tear_down(&world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_tables_are_kept_once),
		cmocka_unit_test(the_table_unused_for_longest_goes_first),
		cmocka_unit_test(small_table_in_use_does_not_keep_a_large_one_out),
		cmocka_unit_test(tables_never_overlap_or_go_while_in_use),
		cmocka_unit_test(a_user_who_holds_more_gives_way_and_takes_nothing_back),
		cmocka_unit_test(a_table_that_two_users_need_gives_way_to_neither),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
