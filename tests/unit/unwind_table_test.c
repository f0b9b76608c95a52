/* Unwind tables of Debian's libraries, against what libdw reads in them. It is built for this
 * machine, and again for arm64's libraries under LIBRARY_ROOT. */
#include "test.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/buf.h"
#include "unwind/host_walk.h"
#include "unwind/infer.h"
#include "unwind/table_build.h"
#include MACHINE(test_code.h)

#ifndef LIBRARY_ROOT
#define LIBRARY_ROOT ""
#endif
#define LIBRARY(name)	   LIBRARY_ROOT "/usr/" LIBRARY_FOLDER name
#define BASE_LIBRARY(name) LIBRARY_ROOT "/" LIBRARY_FOLDER name
#define BUDGET		   MIB(16)

/* A machine in which each register and each word of memory has a value of its own. */
static uint64_t register_value(uint64_t reg, uint64_t ip)
{
	return reg == REG_IP ? ip : (reg + 1) << 36;
}

static uint64_t memory_value(uint64_t address)
{
	return random_next(&address);
}

static uint64_t binary(uint8_t op, uint64_t left, uint64_t right)
{
	switch (op) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_ge:
		return left >= right;
	case DW_OP_shl:
		return left << right % 64;
	default:
		return 0;
	}
}

static uint64_t evaluate(const Dwarf_Op *ops, size_t count, uint64_t ip, uint64_t cfa)
{
	uint64_t stack[64] = {};
	uint64_t *top = stack + 16;

	for (const Dwarf_Op *op = ops; op < ops + MIN(count, 16); op++) {
		if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			*++top = register_value(op->atom - DW_OP_breg0, ip) + op->number;
		else if (op->atom == DW_OP_bregx)
			*++top = register_value(op->number, ip) + op->number2;
		else if (op->atom == DW_OP_regx)
			*++top = op->number;
		else if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = memory_value(*top);
		else
			top[-1] = binary(op->atom, top[-1], top[0]), top--;
	}
	return *top;
}

static uint64_t libdw_cfa(Dwarf_Frame *frame, uint64_t ip)
{
	Dwarf_Op *ops;
	size_t count;

	return dwarf_frame_cfa(frame, &ops, &count) == 0 ? evaluate(ops, count, ip, 0) : 0;
}

/* The address or the register that holds a caller's register; 0 if it was not saved. */
static uint64_t libdw_place(Dwarf_Frame *frame, int reg, uint64_t ip)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, reg, room, &ops, &count), 0);
	return evaluate(ops, count, ip, libdw_cfa(frame, ip));
}

static uint64_t our_cfa(const struct unwind_rule *rule)
{
	uint64_t address = register_value(rule->base, 0) + rule->offset;

	if (rule->kind == RULE_OFFSET)
		return address;
	if (rule->index != RULE_NO_INDEX)
		address += 8 * register_value(rule->index, 0);
	return memory_value(address) + rule->addend;
}

static uint64_t our_place(const struct unwind_rule *rule, int16_t saved)
{
	switch (saved_how(saved)) {
	case SAVED_AT_CFA:
		return our_cfa(rule) + 8 * saved_number(saved);
	case SAVED_AT_FP:
		return register_value(REG_FP, 0) + 8 * saved_number(saved);
	case SAVED_AT_SP:
		return register_value(REG_SP, 0) + 8 * saved_number(saved);
	case SAVED_IN_REGISTER:
		return saved_number(saved);
	default:
		return 0;
	}
}

struct tally {
	size_t all, wrong, without_rule, indirect, signal, root;
};

/* A link register that was not saved still holds the return address. */
static bool has_same_return(const struct unwind_rule *rule, Dwarf_Frame *frame, uint64_t ip)
{
	int reg = dwarf_frame_info(frame, NULL, NULL, NULL);

	return our_place(rule, rule->ip) == (libdw_place(frame, reg, ip) ?: (uint64_t)reg);
}

