/* Names frames in a model of a HotSpot, in this process's own memory, and then corrupts it. */
#include "test.h"

#include <stdio.h>

#include "base/text.h"
#include "languages/java_names.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/names.h"

#define AT(pointer) ((uint64_t)(pointer))

struct symbol {
	uint16_t count, hash, length;
	char body[58];
};

struct method {
	struct method *constant, *pool, *class; /* it stands for all four */
	struct symbol *class_name;
	uint64_t name_index;
	struct symbol *constants[2];
	struct symbol symbols[2];
	uint16_t code_size, flags;
	uint8_t code[40], lines[12];
};

struct nmethod {
	uint64_t header_size, id;
	void *method, *code, *scopes;
	uint64_t pcs_at, pcs_end, metadata_at;
};

struct block {
	uint64_t used;
	struct nmethod nmethod;
	uint8_t code[64];
	int32_t pcs[4][2];
	uint8_t scopes[32];
	struct method *metadata[2];
};

struct model {
	struct block block;
	uint8_t map[16];
	struct method total, price;
};

static struct model model;
static struct runtime_process self;
static struct hotspot_process jvm;

static void make_method(struct method *method, const char *class, const char *name, uint16_t hash)
{
	*method = (struct method){ method, method, method, &method->symbols[0], .name_index = 1 };
	method->code_size = sizeof(method->code);
	method->flags = 1;
	/* The bytecodes from 0, 8, 16 and 24 are on the lines 100, 101, 105 and 103. */
	memcpy(method->lines,
	       (uint8_t[]){ 0xff, 0, 200, 0, 8 << 3 | 1, 8 << 3 | 4, 0xff, 16, 3, 0 }, 10);
	method->constants[1] = &method->symbols[1];
	method->symbols[0] = (struct symbol){ .hash = hash, .length = strlen(class) };
	method->symbols[1] = (struct symbol){ .length = strlen(name) };
	memcpy(method->symbols[0].body, class, method->symbols[0].length);
	memcpy(method->symbols[1].body, name, method->symbols[1].length);
}

static void know(enum hotspot_fact fact, uint64_t value)
{
	jvm.vm.facts[fact] = value;
	jvm.vm.known[fact] = true;
}

/* Cart.total has the compile id 7, and calls that end 16, 32 and 48 bytes in. The first two are
 * made by Item.price, which is inlined at its bytecode 8. */
static int make_model(UNUSED void **state)
{
	struct block *block = &model.block;
	size_t skip = offsetof(struct block, nmethod);

	model = (struct model){
		.block = { .used = 1,
			   .pcs = { { -1, 0 }, { 16, 7 }, { 32, 13 }, { 48, 19 } },
			   .scopes = { 0xff, 0, 1, 9, 1, 0, 0, 1, 2,  1, 1, 0, 0,
				       1,    2, 9, 1, 0, 0, 0, 1, 17, 1, 0, 0 },
			   .metadata = { &model.total, &model.price } },
		.map = { 0, 1, 2, 3, 4, 0xff },
	};
	block->nmethod = (struct nmethod){
		sizeof(struct nmethod),
		7,
		&model.total,
		block->code,
		block->scopes,
		offsetof(struct block, pcs) - skip,
		offsetof(struct block, scopes) - skip,
		offsetof(struct block, metadata) - skip,
	};
	make_method(&model.total, "com/shop/Cart", "total", 1);
	make_method(&model.price, "com/shop/Item", "price", 2);
	self = (struct runtime_process){ .pid = getpid(), .tid = getpid() };
	jvm = (struct hotspot_process){ .vm = { .process = &self, .version = 17 } };
	jvm.vm.description.code_start = AT(block);
	jvm.vm.description.heaps[0] = (struct hotspot_heap){ AT(block), 1024, AT(model.map), 6 };
	jvm.vm.description.layout.symbol_hash = offsetof(struct symbol, hash);
	know(VM_SIZEOF_BLOCK, skip);
	know(VM_SIZEOF_NMETHOD, sizeof(struct nmethod));
	know(VM_NMETHOD_ID, offsetof(struct nmethod, id));
	know(VM_NMETHOD_METHOD, offsetof(struct nmethod, method));
	know(VM_BLOB_CODE_ADDRESS, offsetof(struct nmethod, code));
	know(VM_NMETHOD_SCOPES_ADDRESS, offsetof(struct nmethod, scopes));
	know(VM_NMETHOD_PCS, offsetof(struct nmethod, pcs_at));
	know(VM_NMETHOD_DEPENDENCIES, offsetof(struct nmethod, pcs_end));
	know(VM_NMETHOD_METADATA, offsetof(struct nmethod, metadata_at));
	know(VM_SIZEOF_PC, 8);
	know(VM_PC_SCOPE, 4);
	know(VM_CONST_POOL, offsetof(struct method, pool));
	know(VM_CONST_NAME, offsetof(struct method, name_index));
	know(VM_CONST_CODE_SIZE, offsetof(struct method, code_size));
	know(VM_CONST_FLAGS, offsetof(struct method, flags));
	know(VM_SIZEOF_CONST, offsetof(struct method, code));
	know(VM_SIZEOF_POOL, offsetof(struct method, constants));
	know(VM_POOL_CLASS, offsetof(struct method, class));
	know(VM_CLASS_NAME, offsetof(struct method, class_name));
	know(VM_SYMBOL_LENGTH, offsetof(struct symbol, length));
	know(VM_SYMBOL_BODY, offsetof(struct symbol, body));
	return 0;
}

