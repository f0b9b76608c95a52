/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* V8's frames.
 *
 * JavaScript in every tier, and the builtins in V8's own file, keep a frame pointer, with the
 * running function beside it. A frame is that function's id. The collector is told where to find
 * its name, and checks the id of what it finds there. */
#pragma once

#include "bpf/runtimes/runtime.h"
#include "bpf/runtimes/v8/layout.h"
#include MACHINE_RUNTIME(v8.h)

/* What else a frame may turn out to be. */
#define V8_BUILTIN V8_FIRST_ID	     /* a function with no script */
#define V8_STUB	   (V8_FIRST_ID + 1) /* a frame with no function, or one that is not yet built */

#define V8_NO_TYPE (~0U)

/* What has been checked in this walk. */
struct v8_state {
	__u64 shared_map, script_map;
	__u64 dispatch;	     /* the address that an interpreted frame returns to */
	__u64 handler_frame; /* if the leaf is a builtin with a frame: its caller's frame pointer */
};

_Static_assert(sizeof(struct v8_state) <= RUNTIME_STATE_WORDS * 8, "it fits in a walk");
_Static_assert(sizeof(struct v8_description) <= RUNTIME_DESCRIPTION_WORDS * 8, "it fits");

static __always_inline struct v8_sighting *v8_sighting(struct unwind_walk *walk)
{
	return (struct v8_sighting *)walk->scratch.message.data;
}

/* Fetches the start of an object, and no more, as the next page may be untouched. Gives its map, or
 * 0. While the garbage collector moves an object, the old copy is whole but for its map, in place
 * of which is the new address. */
static __always_inline __u64 v8_fetch(struct unwind_walk *walk, __u64 *object, __u64 size)
{
	if ((*object & V8_TAG_MASK) != V8_OBJECT_TAG ||
	    !walk_fetch(walk, *object - V8_OBJECT_TAG, size))
		return 0;

	__u64 map = walk_fetched(walk, 0);

	if (map & V8_OBJECT_TAG)
		return map;
	*object = map + V8_OBJECT_TAG;
	return walk_word(walk, map);
}

/* Leaves all but the first word of what was fetched. */
static __always_inline __u32 v8_type(struct unwind_walk *walk, const struct v8_layout *layout,
				     __u64 map)
{
	__u32 type = (__u16)walk_word(walk, map - V8_OBJECT_TAG + layout->map_type);

	return walk_take_failure(&walk->failed) ? V8_NO_TYPE : type;
}

/* Fetches what a function has for a script, and gives its type. A debugger puts itself between. */
static __always_inline __u32 v8_fetch_script(struct unwind_walk *walk,
					     const struct v8_layout *layout, __u64 script)
{
	struct v8_state *state = (struct v8_state *)walk->at.runtime_state;

	for (int hop = 0; hop < 2; hop++) {
		__u64 map = v8_fetch(walk, &script, layout->script_id + 8);

		if (!map)
			break;

		__u32 type =
			map == state->script_map ? layout->script_type : v8_type(walk, layout, map);

		if (type == layout->script_type)
			state->script_map = map;
		if (type != layout->debug_info_type)
			return type;
		script = walk_fetched(walk, V8_DEBUG_INFO_SCRIPT);
	}
	return V8_NO_TYPE;
}

/* Gives the function's id, and starts a sighting of it; or V8_BUILTIN or V8_UNREADABLE. */
UNWIND_FUNCTION __u64 v8_identify(struct unwind_walk *walk, const struct v8_description *v8,
				  __u64 function)
{
	if (!walk || !v8 || (function & V8_TAG_MASK) != V8_OBJECT_TAG)
		return V8_UNREADABLE;

	const struct v8_layout *layout = &v8->layout;
	struct v8_state *state = (struct v8_state *)walk->at.runtime_state;
	struct v8_sighting *sighting = v8_sighting(walk);

	sighting->shared = walk_word(walk, function - V8_OBJECT_TAG + layout->function_shared);

	__u64 map = v8_fetch(walk, &sighting->shared, layout->shared_number + 4);

	if (!map || (map != state->shared_map && v8_type(walk, layout, map) != layout->shared_type))
		return V8_UNREADABLE;
	state->shared_map = map;

	__u32 number = walk_fetched(walk, layout->shared_number);
	__u32 type = v8_fetch_script(walk, layout, walk_fetched(walk, layout->shared_script));

	if (type != layout->script_type)
		return type == V8_NO_TYPE ? V8_UNREADABLE : V8_BUILTIN;
	/* Node gives each isolate a thread of its own. */
	sighting->isolate = v8_mix(v8_mix(v8->secret, walk->image), walk->tid);
	sighting->function = v8_function_id(sighting->isolate,
					    walk_fetched(walk, layout->script_id) >> 32, number);
	return sighting->function;
}

