/* After one user has flooded each of the collector's budgets, another still has room in it. */
#include "test.h"

#include "collect/ledger.h"
#include "runtimes/images.h"
#include "targets/claims.h"

enum { MALLORY = 1, ALICE };

static void however_many_flood_a_budget_some_of_it_stays_free(UNUSED void **state)
{
	static struct shares shares;
	const uint64_t limit = 100000;

	for (int round = 0; round < 10000; round++)
		for (uint32_t payer = 1; payer <= 20; payer++)
			shares_take(&shares, payer, 1, limit);
	/* Each holds three times what is free: 3 parts of 61. */
	assert_in_range(shares.held[7], 4900, 4920);
	assert_true(shares_take(&shares, 21, 1000, limit));
}

static void distinct_samples(UNUSED void **state)
{
	static struct ledger ledger;
	struct sample_key key = {};
	uint64_t lost;

	for (key.user_stack = 0; key.user_stack < LEDGER_MAX_ENTRIES; key.user_stack++)
		ledger_add(&ledger, &key, (struct sample_count){ 1, .payer = MALLORY });
	lost = ledger.open.ticks.lost[LOSS_TOO_MANY_STACKS];
	assert_int_equal(lost, LEDGER_MAX_ENTRIES / 4);
	for (key.process = 1; key.process <= LEDGER_MAX_ENTRIES / 8; key.process++)
		ledger_add(&ledger, &key, (struct sample_count){ 1, .payer = ALICE });
	assert_int_equal(ledger.open.ticks.lost[LOSS_TOO_MANY_STACKS], lost);
	ledger_free(&ledger);
}

static void distinct_stacks(UNUSED void **state)
{
	static struct catalog catalog;
	static struct {
		struct stack_record head;
		__u64 words[USER_STACK_WORDS];
	} stack = { { .count = USER_STACK_WORDS, .payer = MALLORY }, {} };

	while (++stack.head.id < 2 * CATALOG_MAX_STACK_BYTES / sizeof(stack))
		catalog_add_stack(&catalog, &stack.head);
	stack.head.id--;
	assert_null(catalog_stack(&catalog, stack.head.id));
	stack.head.payer = ALICE;
	catalog_add_stack(&catalog, &stack.head);
	assert_non_null(catalog_stack(&catalog, stack.head.id));
}

static void records_of_processes(UNUSED void **state)
{
	static struct images images;
	struct record_head head = { .payer = MALLORY, .image = 1 };

	while (images_meet(&images, &head))
		head.image++;
	head.payer = ALICE;
	for (int i = 0; i < 1000; i++, head.image++)
		assert_non_null(images_meet(&images, &head));
}

static void names_of_services(UNUSED void **state)
{
	static struct claims claims;
	bool given = true;

	for (int i = 0; given; i++) {
		AUTO_FREE char *name = xasprintf("flood%d", i);

		given = claims_take(&claims, name, &(struct claimant){ .owner = 1000 });
	}
	assert_non_null(claims_take(&claims, "shop", &(struct claimant){ .owner = 1001 }));
	assert_null(claims_take(&claims, "shop/uid-1002", &(struct claimant){ .owner = 1001 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(however_many_flood_a_budget_some_of_it_stays_free),
		cmocka_unit_test(distinct_samples),
		cmocka_unit_test(distinct_stacks),
		cmocka_unit_test(records_of_processes),
		cmocka_unit_test(names_of_services),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