static struct hotspot_frame compiled(uint64_t id, size_t offset)
{
	return (struct hotspot_frame){ .head = (uint64_t)HOTSPOT_COMPILED << HOTSPOT_KIND_SHIFT |
					       id << 32 | (offsetof(struct block, code) + offset) };
}

static struct hotspot_frame interpreted(const struct method *method)
{
	return (struct hotspot_frame){
		(uint64_t)HOTSPOT_INTERPRETED << HOTSPOT_KIND_SHIFT | AT(method),
		hotspot_mark(AT(method->class_name), method->class_name->hash, 1),
	};
}

/* Each name, its line and a semicolon. With no `names`, nothing is remembered. */
static const char *name(struct id_cache *names, struct hotspot_frame frame)
{
	struct id_cache fresh = HOTSPOT_NAMES_EMPTY;
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	static char text[1 << 15];
	struct named_offset named = {};
	size_t size = 0;

	hotspot_names_learn(names ?: &fresh, &jvm, frame);
	hotspot_names_name(names ?: &fresh, &jvm, frame, profile, &named);
	text[0] = '\0';
	for (uint32_t i = 0; i < named.count; i++)
		size += snprintf(
			text + size, sizeof(text) - size, "%s:%u;",
			text_after(profile->frames.items[named.frames[i]].name, "com.shop.") ?: "?",
			profile->frames.items[named.frames[i]].at);
	id_cache_unpin();
	id_cache_free(&fresh);
	return text;
}

static void a_caller_has_the_methods_and_lines_of_its_call(UNUSED void **state)
{
	assert_string_equal(name(NULL, compiled(7, 15)), "Cart.total:101;Item.price:100;");
	assert_string_equal(name(NULL, compiled(7, 31)), "Cart.total:101;Item.price:101;");
	assert_string_equal(name(NULL, compiled(7, 47)), "Cart.total:105;");
}

static void a_leaf_between_calls_has_only_what_they_agree_on(UNUSED void **state)
{
	assert_string_equal(name(NULL, compiled(7, 2)), "Cart.total:101;");
	assert_string_equal(name(NULL, compiled(7, 20)), "Cart.total:101;Item.price:101;");
	assert_string_equal(name(NULL, compiled(7, 36)), "Cart.total:0;");
	assert_string_equal(name(NULL, compiled(7, 50)), "Cart.total:0;");
}

static void a_leaf_beside_a_poll_is_in_its_loop(UNUSED void **state)
{
	memcpy(model.block.code + 16, (uint8_t[]){ 0x41, 0x85, 0x02 }, 3);
	assert_string_equal(name(NULL, compiled(7, 2)), "Cart.total:101;Item.price:100;");
}

static void an_interpreted_frame_has_the_line_of_its_bytecode(UNUSED void **state)
{
	static const char *const lines[] = { "Cart.total:100;", "Cart.total:101;",
					     "Cart.total:105;", "Cart.total:103;" };

	for (size_t i = 0; i < 32; i++) {
		struct hotspot_frame frame = interpreted(&model.total);

		frame.mark =
			hotspot_mark_method(&jvm.vm, AT(&model.total), AT(model.total.code + i));
		assert_string_equal(name(NULL, frame), lines[i / 8]);
	}
}

static void code_that_has_gone_keeps_a_name_that_was_read_and_gets_no_other(UNUSED void **state)
{
	struct id_cache names = HOTSPOT_NAMES_EMPTY;

	hotspot_names_learn(&names, &jvm, compiled(7, 47));
	model.block.used = 0;
	assert_string_equal(name(&names, compiled(7, 47)), "Cart.total:105;");
	id_cache_free(&names);
	assert_string_equal(name(NULL, compiled(7, 47)), "");

	model.block.used = 1;
	model.block.nmethod.id = 8;
	assert_string_equal(name(NULL, compiled(7, 47)), "");
}

static void a_method_at_a_reused_address_does_not_name_the_old_frame(UNUSED void **state)
{
	struct hotspot_frame old = interpreted(&model.total);

	assert_string_equal(name(NULL, old), "Cart.total:0;");
	make_method(&model.total, "com/shop/Till", "total", 3);
	assert_string_equal(name(NULL, old), "");
}