static bool agrees(const struct unwind_rule *rule, Dwarf_Frame *frame, uint64_t ip)
{
	bool is_signal;

	dwarf_frame_info(frame, NULL, NULL, &is_signal);
	if (is_signal || rule->kind == RULE_SIGNAL)
		return is_signal && rule->kind == RULE_SIGNAL;
	if (rule->kind == RULE_CONTEXT)
		return true; /* its CFI is what is wrong */
	if (rule->kind == RULE_ROOT)
		return libdw_place(frame, REG_LINK, ip) == 0;
	/* The lazy binder's CFI has its caller's SP two words too low, below its return address. */
	if (HAS_LINK_REGISTER && libdw_place(frame, REG_LINK, ip) == libdw_cfa(frame, ip) + 8)
		return our_cfa(rule) == libdw_cfa(frame, ip) + 16 &&
		       has_same_return(rule, frame, ip);
	return our_cfa(rule) == libdw_cfa(frame, ip) && has_same_return(rule, frame, ip) &&
	       (saved_how(rule->fp) == SAVED_LOST ||
		our_place(rule, rule->fp) == libdw_place(frame, REG_FP, ip)) &&
	       (saved_how(rule->extra) == SAVED_LOST ||
		our_place(rule, rule->extra) == libdw_place(frame, REG_EXTRA, ip));
}

/* An inferred rule may count from another register than the compiler's, and be as right. */
static bool is_comparable(const struct unwind_rule *rule, Dwarf_Frame *frame, uint64_t ip)
{
	return !rule->inferred || (libdw_cfa(frame, ip) + GIB(1)) >> 36 == rule->base + 1U;
}

/* As bpf/unwind/table.h lays a table out. */
static struct unwind_rule find_rule(const struct unwind_table *table, uint64_t offset)
{
	const uint32_t *cells = table->cells.items, *index = cells + table->place.index;
	uint64_t block = (offset >> TABLE_BLOCK_BITS) - table->place.first_block;
	struct unwind_rule rule = {};

	if (block >= table->place.blocks)
		return rule;

	uint32_t row = index[block];

	while (row < index[block + 1] && cells[row] >> ROW_RULE_BITS <= offset % TABLE_BLOCK_SIZE)
		row++;
	if (row > index[0])
		memcpy(&rule,
		       cells + TABLE_HEADER_CELLS +
			       (size_t)(cells[row - 1] & ROW_RULE_MASK) * TABLE_RULE_CELLS,
		       sizeof(rule));
	return rule;
}

static void compare_at(const struct unwind_table *table, Dwarf_Frame *frame, uint64_t ip,
		       uint64_t offset, struct tally *tally)
{
	struct unwind_rule rule = find_rule(table, offset);

	if (!is_comparable(&rule, frame, ip))
		return;
	tally->all++;
	tally->indirect += rule.kind == RULE_INDIRECT;
	tally->signal += rule.kind == RULE_SIGNAL;
	tally->root += rule.kind == RULE_ROOT;
	if (rule.kind == RULE_NONE)
		tally->without_rule++;
	else if (rule.inferred)
		tally->wrong += our_cfa(&rule) != libdw_cfa(frame, ip) ||
				!has_same_return(&rule, frame, ip);
	else
		tally->wrong += !agrees(&rule, frame, ip);
}

/* Compares at every `stride`th byte of code that libdw has a rule for. */
static struct tally compare(const struct code_file *file, const struct unwind_table *table,
			    uint64_t stride)
{
	Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);
	struct tally tally = {};

	vec_for_each(part, &file->code) {
		for (uint64_t at = 0; at < part->size; at += stride) {
			uint64_t ip = part->address + at;
			Dwarf_Frame *frame;

			/* A program's entry is its root, whatever its CFI says. */
			if (ip - file->entry < 64 || dwarf_cfi_addrframe(cfi, ip, &frame) < 0)
				continue;
			compare_at(table, frame, ip, part->offset + at, &tally);
			free(frame);
		}
	}
	dwarf_cfi_end(cfi);
	return tally;
}

static struct tally check_library(const char *path, uint64_t stride, bool hide_eh_frame)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	AUTO(code_file) struct code_file file = {};
	AUTO(unwind_table) struct unwind_table table = {};
	struct error err = {};

	assert_ok(code_file_open(&file, fd, &err), &err);
	if (hide_eh_frame)
		file.eh_frame.size = 0;
	assert_ok(unwind_table_build(&file, BUDGET, &table, &err), &err);

	struct tally tally = compare(&file, &table, stride);

	print_message("%s: %zu places, %zu wrong, %zu with no rule\n", path, tally.all, tally.wrong,
		      tally.without_rule);
	assert_true(tally.all > 5000);
	return tally;
}

