/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the names of a sub or of a file into the message of bpf/runtimes/script.h. */
#pragma once

#include "bpf/runtimes/perl/layout.h"
#include "bpf/runtimes/script.h"

/* As little-endian words. */
#define PERL_TEXT_EVAL	  0x206c61766528ULL /* "(eval ", which a number follows */
#define PERL_TEXT_NO_FILE 0x3e6c6176653cULL /* "<eval>" */

/* walk_word(), in one level of calls. */
static __always_inline __u64 perl_word(struct unwind_walk *walk, __u64 address)
{
	return walk_fetch(walk, address, 8) ? walk_fetched(walk, 0) : 0;
}

/* The body of a value of this type, or 0. */
static __always_inline __u64 perl_body(struct unwind_walk *walk, __u64 value, __u8 type)
{
	if (!walk_fetch(walk, value, PERL_VALUE_DATA + 8) ||
	    (__u8)(walk_fetched(walk, 8) >> 32) != type)
		return 0;
	return walk_fetched(walk, 0);
}

UNWIND_FUNCTION int perl_read_key(struct unwind_walk *walk, __u64 part, __u64 key)
{
	if (!walk || !key)
		return 0;

	__u64 size = perl_word(walk, key) >> 8 * PERL_KEY_SIZE;

	if (size > SCRIPT_TEXT_MAX)
		return script_read(walk, part, key + PERL_KEY_TEXT, size);
	if (!walk_fetch(walk, key + PERL_KEY_TEXT, size + 2))
		return 0;
	if (!(walk->fetched[bounded(size + 1, SCRIPT_TEXT_MAX + 1)] & PERL_KEY_IS_UTF8))
		script_message(walk)->in_latin1 |= 1U << (part & 3);
	return script_keep(walk, part, size);
}

/* The string ends with a NUL. Each string that eval runs has a new number, which is left out. */
UNWIND_FUNCTION int perl_read_file(struct unwind_walk *walk, __u64 string)
{
	__u64 in_page = USER_PAGE - string % USER_PAGE;

	if (!walk ||
	    (!walk_fetch(walk, string, WALK_FETCH_MAX) && !walk_fetch(walk, string, in_page)))
		return 0;
	if (walk_fetched(walk, 0) << 16 == PERL_TEXT_EVAL << 16)
		*(__u64 *)walk->fetched = PERL_TEXT_NO_FILE;

	__u64 size = bpf_probe_read_kernel_str(walk->fetched + WALK_FETCH_MAX, WALK_FETCH_MAX,
					       walk->fetched) -
		     1;

	return size > SCRIPT_TEXT_MAX ? script_read(walk, SCRIPT_FILE, string, size) :
					script_keep(walk, SCRIPT_FILE, size);
}

/* The address of its name, or 0. */
UNWIND_FUNCTION __u64 perl_package_name(struct unwind_walk *walk, __u64 package)
{
	if (!walk || !walk_fetch(walk, package, PERL_VALUE_DATA) ||
	    !(walk_fetched(walk, 8) >> 32 & PERL_PACKAGE_IS_NAMED) ||
	    !walk_fetch(walk, walk_fetched(walk, 0), PERL_PACKAGE_NAME_COUNT + 4))
		return 0;

	__u64 name = walk_fetched(walk, PERL_PACKAGE_NAME);

	return walk_fetched(walk, PERL_PACKAGE_NAME_COUNT - 4) >> 32 ? perl_word(walk, name) : name;
}

/* 0 unless the op starts a statement. */
UNWIND_FUNCTION __u32 perl_first_line(struct unwind_walk *walk, const struct perl_description *perl,
				      __u64 op)
{
	if (!walk || !perl || !walk_fetch(walk, op + PERL_OP_TYPE, 8))
		return 0;
	return (walk_fetched(walk, 0) & PERL_OP_TYPE_MASK) == perl->op_statement ?
		       walk_fetched(walk, 0) >> 8 * (PERL_STATEMENT_LINE - PERL_OP_TYPE) :
		       0;
}

static __always_inline __u64 perl_identify(struct unwind_walk *walk)
{
	struct script_function *function = script_message(walk);

	function->id = perl_id(function->id);
	runtime_send_once(walk, function->id, sizeof(*function));
	return function->id;
}

/* Each of these gives an id, or PERL_UNREAD, and takes three levels of calls. */
UNWIND_FUNCTION __u64 perl_identify_sub(struct unwind_walk *walk,
					const struct perl_description *perl, __u64 sub)
{
	if (!walk || !perl ||
	    !walk_fetch(walk, perl_body(walk, sub, PERL_VALUE_SUB), PERL_SUB_FLAGS + 4))
		return PERL_UNREAD;

	__u32 flags = walk_fetched(walk, PERL_SUB_FLAGS - 4) >> 32;
	__u64 name = walk_fetched(walk, PERL_SUB_GLOB), file = walk_fetched(walk, PERL_SUB_FILE);
	__u64 package = walk_fetched(walk, PERL_SUB_PACKAGE);

	if (flags & PERL_SUB_IS_XS) {
		script_begin(walk, perl->script.secret, 0, PERL_XS);
	} else {
		script_begin(walk, perl->script.secret,
			     perl_first_line(walk, perl, walk_fetched(walk, PERL_SUB_START)),
			     PERL_SUB);
		if (!perl_read_file(walk, file))
			return PERL_UNREAD;
	}
	if (!(flags & PERL_SUB_IS_NAMED)) {
		if (!walk_fetch(walk, perl_word(walk, name), PERL_GLOB_PACKAGE + 8))
			return PERL_UNREAD;
		name = walk_fetched(walk, PERL_GLOB_NAME);
		package = walk_fetched(walk, PERL_GLOB_PACKAGE);
	}
	perl_read_key(walk, SCRIPT_SCOPE, perl_package_name(walk, package));
	return perl_read_key(walk, SCRIPT_NAME, name) ? perl_identify(walk) : PERL_UNREAD;
}

UNWIND_FUNCTION __u64 perl_identify_file(struct unwind_walk *walk,
					 const struct perl_description *perl, __u64 statement)
{
	if (!walk || !perl)
		return PERL_UNREAD;

	__u64 file = perl_word(walk, statement + PERL_STATEMENT_FILE);

	if (perl->home == PERL_IN_GLOBALS) /* the glob's name is "_<" and then the file's */
		file = perl_word(walk, perl_word(walk, file) + PERL_GLOB_NAME) + PERL_KEY_TEXT + 2;
	script_begin(walk, perl->script.secret, 0, PERL_TOP_LEVEL);
	return perl_read_file(walk, file) ? perl_identify(walk) : PERL_UNREAD;
}
