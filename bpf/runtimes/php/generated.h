/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Steps out of generated code in PHP. There are two kinds, and neither keeps a frame pointer:
 * scripts that opcache has compiled, and regular expressions that PCRE has. */
#pragma once

#include "bpf/runtimes/php/layout.h"
#include "bpf/runtimes/runtime.h"
#include "bpf/unwind/mappings.h"
#include MACHINE_RUNTIME(php.h)

/* How many words compiled code may have put below the loop's frame. */
#define PHP_COMPILED_WORDS 24

static __always_inline int php_ranges_hold(const struct file_range *ranges, int count, __u64 offset)
{
	for (int i = 0; i < count; i++) {
		if (range_holds(&ranges[i], offset))
			return 1;
	}
	return 0;
}

/* Where the file would start in a process that has been described, if all of it were mapped as its
 * code is. */
static __always_inline __u64 php_file_start(const struct php_description *php)
{
	return php->script.tls.bias + php->script.tls.code.start - php->script.tls.code_offset;
}

/* For generated code. Opcache's is in the memory that all workers share. */
static __always_inline int php_is_compiled_script(struct unwind_walk *walk)
{
	struct vm_area_struct___unwind *vma =
		(void *)vma_find(walk, registers_address(&walk->at.regs));

	walk->mapping.kind = MAPPING_ANONYMOUS;
	return vma && BPF_CORE_READ(vma, vm_flags) & VMA_MAY_SHARE;
}

/* Opcache takes away the right to run its code while it compiles more, and compiled code is among
 * the callers of that. */
static __always_inline int php_claims_mapping(struct unwind_walk *walk)
{
	if (walk->mapping.kind != MAPPING_NO_CODE || php_is_compiled_script(walk))
		return walk->mapping.kind == MAPPING_ANONYMOUS;
	walk->mapping = (struct mapping){};
	return 0;
}

/* Whether the loop's frame, by the rule in hand, returns to one of the functions that call it. */
UNWIND_FUNCTION int php_loop_fits(struct unwind_walk *walk, const struct php_description *php)
{
	if (!walk || !php)
		return 0;

	__u64 cfa = walk_register(walk, walk->rule.base) + walk->rule.offset;
	__u64 caller =
		registers_plain(&walk->at.regs, step_restore(walk, cfa, walk->rule.ip, REG_IP));

	return php_ranges_hold(php->entries, PHP_ENTRIES, caller - 1 - php_file_start(php));
}

/* For a walk that has been put in the loop's body: moves SP up to where the loop has it. */
static __always_inline int php_find_loops_frame(struct unwind_walk *walk,
						const struct php_description *php)
{
	walk_find_rule(walk, php->loop_body);
	for (int i = 0; i <= PHP_COMPILED_WORDS && walk->rule.kind == RULE_OFFSET; i++) {
		if (php_loop_fits(walk, php))
			return 1;
		walk->at.regs.value[REG_SP] += 8;
	}
	return 0;
}