static void rules_agree_with_libdw(UNUSED void **state)
{
	struct tally libc = check_library(BASE_LIBRARY("libc.so.6"), 5, false);
	struct tally loader = check_library(BASE_LIBRARY(LOADER), 1, false);
	struct tally cxx = check_library(LIBRARY("libstdc++.so.6"), 11, false);
	struct tally crypto = check_library(LIBRARY("libcrypto.so.3"), 23, false);

	assert_int_equal(libc.wrong + loader.wrong + cxx.wrong + crypto.wrong, 0);
	assert_int_equal(libc.without_rule + cxx.without_rule + loader.without_rule, 0);
	assert_true(crypto.without_rule < crypto.all / 1000);
	assert_true(libc.root > 0);
	/* On arm64 the signal trampoline is the vDSO's, and no frame is found through memory. */
	assert_true(HAS_LINK_REGISTER || (libc.signal > 0 && crypto.indirect > 0));
}

static void inferred_rules_agree_with_the_compiler(UNUSED void **state)
{
	const char *const paths[] = { BASE_LIBRARY("libz.so.1"), LIBRARY("libsqlite3.so.0") };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct tally tally = check_library(paths[i], 7, true);

		assert_true(tally.wrong + tally.without_rule < tally.all / 100);
	}
}

static void a_landing_pad_after_a_call_that_never_returns_starts_a_function(UNUSED void **state)
{
	static const char code[] = PAD_AFTER_CALL;
	struct undescribed piece = { cursor_over(code, sizeof(code) - 1), .address = 4096 };
	struct rule_rows rows = { .max_cells = BUDGET };

	infer_rows(&piece, &rows);
	assert_int_equal(rows.rules.items[vec_last(&rows.rows) & ROW_RULE_MASK].offset, 16);
	rule_rows_free(&rows);
}

static int build_from(const void *data, size_t size, size_t budget, struct unwind_table *ret,
		      struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("elf", 0);
	AUTO(code_file) struct code_file file = {};

	assert_int_equal(write(fd, data, size), size);
	return code_file_open(&file, fd, err) ?: unwind_table_build(&file, budget, ret, err);
}

static struct buf read_zlib(void)
{
	struct buf content = {};
	struct error err = {};

	assert_ok(buf_read_file(&content, BASE_LIBRARY("libz.so.1"), BUDGET, &err), &err);
	return content;
}

static void file_with_no_section_headers_has_the_same_rules(UNUSED void **state)
{
	AUTO(buf) struct buf content = read_zlib();
	AUTO_CLOSE int fd = open(BASE_LIBRARY("libz.so.1"), O_RDONLY);
	AUTO(code_file) struct code_file original = {};
	AUTO(unwind_table) struct unwind_table table = {};
	Elf64_Ehdr *header = (void *)content.data;
	struct error err = {};

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	assert_ok(build_from(content.data, content.size, BUDGET, &table, &err), &err);
	assert_ok(code_file_open(&original, fd, &err), &err);

	struct tally tally = compare(&original, &table, 1);

	assert_true(tally.all > 50000);
	assert_int_equal(tally.wrong + tally.without_rule, 0);
}

static void unusable_files_say_why(UNUSED void **state)
{
	AUTO(buf) struct buf content = read_zlib();
	struct unwind_table table = {};
	struct error err = {};

	assert_int_equal(build_from("#!/bin/sh\n", 10, BUDGET, &table, &err), -ENOEXEC);
	assert_int_equal(build_from(content.data, 20, BUDGET, &table, &err), -EBADMSG);
	assert_contains(err.message, "header is corrupt");
	assert_int_equal(build_from(content.data, content.size, KIB(1), &table, &err), -ENOMEM);
	assert_contains(err.message, "larger than 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_agree_with_libdw),
		cmocka_unit_test(inferred_rules_agree_with_the_compiler),
		cmocka_unit_test(a_landing_pad_after_a_call_that_never_returns_starts_a_function),
		cmocka_unit_test(file_with_no_section_headers_has_the_same_rules),
		cmocka_unit_test(unusable_files_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