static void scopes_in_a_circle_name_nothing(UNUSED void **state)
{
	model.block.scopes[1] = 7;
	assert_string_equal(name(NULL, compiled(7, 0)), "");
}

static void corrupt_memory_costs_a_bounded_number_of_reads(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		make_model(NULL);
		for (int i = 0; i < 8; i++)
			((uint8_t *)&model)[random_below(&seed, sizeof(model))] =
				random_next(&seed);
		name(NULL, compiled(7, random_below(&seed, 64)));
		assert_true(jvm.vm.reads < 2000);
	}
}

static void the_cache_stays_in_its_budget_and_keeps_what_is_in_use(UNUSED void **state)
{
	struct id_cache names = HOTSPOT_NAMES_EMPTY;
	struct hotspot_frame hot = interpreted(&model.total);

	hotspot_names_learn(&names, &jvm, hot);
	model.total.symbols[0].hash++;
	for (uint64_t i = 0; i < 600000; i++) {
		struct hotspot_frame outside = compiled(i, 2048);

		hotspot_names_learn(&names, &jvm, i % 1000 ? outside : hot);
		id_cache_unpin();
		assert_true(names.held.total < names.budget + KIB(1));
	}
	assert_true(names.by_id.count < 600000 / 2);
	assert_string_equal(name(&names, hot), "Cart.total:0;");
	id_cache_free(&names);
}

static void generated_classes_lose_what_differs_between_runs(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "com/shop/Cart$$Lambda$14", "com.shop.Cart$$Lambda" },
		{ "com/shop/Cart$$Lambda$14+0x00007f3c48000c00", "com.shop.Cart$$Lambda" },
		{ "com/shop/Cart$$Lambda+0x0000000031040210", "com.shop.Cart$$Lambda" },
		{ "java/lang/invoke/LambdaForm$MH+0x0000000800c0c400",
		  "java.lang.invoke.LambdaForm$MH" },
		{ "jdk/proxy2/$Proxy31", "jdk.proxy.$Proxy" },
		{ "com/sun/proxy/$Proxy7", "com.sun.proxy.$Proxy" },
		{ "jdk/internal/reflect/GeneratedMethodAccessor12",
		  "jdk.internal.reflect.GeneratedMethodAccessor" },
		{ "Cart$$EnhancerBySpringCGLIB$$8f2a91c", "Cart$$EnhancerBySpringCGLIB" },
		{ "Cart$HibernateProxy$Zk3QxP1a", "Cart$HibernateProxy" },
		{ "com/shop/Cart$Proxy$Line", "com.shop.Cart$Proxy$Line" },
		{ "com/shop/Cart$1", "com.shop.Cart$1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buf) struct buf text = {};

		jvm_add_class_name(&text, cases[i][0]);
		assert_string_equal(buf_text(&text), cases[i][1]);
	}
}

static void lambdas_lose_their_numbers(UNUSED void **state)
{
	static const struct {
		const char *given, *kept;
		int64_t number;
	} cases[] = {
		{ "lambda$total$12", "lambda$total", 12 },
		{ "lambda$total$8f2a91c$1", "lambda$total$8f2a91c", 1 },
		{ "total$lambda$4$lambda$3", "total$lambda$lambda", 3 },
		{ "total$lambda-0", "total$lambda", 0 },
		{ "lambda$", "lambda$", -1 },
		{ "access$100", "access$100", -1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *name = xstrdup(cases[i].given);

		assert_int_equal(jvm_unnumber_lambda(name), cases[i].number);
		assert_string_equal(name, cases[i].kept);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_caller_has_the_methods_and_lines_of_its_call, make_model),
		cmocka_unit_test_setup(a_leaf_between_calls_has_only_what_they_agree_on,
				       make_model),
		cmocka_unit_test_setup(a_leaf_beside_a_poll_is_in_its_loop, make_model),
		cmocka_unit_test_setup(an_interpreted_frame_has_the_line_of_its_bytecode,
				       make_model),
		cmocka_unit_test(lambdas_lose_their_numbers),
		cmocka_unit_test_setup(
			code_that_has_gone_keeps_a_name_that_was_read_and_gets_no_other,
			make_model),
		cmocka_unit_test_setup(a_method_at_a_reused_address_does_not_name_the_old_frame,
				       make_model),
		cmocka_unit_test_setup(scopes_in_a_circle_name_nothing, make_model),
		cmocka_unit_test(corrupt_memory_costs_a_bounded_number_of_reads),
		cmocka_unit_test_setup(the_cache_stays_in_its_budget_and_keeps_what_is_in_use,
				       make_model),
		cmocka_unit_test(generated_classes_lose_what_differs_between_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