/* Gives the site of the function that v8_identify() has found, or 0, and adds its address to the
 * sighting. A builtin with no frame has, as a rule, that address to return to. The collector
 * takes only an address that is in the function's own code. Builtins may run from a copy that looks
 * like generated code, so the interpreter is known by its instructions. */
UNWIND_FUNCTION __u64 v8_find_site(struct unwind_walk *walk)
{
	if (!walk)
		return 0;

	struct v8_state *state = (struct v8_state *)walk->at.runtime_state;
	struct v8_sighting *sighting = v8_sighting(walk);
	const __u64 *regs = walk->at.regs.value;
	int in_builtin = !mapping_is_generated(&walk->mapping), is_leaf = walk->at.regs.exact;
	int may_be_handler =
		(is_leaf || regs[REG_FP] == state->handler_frame) &&
		regs[V8_REG_BYTECODES] == walk_stack_word(walk, regs[REG_FP] + V8_FRAME_BYTECODES);

	sighting->address = regs[REG_IP];
	sighting->is_return = !is_leaf;
	if (is_leaf && (in_builtin || may_be_handler)) {
		__u64 top = walk_frameless_return(walk);

		sighting->is_return = in_builtin || v8_ends_in_dispatch(walk_word(walk, top - 8));
		sighting->address = sighting->is_return ? top : regs[REG_IP];
	}
	if (sighting->address != state->dispatch || !state->dispatch) {
		if (!walk_fetch(walk, sighting->address - 8, sizeof(sighting->code)))
			return 0;
		sighting->code[0] = walk_fetched(walk, 0);
		sighting->code[1] = walk_fetched(walk, 8);
		if (sighting->is_return && v8_ends_in_dispatch(sighting->code[0]))
			state->dispatch = sighting->address;
	}
	if (sighting->address == state->dispatch) {
		__u64 offset = may_be_handler ?
				       regs[V8_REG_OFFSET] :
				       walk_stack_word(walk, regs[REG_FP] + V8_FRAME_OFFSET) >> 32;

		return offset > V8_SITE_ENTRY && offset <= V8_MAX_SITE &&
				       (may_be_handler || !is_leaf) ?
			       offset :
			       0;
	}
	if (in_builtin &&
	    (!v8_ends_in_call(sighting->code[0]) ||
	     sighting->address - walk->mapping.start < walk->mapping.end - walk->mapping.start))
		return 0;
	/* Other code may come to be at the same address. */
	return v8_mix(v8_mix(sighting->function, sighting->address - sighting->is_return),
		      v8_mix(sighting->code[0], sighting->code[1])) |
	       V8_SITE_BIT;
}

/* Pushes the function that v8_identify() has found. Returns 0 if the stack is full. */
static __always_inline int v8_push_function(struct unwind_walk *walk, __u64 site)
{
	struct v8_sighting *sighting = v8_sighting(walk);

	sighting->site = site & V8_SITE_BIT ? site : 0;
	/* If it moves before the collector has read it, it is sent again from its new place. */
	runtime_send_once(walk, v8_mix(sighting->site ?: sighting->function, sighting->shared),
			  sizeof(*sighting));
	return runtime_push(walk, sighting->function, site != 0, site, 0, 0);
}

static __always_inline int v8_step_out(struct unwind_walk *walk)
{
	walk->failed = 0;
	return step_by_frame_pointer(walk, 1) == STACK_GOES_ON ? STACK_GOES_ON : STACK_RUNTIME;
}

/* The function is still in a register, and the frame pointer may still be its caller's. */
static __always_inline int v8_step_prologue(struct unwind_walk *walk,
					    const struct v8_description *v8, __u64 done)
{
	__u64 function = walk->at.regs.value[V8_REG_FUNCTION];

	if (v8_identify(walk, v8, function) > V8_STUB && !v8_push_function(walk, V8_SITE_ENTRY))
		return STACK_TOO_DEEP;
	return done >= V8_PROLOGUE_LINKED ? v8_step_out(walk) : v8_leave_unlinked(walk, done);
}

/* What the frame at the frame pointer is: an id, an enum v8_frame, V8_BUILTIN or V8_STUB. */
static __always_inline __u64 v8_read_frame(struct unwind_walk *walk,
					   const struct v8_description *v8)
{
	__u64 fp = walk_register(walk, REG_FP);
	__u64 sp = walk->at.regs.value[REG_SP];
	__u64 marker = walk_stack_word(walk, fp + V8_FRAME_MARKER);

	if (walk->failed || sp > fp + V8_FRAME_MARKER || !marker)
		return V8_STUB;
	if (marker == 2 * v8->layout.wasm_frame)
		return V8_WASM;
	if (marker == 2 * v8->layout.regexp_frame)
		return V8_REGEXP;
	if (!(marker & V8_OBJECT_TAG) || sp > fp + V8_FRAME_FUNCTION)
		return V8_STUB;

	__u64 id = v8_identify(walk, v8, walk_stack_word(walk, fp + V8_FRAME_FUNCTION));

	if (id || v8->layout.regexp_frame)
		return id;

	/* Before they had a marker, regular expressions kept their subject in its place. */
	walk->failed = 0;

	__u64 map = walk_word(walk, marker - V8_OBJECT_TAG);

	return v8_type(walk, &v8->layout, map) < v8->layout.first_non_string ? V8_REGEXP : id;
}

/* A builtin is a native frame where it is the leaf, or is itself a JavaScript function. Others only
 * pass a call on, and differ from tier to tier. */
static __always_inline int v8_push_frame(struct unwind_walk *walk, __u64 what)
{
	int in_builtin = !mapping_is_generated(&walk->mapping);
	int is_other_code = what == V8_WASM || what == V8_REGEXP; /* which a perf map may name */

	if ((in_builtin ? walk->at.regs.exact || what == V8_BUILTIN : is_other_code) &&
	    !walk_push_frame(walk))
		return 0;
	/* Stepping out of it leaves the handler's registers as they are. */
	if (what == V8_STUB && walk->at.regs.exact)
		((struct v8_state *)walk->at.runtime_state)->handler_frame =
			walk_stack_word(walk, walk->at.regs.value[REG_FP]);
	if (what == V8_BUILTIN || what == V8_STUB)
		return 1;
	return what < V8_FIRST_ID ? runtime_push(walk, what, 0, 0, 0, 0) :
				    v8_push_function(walk, v8_find_site(walk));
}

UNWIND_FUNCTION int v8_step(struct unwind_walk *walk, struct runtime_description *process)
{
	if (!walk || !process)
		return STACK_RUNTIME;

	const struct v8_description *v8 = (const void *)process->words;

	/* So that the collector also sees the threads that only compile, or collect garbage. */
	if (!walk_push_process(walk))
		return STACK_TOO_DEEP;
	if (!mapping_is_generated(&walk->mapping)) {
		if (walk_file_offset(walk) - v8->builtins_start >= v8->builtins_size)
			return RUNTIME_PASS;
	} else if (walk->at.regs.exact) {
		__u64 done = v8_prologue_done(walk);

		if (done < V8_PROLOGUE_SIZE)
			return v8_step_prologue(walk, v8, done);
	}
	return v8_push_frame(walk, v8_read_frame(walk, v8)) ? v8_step_out(walk) : STACK_TOO_DEEP;
}
